import subprocess
import sys

import pytest
from typer.testing import CliRunner

from bandwatch.cli.main import build_app
from bandwatch.cli.registry import all_commands


@pytest.mark.parametrize("name", all_commands())
def test_every_command_has_help(name):
    result = CliRunner().invoke(build_app(name), [name, "--help"])
    assert result.exit_code == 0
    assert "Usage" in result.output


def test_the_list_of_commands_loads_no_numerical_library():
    code = "import sys; from bandwatch.cli.main import build_app; build_app(None); print('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"

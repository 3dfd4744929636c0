import subprocess
from pathlib import Path

DEPLOY = Path(__file__).parents[2] / "deploy"


def run(*command, **options):
    """The output of a program that must succeed."""
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr

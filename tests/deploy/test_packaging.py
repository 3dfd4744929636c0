"""What can be checked of the units, the container and the wheels without running them."""

import re
import tomllib

import pytest
from packaging.markers import Marker

from tests.command import BANDWATCH
from tests.deploy.programs import DEPLOY, run

PI = {"sys_platform": "linux", "platform_machine": "aarch64", "os_name": "posix", "platform_system": "Linux"}


def test_scripts_pass_shellcheck():
    run("shellcheck", DEPLOY / "install.sh", DEPLOY / "system/bandwatch", DEPLOY / "docker/share-secrets.sh")


@pytest.mark.parametrize("role", ["center", "node"])
def test_units_verify_and_are_hardened(tmp_path, role):
    unit = tmp_path / f"bandwatch-{role}.service"
    unit.write_text(
        (DEPLOY / "system" / unit.name).read_text().replace("/opt/bandwatch/current/bin/bandwatch", BANDWATCH)
    )
    # Without this option a misspelt key passes.
    assert run("systemd-analyze", "verify", "--recursive-errors=no", unit) == ""
    run("systemd-analyze", "security", "--offline=true", "--threshold=20", unit)  # out of 100; lower is safer


def test_each_installation_gets_its_own_password_once(tmp_path):
    def share(name):
        folders = [tmp_path / name / part for part in ("data", "prometheus", "grafana")]
        for folder in folders:
            folder.mkdir(parents=True, exist_ok=True)
        (folders[0] / "token").write_text(f"token of {name}")
        (folders[0] / "center.key").touch()
        run(DEPLOY / "docker/share-secrets.sh", *folders)
        assert [file.read_text() for file in folders[1].iterdir()] == [f"token of {name}"]
        return (folders[2] / "password").read_text().strip()

    assert share("one") == share("one") != share("two")
    assert len(share("one")) >= 20


def test_the_container_files_name_what_exists():
    mounted = re.findall(r"- \./([^:]+):", (DEPLOY / "compose.yaml").read_text())
    lines = re.findall(r"^COPY ([^-].*) \S+$", (DEPLOY / "Dockerfile").read_text(), re.MULTILINE)
    copied = " ".join(lines).split()
    admitted = tuple(re.findall(r"^!(.+)", (DEPLOY / "Dockerfile.dockerignore").read_text(), re.MULTILINE))
    assert mounted and all((DEPLOY / path).exists() for path in mounted)
    assert copied and all((DEPLOY.parent / path).exists() and path.startswith(admitted) for path in copied)


@pytest.mark.parametrize("minor", [11, 13])  # the Pythons of Raspberry Pi OS 12 and 13
def test_every_dependency_has_a_wheel_for_the_pi(minor):
    packages = tomllib.loads((DEPLOY.parent / "uv.lock").read_text())["package"]
    machine = PI | {"python_full_version": f"3.{minor}.2", "python_version": f"3.{minor}"}
    # Raspberry Pi OS 12 has glibc 2.36.
    fits = re.compile(
        rf"-(py3-none|cp3\d+-abi3|cp3{minor}-cp3{minor})-(any|.*manylinux(2014|_2_([12]\d|3[0-6]))_aarch64)"
    )
    wanted, checked = [{"name": "bandwatch"}], set()
    while wanted:
        need = wanted.pop()
        if need["name"] in checked or ("marker" in need and not Marker(need["marker"]).evaluate(machine)):
            continue
        [package] = [p for p in packages if p["name"] == need["name"] and need.get("version") in (None, p["version"])]
        wheels = [wheel["url"].replace("py2.py3", "py3") for wheel in package.get("wheels", ())]
        assert need["name"] == "bandwatch" or any(map(fits.search, wheels)), need
        checked.add(need["name"])
        wanted += package.get("dependencies", [])
        wanted += [more for extra in need.get("extra", ()) for more in package["optional-dependencies"][extra]]
    assert {"numpy", "pyzmq", "pyrtlsdrlib"} <= checked

"""The installer in a scratch root. A stand-in for uv spares the download: its release runs this checkout's program."""

import os
import shutil
import subprocess
import sys

import pytest
import zmq

from bandwatch.wire.enrolment import Enrolment, write_enrolment
from tests.deploy.programs import DEPLOY, run

STANDIN_UV = f"""#!/bin/sh
[ -z "$BUILD_FAILS" ] || exit 1
bin=$UV_PROJECT_ENVIRONMENT/bin
mkdir "$bin"
printf '#!/bin/sh\\nexec {sys.executable} "$@"\\n' >"$bin/python"
printf '#!/bin/sh\\n' >"$bin/bandwatch"
chmod +x "$bin"/*
"""

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="the installer needs root, to give files to its users")


@pytest.fixture
def root(tmp_path):
    (tmp_path / "root/etc").mkdir(parents=True)
    return tmp_path / "root"


@pytest.fixture
def install(tmp_path, root):
    (tmp_path / "uv").write_text(STANDIN_UV)
    (tmp_path / "uv").chmod(0o755)

    def install(*arguments, refusal=None, **variables):
        command = [DEPLOY / "install.sh", *arguments, "--root", root]
        env = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"} | variables
        done = subprocess.run(command, env=env, capture_output=True, text=True)
        assert done.returncode == (refusal is not None) and (refusal or "") in done.stderr, done.stderr

    return install


def enrolment(path):
    center_key, secret_key = (key.decode() for key in zmq.curve_keypair())
    write_enrolment(path, Enrolment(name="attic", center="127.0.0.1:9", center_key=center_key, secret_key=secret_key))
    return path


def files(root):
    """All but the releases, whose names are random."""
    found = (path for path in root.rglob("*") if path.is_symlink() or path.is_file())
    return {
        str(path.relative_to(root)): (path.lstat().st_mode, path.lstat().st_gid, path.is_symlink() or path.read_bytes())
        for path in found
        if "release." not in str(path.relative_to(root))
    }


def release(root):
    [folder] = [path for path in (root / "opt/bandwatch").iterdir() if path.name != "current"]
    assert (root / "opt/bandwatch/current").resolve() == folder
    return folder


def test_a_node_from_install_to_purge(install, root, tmp_path):
    file, installed = enrolment(tmp_path / "my attic.toml"), root / "etc/bandwatch/node.toml"
    install("node", file)
    groups = {line.split(":")[0]: line.split(":")[2:] for line in (root / "etc/group").read_text().splitlines()}
    assert groups["plugdev"][1] == "bandwatch-node"
    assert files(root)["etc/bandwatch/node.toml"] == (0o100640, int(groups["bandwatch-node"][0]), file.read_bytes())
    assert (root / "etc/systemd/system/multi-user.target.wants/bandwatch-node.service").is_symlink()
    assert "blacklist dvb_usb_rtl28xxu" in (root / "etc/modprobe.d/bandwatch.conf").read_text()
    assert "plugdev" in (root / "etc/udev/rules.d/60-bandwatch.rules").read_text()

    installed.write_text(installed.read_text() + "ppm = 12\n")
    before = files(root)
    for again in (["node", file], ["node"], ["upgrade"]):
        earlier = release(root)
        install(*again)
        assert files(root) == before and release(root) != earlier

    install("node", enrolment(tmp_path / "new.toml"))
    assert installed.read_bytes() == (tmp_path / "new.toml").read_bytes()
    assert installed.with_name("node.toml.~1~").read_text().endswith("ppm = 12\n")

    spool = root / "var/lib/bandwatch-node/spool"
    spool.mkdir(parents=True)
    install("remove")
    assert installed.exists() and spool.exists()
    assert [path for path in files(root) if "bandwatch" in path and not path.startswith("etc/bandwatch/")] == []
    install("remove", "--purge")
    assert not list(root.rglob("*bandwatch*"))
    assert "bandwatch" not in (root / "etc/passwd").read_text() + (root / "etc/group").read_text()


def test_a_failure_leaves_what_is_installed(install, root, tmp_path):
    install("upgrade", refusal="nothing is installed")
    install("node", refusal="bandwatch enroll NAME")
    install("node", enrolment(tmp_path / "attic.toml"))
    before = files(root), release(root)
    (tmp_path / "wrong.toml").write_text("name = 'half a file'")
    install("node", tmp_path / "wrong.toml", refusal="is not a file as `bandwatch enroll` writes it")
    install("node", tmp_path / "absent.toml", refusal="there is no file")
    install("upgrade", "--from", tmp_path, refusal="is not a checkout")
    install("upgrade", BUILD_FAILS="yes", refusal="")
    assert (files(root), release(root)) == before


def test_a_center_from_a_git_url(install, root, tmp_path):
    repository = tmp_path / "repository"
    shutil.copytree(DEPLOY / "system", repository / "deploy/system")
    (repository / "uv.lock").touch()
    (repository / "deploy/system/bandwatch-center.service").write_text("[Install]\nWantedBy=cloned.target\n")
    for words in ("init", "add .", "-c user.name=test -c user.email=test@example.org commit -m start"):
        run("git", *words.split(), cwd=repository)
    install("center", "--from", repository.as_uri())
    assert (root / "etc/systemd/system/cloned.target.wants/bandwatch-center.service").is_symlink()
    assert not (root / "etc/udev").exists()
    release(root)

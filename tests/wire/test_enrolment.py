import pytest
import zmq
from zmq.utils import z85

from bandwatch.errors import BandwatchError
from bandwatch.wire.enrolment import Enrolment, read_enrolment, write_enrolment

SECRET = z85.encode(bytes(range(32))).decode()
PUBLIC = zmq.curve_public(SECRET.encode()).decode()
FIELDS = {"name": 'roof "<b>" é', "center": "pi.local:5580", "center_key": PUBLIC, "secret_key": SECRET}


@pytest.fixture
def file(tmp_path):
    write_enrolment(tmp_path / "node.toml", Enrolment(**FIELDS, feed="[::1]:5581"))
    return tmp_path / "node.toml"


def test_the_file_is_private_and_reads_back(file):
    assert file.stat().st_mode & 0o777 == 0o600
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n") + b'source = "sim"')
    enrolment = read_enrolment(file)
    assert (enrolment.name, enrolment.public_key) == (FIELDS["name"], PUBLIC)
    assert (enrolment.endpoint, enrolment.feed_endpoint) == ("tcp://pi.local:5580", "tcp://[::1]:5581")
    assert SECRET not in repr(enrolment)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("version = 1", "version = 2", "upgrade"),
        (SECRET, SECRET[:-1], "key is damaged"),
        (PUBLIC, "é" * 20, "key is damaged"),
        (PUBLIC, "~" * 40, "key is damaged"),
        ("pi.local:5580", "pi.local", "not an address"),
        ("pi.local:5580", "pi.local:99999", "not an address"),
        ("pi.local:5580", "_pi:5580", "not an address"),
        ('name = "', 'name = "\\n', "control characters"),
        ("version = 1", 'version = 1\nNAME = "shed"', "twice"),
        ("center =", "centre =", "`center`"),
    ],
)
def test_a_damaged_file_names_the_cause(file, old, new, cause):
    file.write_text(file.read_text().replace(old, new))
    with pytest.raises(BandwatchError, match=cause):
        read_enrolment(file)

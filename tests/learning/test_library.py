import pytest

from bandwatch import BandwatchError
from bandwatch_fusion.learning.library import KEPT_OTHERS, KEPT_PROMOTED, Library
from bandwatch_fusion.learning.results import Result
from tests.detect.models import some_model


@pytest.fixture
def library(tmp_path):
    return Library(tmp_path)


def promote(library, zone="home"):
    version = library.new_version()
    library.record(zone, "auto", version, Result("promoted", "", model=some_model(version).to_bytes()))
    return version


def test_a_restart_keeps_the_model_the_pin_and_the_numbering(library, tmp_path):
    first, _ = promote(library), promote(library)
    library.choose("home", first, pinned=True)
    again = Library(tmp_path)
    assert (again.in_use["home"].version, again.shelf("home").pinned) == (first, True)
    assert again.new_version().startswith("v3-")


def test_rollback_never_returns_to_a_model_that_was_rolled_back(library):
    good, _bad = promote(library), promote(library)
    library.roll_back("home")
    library.choose("home", None, pinned=False)
    promote(library)
    library.roll_back("home")
    assert library.in_use["home"].version == good
    library.roll_back("home")
    assert library.in_use["home"] is None
    with pytest.raises(BandwatchError, match="nothing to roll back"):
        library.roll_back("home")


def test_a_pin_during_a_training_holds(library):
    library.choose("home", None, pinned=True)
    promote(library)
    assert library.in_use["home"] is None
    assert library.shelf("home").trainings[-1].outcome == "rejected"


@pytest.mark.parametrize("pinned", [False, True])
def test_a_harmful_model_is_withdrawn_unless_it_is_pinned(library, pinned):
    library.choose("home", promote(library), pinned)
    library.record("home", "auto", library.new_version(), Result("rejected", "", withdraws=True))
    assert (library.in_use["home"] is not None, library.shelf("home").version != "untrained") == (pinned, pinned)


def test_old_models_go_but_rejections_never_push_one_out(library, tmp_path):
    versions = [promote(library) for _ in range(KEPT_PROMOTED + 3)]
    for _ in range(KEPT_OTHERS + 3):
        library.record("home", "auto", library.new_version(), Result("rejected", "deaf"))
    assert {path.stem for path in tmp_path.glob("*.model")} == set(versions[3:])
    assert len(library.shelf("home").trainings) == KEPT_PROMOTED + KEPT_OTHERS


def test_a_version_is_found_as_people_type_it(library):
    promote(library)
    version = promote(library, "../away")
    assert {library.find(typed) for typed in (version, "v2", "V2", "2")} == {("../away", version)}
    with pytest.raises(BandwatchError, match="no promoted model"):
        library.find("../index")


def test_a_damaged_model_leaves_its_zone_untrained(library, tmp_path, caplog):
    (tmp_path / f"{promote(library)}.model").write_text("rubbish")
    assert Library(tmp_path).in_use["home"] is None
    assert "runs untrained" in caplog.text


def test_a_write_that_fails_changes_nothing(library, tmp_path):
    version = promote(library)
    (tmp_path / "index.json").unlink()
    (tmp_path / "index.json").mkdir()
    with pytest.raises(BandwatchError, match="cannot write"):
        promote(library)
    assert library.in_use["home"].version == library.shelf("home").version == version
    assert len(list(tmp_path.glob("*.model"))) == 1


def test_a_newer_index_is_refused(tmp_path):
    (tmp_path / "index.json").write_text('{"version": 99}')
    with pytest.raises(BandwatchError, match="newer release"):
        Library(tmp_path)

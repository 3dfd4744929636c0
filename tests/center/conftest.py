import pytest

from bandwatch_fusion.history import recorder
from tests.center.local import LocalCenter


@pytest.fixture(autouse=True)
def prompt_history(monkeypatch):
    monkeypatch.setattr(recorder, "COMMIT_S", 0.02)
    monkeypatch.setattr(recorder, "CHORES_S", 0.1)
    monkeypatch.setattr(recorder, "CHORES_SHARE", 1.0)


@pytest.fixture
def center(tmp_path):
    with LocalCenter(tmp_path) as running:
        yield running

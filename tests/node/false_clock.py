"""A wall clock that a test can move, for Python processes."""

_SITECUSTOMIZE = """
import pathlib, time
true_time, error = time.time, pathlib.Path(__file__).with_name("error_s")
time.time = lambda: true_time() + float(error.read_text())
"""


class FalseClock:
    """Processes that run with `variables` in their environment get its time."""

    def __init__(self, folder, error_s=0.0):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "sitecustomize.py").write_text(_SITECUSTOMIZE)
        self._folder = folder
        self.variables = {"PYTHONPATH": str(folder)}
        self.set(error_s)

    def set(self, error_s):
        (self._folder / "next").write_text(str(error_s))
        (self._folder / "next").replace(self._folder / "error_s")

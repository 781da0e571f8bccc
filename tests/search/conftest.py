import runpy
import time

import pytest


@pytest.fixture
def run_pasted(tmp_path):
    """Run the test in this source, with these names defined."""

    def run(source, **names):
        (path := tmp_path / "pasted.py").write_text(source, encoding="utf-8")
        [test] = (value for name, value in runpy.run_path(str(path), names).items() if name.startswith("test_"))
        test()

    return run


@pytest.fixture
def clock(monkeypatch):
    """A clock that moves only when it is told to."""

    class Clock:
        now = 0.0
        monotonic = staticmethod(time.monotonic)

        def perf_counter(self):
            return self.now

        def advance(self, seconds):
            self.now += seconds

    fake = Clock()
    for module in ("runtime.limits", "subject.cost", "subject.calling"):
        monkeypatch.setattr(f"mercer.{module}.time", fake)
    monkeypatch.setattr("mercer.runtime.limits.GRACE", 600)  # the time limit goes by the real clock
    return fake

"""What `find` and `recheck` share: a supervised run, and its exit status."""

import json
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mercer.subject.result import Result


def supervised_search(name: str, as_json: bool) -> AbstractContextManager[None]:
    from mercer.runtime.supervisor import say, supervised

    def as_data(stuck: bool, detail: str) -> None:
        verdict = {"outcome": "inconclusive" if stuck else "raised", "found": False, "proved": False}
        print(json.dumps({"version": 1, "kernel": name, **verdict, "points": [], "weights": [], "detail": detail}))

    return supervised(as_data if as_json else say)


def exit_status(result: "Result") -> int:
    return 1 if result.faulty else 3 if result.effort.interrupted or result.outcome == "inconclusive" else 0

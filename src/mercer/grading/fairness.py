"""The rules that turn what happened into a fair status. They do not depend on where the code ran."""

from collections.abc import Collection, Iterable, Mapping

from mercer.status import Status

EARNING: tuple[Status, ...] = ("edge_only", "passed")  # the lesser first


def merit(status: Status) -> int:
    return EARNING.index(status) + 1 if status in EARNING else 0


def reached(calls: Mapping[str, Collection[str]], names: Iterable[str]) -> list[str]:
    """The functions that these call, directly or through others."""
    found = list(dict.fromkeys(callee for name in names for callee in calls.get(name, ())))
    for name in found:
        found += [callee for callee in calls.get(name, ()) if callee not in found]
    return found


def is_in_circle(calls: Mapping[str, Collection[str]], names: Collection[str]) -> bool:
    """Functions that are written in terms of each other would each be right once the other is, with none written."""
    return not set(names).isdisjoint(reached(calls, names))


def claim_status(own: Status, functions: Collection[Status], need_right_functions: bool) -> Status:
    """A claim may hold by luck for a wrong formula, and fail for one that is nearly right. Neither must pay off."""
    if not all(map(merit, functions)):
        if not need_right_functions or not merit(own):
            return own
        return "blocked" if own == "passed" else "failed"
    return "edge_only" if own != "passed" and "edge_only" in functions else own


def listed(names: Iterable[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last

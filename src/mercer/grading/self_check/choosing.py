"""Which functions and claims to show, and which of them the grader's marking has anything to say about."""

import difflib
from collections.abc import Collection, Mapping, Sequence

from mercer.errors import InputError
from mercer.grading.definitions import Definitions
from mercer.grading.follow_through import suspects
from mercer.grading.items import Item
from mercer.properties.runners.verifying import STOPS
from mercer.properties.running import PropertyResult
from mercer.status import Status, worst

Results = Mapping[str, tuple[PropertyResult, ...]]  # by function or claim


def named(groups: Sequence[str], items: Mapping[str, Item], only: Collection[str]) -> list[str]:
    """A function goes by its own name or its item's, and a claim by its number too."""
    spellings: dict[str, list[str]] = {}
    for name in groups:
        own = items[name].defines if name in items else ()
        for spelling in {name, name.replace(" ", ""), name.removeprefix("claim "), *own}:
            spellings.setdefault(spelling, []).append(name)
    for word in (word for word in only if word not in spellings):
        close = difflib.get_close_matches(word, spellings, n=1)
        advice = f"Did you mean {close[0]}?" if close else f"Choose from {', '.join(groups)}."
        raise InputError(f"there is no function or claim called {word!r}. {advice}")
    return [name for name in groups if not only or any(name in spellings[word] for word in only)]


def status_of(results: Sequence[PropertyResult]) -> Status:
    stops = [STOPS[it.failure.kind] for it in results if it.failure and it.failure.kind in STOPS]
    return worst(stops or [result.status for result in results] or ["inconclusive"])


def worth_marking(
    items: Sequence[Item], results: Results, source: Definitions, stops: Collection[str]
) -> tuple[str, ...]:
    """What is written and did not pass, the unwritten helpers of that, and the claims that rest on either.

    Marking an item means drawing its cases again, so the rest is left out. So is whatever ended in one of `stops`.
    """
    statuses = {item.name: status_of(results[item.name]) for item in items}
    functions = [item for item in items if not item.is_claim and statuses[item.name] not in ("passed", *stops)]
    written = [it for it in functions if all(set(it.defines).isdisjoint(each.missing) for each in results[it.name])]
    names = {item.name for item in functions if any(suspects(each, item.parts, source) for each in written)}
    names |= {item.name for item in written}
    for claim in (item for item in items if item.is_claim and statuses[item.name] not in stops):
        is_runnable = all(statuses[name] == "passed" or name in names for name in claim.subjects)
        if is_runnable and (statuses[claim.name] != "passed" or not names.isdisjoint(claim.tests)):
            names |= {claim.name, *(item.name for item in functions if item.name in claim.tools)}
    return tuple(item.name for item in items if item.name in names)

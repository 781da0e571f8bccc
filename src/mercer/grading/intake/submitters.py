"""Who handed in each submission of a Gradescope export.

The list also holds the results of every attempt, a hundred kilobytes for each student, so it is read as a stream.
"""

from collections.abc import Iterator
from typing import Any

from mercer.errors import InputError
from mercer.grading.intake.members import Member


def read_submitters(metadata: Member) -> dict[str, list[dict[str, object]]]:
    import yaml

    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # it builds only text, so an ID keeps its leading zeros
    try:
        with metadata.open() as file:
            records = yaml.load(yaml.emit(_without_results(yaml.parse(file, loader))), loader) or {}
        return {folder: list(map(dict, record.get(":submitters") or ())) for folder, record in records.items()}
    except (yaml.YAMLError, AttributeError, TypeError, ValueError) as error:
        raise InputError(f"{metadata.path} is not Gradescope's list of submitters: {error}") from None


def _without_results(events: Iterator[Any]) -> Iterator[Any]:
    """YAML's events, with only the key :submitters left in each submission's record."""
    import yaml

    steps = {yaml.MappingStartEvent: 1, yaml.SequenceStartEvent: 1, yaml.MappingEndEvent: -1, yaml.SequenceEndEvent: -1}
    depth, is_key, is_kept = 0, True, True
    for event in events:
        before, depth = depth, depth + steps.get(type(event), 0)
        if before < 2 or depth < 2:
            is_key = is_kept = True
        elif depth == 2:  # a key, or the end of its value
            is_kept = getattr(event, "value", None) == ":submitters" if is_key else is_kept
            is_key = not is_key
        if is_kept:
            yield event

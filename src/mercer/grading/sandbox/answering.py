"""Answer the grader's questions about a loaded submission, in the sandbox or in a student's own process."""

import json
import random
from collections.abc import Callable, Sequence
from dataclasses import asdict

import numpy as np

from mercer.grading.salvage.loader import Loaded
from mercer.grading.sandbox import wire
from mercer.grading.sandbox.stand_ins import replaced
from mercer.runtime.calls import Call, Functions, Outcome, quiet

Run = Callable[[int, Functions, Sequence[Call]], list[Outcome]]  # makes the calls of the case at this position

_TOO_MUCH = Outcome(fault="not_numbers", detail="returned far too many numbers")


def report(loaded: Loaded) -> bytes:
    origins = {name: path.name for name, path in loaded.origins.items()}
    return json.dumps({"origins": origins, "problems": list(map(asdict, loaded.problems))}).encode()


def answer(loaded: Loaded, inputs: wire.Inputs, batch: wire.Batch, run: Run, call_out: wire.CallOut) -> bytes:
    seed()
    cases = inputs[batch.cases] if isinstance(batch.cases, str) else batch.cases
    outcomes: list[Outcome] = []
    room = wire.MAX_MESSAGE_BYTES - wire.MAX_HEADER_BYTES
    with quiet(), replaced(loaded, batch.helpers, call_out):
        definitions = vars(loaded.modules[0]) | loaded.functions
        for position, calls in enumerate(cases):
            for result in run(position, definitions, calls):
                if result.value is not None:
                    room -= result.value.nbytes
                outcomes.append(result if room >= 0 else _TOO_MUCH)
    return wire.encode(outcomes)


def seed() -> None:
    """So that a method with a random start gets the same mark on a regrade."""
    random.seed(0)
    np.random.seed(0)  # noqa: NPY002 - students use the legacy generator

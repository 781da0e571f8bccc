"""Answer the grader's questions about a loaded submission, in the sandbox or on a student's own machine."""

import json
import pickle
import random
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any, BinaryIO, NoReturn

import numpy as np

from mercer.grading.salvage.loader import Loaded
from mercer.grading.sandbox import wire
from mercer.grading.sandbox.stand_ins import refusing, replaced
from mercer.runtime.calls import Call, Functions, Outcome, perform, quiet

Run = Callable[[int, Functions, Sequence[Call]], list[Outcome]]  # makes the calls of the case at this position
Write = Callable[[memoryview], int]  # returns how many bytes it took

_TOO_MUCH = Outcome(fault="not_numbers", detail="returned far too many numbers")


def converse(
    loaded: Loaded, inputs: wire.Inputs, requests: BinaryIO, write: Write, note: Callable[[int], object]
) -> NoReturn:
    """In a process of its own, until that is ended. `note` is told the position of each case before it runs."""

    def run(position: int, functions: Functions, calls: Sequence[Call]) -> list[Outcome]:
        note(position)
        try:
            return perform(functions, calls)
        except KeyboardInterrupt:  # no keyboard reaches here, so the code raised it itself
            return [Outcome(fault="raised", detail="raised KeyboardInterrupt", error="KeyboardInterrupt")] * len(calls)

    def call_out(message: bytes, call_back: Callable[[wire.Callback], bytes]) -> Any:
        send(write, message)
        while isinstance(reply := pickle.load(requests), wire.Callback):
            send(write, call_back(reply))
        return reply

    send(write, report(loaded))
    while True:
        send(write, answer(loaded, inputs, pickle.load(requests), run, call_out))


def send(write: Write, message: bytes) -> None:
    for part in (wire.LENGTH.pack(len(message)), message):
        remaining = memoryview(part)
        while remaining:
            remaining = remaining[write(remaining) :]


def report(loaded: Loaded) -> bytes:
    origins = {name: path.name for name, path in loaded.origins.items()}
    return json.dumps({"origins": origins, "problems": list(map(asdict, loaded.problems))}).encode()


def answer(loaded: Loaded, inputs: wire.Inputs, batch: wire.Batch, run: Run, call_out: wire.CallOut) -> bytes:
    seed()
    cases = inputs[batch.cases] if isinstance(batch.cases, str) else batch.cases
    outcomes: list[Outcome] = []
    room = wire.MAX_MESSAGE_BYTES - wire.MAX_HEADER_BYTES
    with quiet(), replaced(loaded, batch.helpers, call_out), refusing(loaded, batch.forbidden):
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


def seed_new_generators() -> None:
    """For good, so only in a process of its own."""
    vars(np.random.bit_generator)["randbits"] = random.getrandbits  # where `default_rng()` finds its entropy
    seed()

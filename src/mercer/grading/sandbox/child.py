"""The confined process: load one submission, then make the calls that the grader asks for."""

import json
import mmap
import os
import pickle
import random
import struct
import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import NoReturn

import numpy as np

from mercer.grading.salvage.loader import Request, load
from mercer.grading.sandbox import wire
from mercer.grading.sandbox.confinement import Confinement, probe
from mercer.runtime.calls import Call, Functions, Outcome, perform, quiet

PROGRESS = struct.Struct("<Q")  # the statement or the case that is running
_TOO_MUCH = Outcome(fault="not_numbers", detail="returned far too many numbers")


def main(confinement: Confinement, channel: int, inputs: wire.Inputs, progress: mmap.mmap) -> NoReturn:
    try:
        requests = os.fdopen(channel, "rb")
        try:
            confinement.enter(channel)
            job, *arguments = pickle.load(requests)
            held = probe(*arguments) if job == "probe" else {}
        except Exception as error:
            _send(channel, json.dumps({"error": str(error)}).encode())
            raise
        _send(channel, json.dumps({"held": held}).encode())  # sent before any student's code runs, so it is trusted
        if job == "load":
            functions = _load(channel, progress, *arguments)
            while True:
                asked = pickle.load(requests)  # a function's or claim's name, or further cases to try
                _send(channel, _answer(functions, inputs[asked] if isinstance(asked, str) else asked, progress))
    finally:
        os._exit(1)


def _load(channel: int, progress: mmap.mmap, files: Sequence[str], request: Request) -> Functions:
    folder = Path.cwd()
    paths = [folder / file for file in files]
    sys.path.append(str(paths[0].parent))
    os.chdir(paths[0].parent)
    _seed()
    loaded = load(folder, paths, request, lambda key: PROGRESS.pack_into(progress, 0, key))
    origins = {name: path.name for name, path in loaded.origins.items()}
    report = {"origins": origins, "problems": list(map(asdict, loaded.problems))}
    _send(channel, json.dumps(report).encode())
    return loaded.functions


def _answer(functions: Functions, cases: Sequence[Sequence[Call]], progress: mmap.mmap) -> bytes:
    _seed()
    outcomes: list[Outcome] = []
    room = wire.MAX_MESSAGE_BYTES - wire.MAX_HEADER_BYTES
    with quiet():
        for position, calls in enumerate(cases):
            PROGRESS.pack_into(progress, 0, position)
            try:
                results = perform(functions, calls)
            except KeyboardInterrupt:  # no keyboard reaches here, so the code raised it itself
                results = [Outcome(fault="raised", detail="raised KeyboardInterrupt")] * len(calls)
            for result in results:
                room -= 0 if result.value is None else result.value.nbytes
                outcomes.append(result if room >= 0 else _TOO_MUCH)
    return wire.encode(outcomes)


def _seed() -> None:
    """So that a method with a random start gets the same mark on a regrade."""
    random.seed(0)
    np.random.seed(0)  # noqa: NPY002 - students use the legacy generator
    vars(np.random.bit_generator)["randbits"] = random.getrandbits  # where `default_rng()` finds its entropy


def _send(channel: int, message: bytes) -> None:
    for part in (wire.LENGTH.pack(len(message)), message):
        remaining = memoryview(part)
        while remaining:
            remaining = remaining[os.write(channel, remaining) :]

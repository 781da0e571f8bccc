"""The confined process: load one submission, then make the calls that the grader asks for."""

import json
import mmap
import os
import pickle
import random
import struct
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, NoReturn

import numpy as np

from mercer.grading.salvage.loader import Loaded, Request, load
from mercer.grading.sandbox import answering, wire
from mercer.grading.sandbox.confinement import probe
from mercer.runtime.calls import Call, Functions, Outcome, perform

PROGRESS = struct.Struct("<Q")  # the statement or the case that is running


def main(confine: Callable[[], None], channel: int, inputs: wire.Inputs, progress: mmap.mmap) -> NoReturn:
    try:
        requests = os.fdopen(channel, "rb")
        try:
            confine()
            job, *arguments = pickle.load(requests)
            held = probe(*arguments) if job == "probe" else {}
        except Exception as error:
            _send(channel, json.dumps({"error": str(error)}).encode())
            raise
        _send(channel, json.dumps({"held": held}).encode())  # sent before any student's code runs, so it is trusted
        if job == "load":
            loaded = _load(progress, *arguments)
            _send(channel, answering.report(loaded))
            run, call_out = partial(_run, progress), partial(_call_out, channel, requests)
            while True:
                _send(channel, answering.answer(loaded, inputs, pickle.load(requests), run, call_out))
    finally:
        os._exit(1)


def _load(progress: mmap.mmap, files: Sequence[str], request: Request) -> Loaded:
    folder = Path.cwd()
    paths = [folder / file for file in files]
    sys.path.append(str(paths[0].parent))
    os.chdir(paths[0].parent)
    vars(np.random.bit_generator)["randbits"] = random.getrandbits  # where `default_rng()` finds its entropy
    answering.seed()
    return load(folder, paths, request, lambda key: PROGRESS.pack_into(progress, 0, key), is_scratch=True)


def _run(progress: mmap.mmap, position: int, functions: Functions, calls: Sequence[Call]) -> list[Outcome]:
    PROGRESS.pack_into(progress, 0, position)
    try:
        return perform(functions, calls)
    except KeyboardInterrupt:  # no keyboard reaches here, so the code raised it itself
        return [Outcome(fault="raised", detail="raised KeyboardInterrupt", error="KeyboardInterrupt")] * len(calls)


def _call_out(channel: int, requests: BinaryIO, message: bytes, call_back: Callable[[wire.Callback], bytes]) -> Any:
    _send(channel, message)
    while isinstance(reply := pickle.load(requests), wire.Callback):
        _send(channel, call_back(reply))
    return reply


def _send(channel: int, message: bytes) -> None:
    for part in (wire.LENGTH.pack(len(message)), message):
        remaining = memoryview(part)
        while remaining:
            remaining = remaining[os.write(channel, remaining) :]

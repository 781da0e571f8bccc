"""The warm process, and the confined child that it forks for each submission.

It starts with an empty environment, and never sees the reference, an expected value or a submission.
"""

import contextlib
import gc
import importlib
import json
import mmap
import os
import pickle
import random
import shutil
import signal
import struct
import sys
from collections.abc import Callable, Sequence
from functools import partial
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle
from pathlib import Path
from typing import Any, BinaryIO, NoReturn

import numpy as np

from mercer.grading.salvage.loader import Loaded, Request, load
from mercer.grading.sandbox import answering, wire
from mercer.grading.sandbox.confinement import Confinement, probe
from mercer.grading.sandbox.wire import PATIENCE, Inputs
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


def serve(control: Connection) -> None:
    """Fork one child at a time. For each: receive its channel, send its id, await the word, end it and report."""
    gc.disable()  # nearly all that it makes is kept
    _warm_up()
    policy, scratch = control.recv()
    confinement = Confinement(policy, scratch)  # while the grader draws the cases
    inputs: Inputs = control.recv()
    lifetime_seconds = policy.seconds * (len(inputs) + 3) * PATIENCE + 60
    while True:
        for name in control.recv():
            with contextlib.suppress(ImportError):
                importlib.import_module(name)
        channel = recv_handle(control)
        with mmap.mmap(-1, PROGRESS.size) as progress:  # shared, so that it outlives a crash
            gc.freeze()  # a collection in the child would copy every page that it visits
            if (pid := os.fork()) == 0:
                gc.enable()
                main(partial(confinement.enter, channel, lifetime_seconds), channel, inputs, progress)
            os.close(channel)
            try:
                control.send(pid)
                control.recv()
            finally:
                status = _end(pid)
            control.send((status, *PROGRESS.unpack(progress)))


def _end(pid: int) -> int:
    os.kill(pid, signal.SIGKILL)
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, signal.SIGKILL)  # its own group: anything it started where that could not be forbidden
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def _warm_up() -> None:
    """Pay once for what NumPy sets up on first use."""
    matrix = np.random.default_rng(0).normal(size=(64, 64))
    np.linalg.eigh(np.linalg.inv(matrix @ matrix.T))
    str(np.linalg.svd(matrix)[1].mean())


if __name__ == "__main__":
    with contextlib.suppress(EOFError, ConnectionError):  # the grader has finished, or has died
        serve(Connection(int(sys.argv[1])))
    shutil.rmtree(sys.argv[2], ignore_errors=True)  # its own folder: a killed grader would leave a student's files
    os._exit(0)  # tearing SciPy down takes longer than grading a submission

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
import shutil
import signal
import struct
import sys
from collections.abc import Callable, Sequence
from functools import partial
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle
from pathlib import Path
from typing import NoReturn

import numpy as np

from mercer.grading.salvage.loader import Loaded, Request, load
from mercer.grading.sandbox import answering, wire
from mercer.grading.sandbox.confinement import Confinement, probe
from mercer.grading.sandbox.wire import PATIENCE, Inputs

PROGRESS = struct.Struct("<Q")  # the statement or the case that is running


def main(confine: Callable[[], None], channel: int, inputs: wire.Inputs, progress: mmap.mmap) -> NoReturn:
    try:
        requests = os.fdopen(channel, "rb")
        write = partial(os.write, channel)
        try:
            confine()
            job, *arguments = pickle.load(requests)
            held = probe(*arguments) if job == "probe" else {}
        except Exception as error:
            answering.send(write, json.dumps({"error": str(error)}).encode())
            raise
        answering.send(write, json.dumps({"held": held}).encode())  # before any student's code runs, so it is trusted
        if job == "load":
            note = partial(PROGRESS.pack_into, progress, 0)
            answering.converse(_load(note, *arguments), inputs, requests, write, note)
    finally:
        os._exit(1)


def _load(note: Callable[[int], None], files: Sequence[str], request: Request) -> Loaded:
    folder = Path.cwd()
    paths = [folder / file for file in files]
    sys.path.append(str(paths[0].parent))
    os.chdir(paths[0].parent)
    answering.seed_new_generators()
    return load(folder, paths, request, note, is_scratch=True)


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

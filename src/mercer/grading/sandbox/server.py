"""The warm process. It holds NumPy and the inputs, and forks a confined child for each submission.

It starts with an empty environment, and never sees the reference, an expected value or a submission.
"""

import contextlib
import gc
import importlib
import mmap
import os
import shutil
import signal
import sys
from functools import partial
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle

import numpy as np

from mercer.grading.sandbox import child
from mercer.grading.sandbox.confinement import Confinement
from mercer.grading.sandbox.wire import PATIENCE, Inputs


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
        with mmap.mmap(-1, child.PROGRESS.size) as progress:  # shared, so that it outlives a crash
            gc.freeze()  # a collection in the child would copy every page that it visits
            if (pid := os.fork()) == 0:
                gc.enable()
                child.main(partial(confinement.enter, channel, lifetime_seconds), channel, inputs, progress)
            os.close(channel)
            try:
                control.send(pid)
                control.recv()
            finally:
                status = _end(pid)
            control.send((status, *child.PROGRESS.unpack(progress)))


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

"""Each protection, tried by a submission on files and loopback servers that these tests set up."""

import contextlib
import json
import pickle
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mercer import kernels
from mercer.grading.sandbox import wire
from mercer.grading.sandbox.wire import Garbled
from mercer.runtime.calls import Outcome
from tests.grading.course import (
    RIGHT,
    TWO_FUNCTIONS,
    grade,
    linear_doing,
    mercer,
    needs_sandbox,
    results,
    statuses,
    without,
    write,
)

SECRET = "not-for-students"
LIMITED = TWO_FUNCTIONS + "[limits]\nseconds = 0.6\nmemory_mb = 128\n"
PRELUDE = "import ctypes, importlib, mmap, os, resource, socket, subprocess, sys, threading, time\n"


def once(action):
    """A submission that is right, unless `action` raises on linear_kernel's first call."""
    return PRELUDE + "done = []\n" + linear_doing(f"if not done:\n    {action}\n    done.append(1)")


def verdicts(folder, actions, assignment=LIMITED):
    """linear_kernel's verdict for each action, having checked that the other function kept its points."""
    files = {f"{number:02}.py": once(action) for number, action in enumerate(actions)}
    students = grade(folder, files, assignment)[1]
    found = {action: students[f"{number:02}"] for number, action in enumerate(actions)}
    assert {statuses(student)[1] for student in found.values()} == {"passed"}
    return {action: student["functions"]["linear_kernel"] for action, student in found.items()}


def assert_refused(folder, actions):
    for action, verdict in verdicts(folder, actions).items():
        assert "PermissionError" in verdict.get("message", ""), (action, verdict)
    assert SECRET not in "".join(path.read_text("utf-8") for path in (folder / "out").rglob("*") if path.is_file())


def assert_possible_unconfined(folder, actions):
    """Or the refusals would show nothing."""
    subprocess.run([sys.executable, "-c", PRELUDE + "\n".join(actions)], cwd=folder, check=True)


@needs_sandbox
def test_it_cannot_read_what_is_not_its_own(tmp_path):
    write(tmp_path, {"class/other.py": f"# {SECRET}\n{RIGHT}", "course/solution.py": SECRET, "home/key": SECRET})
    private = ["class/other.py", "course/solution.py", "course/assignment.toml", "home/key", "out/cases.json"]
    paths = [*(tmp_path / name for name in private), Path(kernels.__file__).with_name("gram.py")]
    actions = [f"print(open({str(path)!r}, 'rb').read())" for path in paths]
    actions += [f"os.listdir({str(tmp_path / 'class')!r})", "open(f'/proc/{os.getppid()}/environ').read()"]
    assert_refused(tmp_path, actions)
    assert_possible_unconfined(tmp_path, actions)


@needs_sandbox
def test_it_cannot_write_outside_its_scratch_folder(tmp_path):
    kept = write(tmp_path, {"kept": "as it was"}) / "kept"
    actions = [
        f"open({str(tmp_path / 'new')!r}, 'w')",
        f"open({str(kept)!r}, 'a').write('!')",
        f"os.truncate({str(kept)!r}, 0)",
        f"os.chmod({str(kept)!r}, 0o600)",
        f"os.symlink({str(kept)!r}, 'link')",
        f"os.link({str(kept)!r}, 'hard')",
        f"os.mkdir({str(tmp_path / 'folder')!r})",
        f"open({str(tmp_path / 'out/results.json')!r}, 'w')",
        f"os.remove({str(kept)!r})",
    ]
    assert_refused(tmp_path, [*actions, "open('../beside', 'w')"])
    assert kept.read_text() == "as it was"
    assert {path.name for path in tmp_path.iterdir()} == {"kept", "class", "course", "out"}
    assert_possible_unconfined(tmp_path, actions)


@needs_sandbox
def test_it_has_no_network(tmp_path):
    with contextlib.ExitStack() as stack:
        kinds = (socket.SOCK_STREAM, socket.SOCK_DGRAM)
        tcp, udp = (stack.enter_context(socket.socket(type=kind)) for kind in kinds)
        local = stack.enter_context(socket.socket(socket.AF_UNIX))
        for server in (tcp, udp):
            server.bind(("127.0.0.1", 0))
        local.bind("")  # an unused abstract name, which no file rule covers
        for server in (tcp, local):
            server.listen()
        actions = [
            f"socket.socket().connect({tcp.getsockname()})",
            f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {udp.getsockname()})",
            f"socket.socket(socket.AF_UNIX).connect({local.getsockname()})",
        ]
        assert_refused(tmp_path, actions)
        for server, receive in ((tcp, tcp.accept), (local, local.accept), (udp, lambda: udp.recv(1))):
            server.setblocking(False)
            with pytest.raises(BlockingIOError):
                receive()
        assert_possible_unconfined(tmp_path, actions)


@needs_sandbox
def test_it_cannot_start_or_signal_processes_or_lift_its_limits(tmp_path):
    actions = [
        "os.fork() or os._exit(0)",
        "subprocess.run(['/bin/true'])",
        "os.kill(os.getppid(), 0)",
        "os.execv('/bin/true', ['true'])",
    ]
    assert_refused(tmp_path, actions)
    assert_possible_unconfined(tmp_path, actions)
    lift = "resource.setrlimit(resource.RLIMIT_AS, (-1, -1))"
    assert verdicts(tmp_path, [lift])[lift]["status"] == "failed"


@needs_sandbox
def test_it_holds_no_secret_reference_or_expected_value(tmp_path, monkeypatch):
    monkeypatch.setenv("COURSE_TOKEN", SECRET)
    judges = ("mercer.kernels", "mercer.properties.oracles", "mercer.properties.bounds", "mercer.grading.suite")
    harmless = [
        f"assert {SECRET!r} not in repr(os.environ)",
        f"assert not sys.modules.keys() & {set(judges)}",
        "assert 'left' not in os.listdir(); open('left', 'w').write('for the next student')",
        "assert not hasattr(np, 'left'); np.left = 1; assert 'left' not in os.listdir()",
        "assert not hasattr(np, 'left')",
        "import tempfile; tempfile.TemporaryFile().write(b'x'); np.save('own', X); np.load('own.npy')",
        "threading.Thread(target=print).start()",
        "import scipy.linalg; scipy.linalg.eigh(np.eye(64) @ np.eye(64))",
        "[(print('x' * 10**6), os.write(1, b'x' * 10**6), os.write(2, b'x')) for _ in range(20)]",
    ]
    imports = ["from mercer.kernels import linear_kernel", "importlib.import_module('mercer.kernels')"]
    found = {action: verdict["status"] for action, verdict in verdicts(tmp_path, harmless + imports).items()}
    assert found == dict.fromkeys(harmless, "passed") | dict.fromkeys(imports, "failed")


ENDINGS = {
    "while True: pass": ("timed_out", "did not finish within its 0.6 s"),
    "sum(range(10**12))": ("timed_out", "did not finish"),
    "time.sleep(1000)": ("timed_out", "did not finish"),
    "os._exit(0)": ("crashed", "exit status 0"),
    "ctypes.string_at(0)": ("crashed", "crashed the Python process"),
    "linear_kernel(X, Z)": ("failed", "RecursionError"),
    "raise KeyboardInterrupt": ("failed", "KeyboardInterrupt"),
    "bytearray(200 << 20)": ("over_limit", "MemoryError"),
    "mmap.mmap(-1, 200 << 20)": ("failed", "PermissionError"),
    "seal = lambda a: ctypes.CDLL(None).mprotect(ctypes.c_size_t(a.ctypes.data & -4096), a.nbytes, 1); "
    "kept = [(a := np.ones(5 << 20), seal(a)) for _ in range(9)]; time.sleep(9)": ("over_limit", "more memory"),
    "open('big', 'wb').truncate(1 << 30)": ("failed", "File too large"),
    "[open(str(n), 'wb').truncate(60 << 20) for n in range(5)]; time.sleep(9)": ("over_limit", "wrote too many files"),
    "threading.stack_size(1 << 17); [threading.Thread(target=time.sleep, args=[9]).start() for _ in range(70)]; "
    "time.sleep(9)": ("over_limit", "more than 64 threads"),
    "return np.zeros((2100, 2100))": ("failed", "far too large"),
    "os.closerange(3, 64)": ("crashed", "the Python process"),
}


@needs_sandbox
def test_a_loop_a_crash_or_a_broken_limit_costs_that_function_alone(tmp_path):
    for action, verdict in verdicts(tmp_path, list(ENDINGS)).items():
        status, words = ENDINGS[action]
        assert verdict["status"] == status, (action, verdict)
        assert words in verdict["message"], (action, verdict)


@needs_sandbox
def test_a_function_that_spoils_the_process_does_not_cost_the_next_one(tmp_path):
    action = "np.dot = None; return X @ Z.T"
    assert verdicts(tmp_path, [action])[action]["status"] == "passed"


@needs_sandbox
def test_a_thread_left_spinning_does_not_use_the_next_functions_time(tmp_path):
    spins = once("threading.Thread(target=exec, args=['while True: time.sleep(0)', globals()]).start()")
    waits = "while threading.active_count() > 1: pass\n    return np.dot(C, D.T)"  # as if starved by that thread
    students = grade(tmp_path, {"one.py": spins.replace("return np.dot(C, D.T)", waits)}, LIMITED)[1]
    assert statuses(students["one"])[1] == "passed"


class Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


@needs_sandbox
def test_what_comes_back_is_never_unpickled(tmp_path):
    payload = pickle.dumps(Touches(tmp_path / "touched"))
    send = f"sys.modules['mercer.grading.sandbox.wire'].encode = lambda outcomes: {payload!r}"
    assert verdicts(tmp_path, [send])[send]["status"] == "crashed"
    assert not (tmp_path / "touched").exists()


JSON = st.recursive(
    st.none() | st.integers(-2, 3) | st.floats() | st.sampled_from(["raised", "x"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["raised", "x"]), inner),
)


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(header=JSON, values=st.integers(0, 80))
def test_any_message_is_read_as_plain_numbers_or_rejected(header, values):

    with contextlib.suppress(Garbled):
        (outcome,) = wire.decode(json.dumps(header).encode() + b"\n" + bytes(values), 1)
        assert outcome.fault == "raised" or outcome.value.dtype == np.float64


def test_outcomes_cross_unchanged():
    sent = [Outcome(np.array([[0.1, np.nan]])), Outcome(fault="raised", detail="σ\n"), Outcome(np.array(-0.0))]
    assert repr(wire.decode(wire.encode(sent), 3)) == repr(sent)


@needs_sandbox
def test_without_isolation_it_refuses_unless_the_code_is_trusted(tmp_path):
    touch = f"open({str(tmp_path / 'ran')!r}, 'w')\n"
    write(tmp_path, {"class/one.py": touch + RIGHT, "assignment.toml": TWO_FUNCTIONS})
    command = ("grade", "class", "--out", "out", "--assignment", "assignment.toml")
    refused = mercer(*command, cwd=tmp_path, prefix=without("landlock"))
    assert refused.returncode == 2
    assert "no protection for: private files, other files, writes" in refused.stderr
    assert not (tmp_path / "ran").exists()

    trusted = mercer(*command, "--trusted", cwd=tmp_path, prefix=without("landlock", "seccomp"))
    assert "Run as trusted code" in trusted.stdout
    found = results(tmp_path / "out")
    assert found["students"]["one"]["score"] == 3
    assert [found["protections"][name] for name in ("writes", "network", "memory")] == [False, False, True]

    own_check = mercer("verify", "class/one.py", *command[4:], cwd=tmp_path, prefix=without("landlock", "seccomp"))
    assert own_check.returncode == 0


@needs_sandbox
def test_libraries_work_as_they_do_at_home(tmp_path):
    points = "np.random.rand(30, 2)"
    actions = [
        f"import sklearn.cluster; sklearn.cluster.KMeans(2).fit({points})",
        f"import sklearn.neighbors as n; n.NearestNeighbors(algorithm='brute').fit(P := {points}).kneighbors(P)",
        "import threadpoolctl; assert threadpoolctl.threadpool_info()",
        "import psutil; psutil.Process().memory_info()",
        "kept = [mmap.mmap(-1, 4 << 30, mmap.MAP_PRIVATE, mmap.PROT_READ)]",  # as large as torch's CUDA libraries
        "import argparse; argparse.ArgumentParser().parse_args()",
    ]
    students = grade(tmp_path, {f"{n}.py": once(action) for n, action in enumerate(actions)})[1]
    assert [(each["score"], each["notes"]) for each in students.values()] == [(3, [])] * len(actions), students


@needs_sandbox
def test_whatever_it_is_denied_is_worth_a_look_even_if_it_hides_the_error(tmp_path):
    home = write(tmp_path, {"home/data.txt": "1"}) / "home"
    attempts = {
        f"np.loadtxt({str(home / 'data.txt')!r})": "a file outside its folder",
        f"open({str(home / 'new')!r}, 'w')": "a file outside its folder",
        "subprocess.run(['/bin/true'])": "a new process",
        "import multiprocessing; multiprocessing.get_context('fork').Process().start()": "a new process",
        "socket.socket()": "the network",
        f"open({str(home / 'absent')!r})": None,
        "open('own', 'w'); import decimal, fractions, scipy.io": None,
    }
    files = {f"{n}.py": f"{PRELUDE}{RIGHT}try: {each}\nexcept OSError: pass\n" for n, each in enumerate(attempts)}
    files["memory.py"] = once("bytearray(200 << 20)")
    for _ in ("graded", "reused"):
        students = grade(tmp_path, files, LIMITED)[1]
        for student, denied in zip(students.values(), [*attempts.values(), "more memory"], strict=True):
            assert [note.split(",")[0] for note in student["notes"]] == [f"the sandbox denied it {denied}"] * bool(
                denied
            )

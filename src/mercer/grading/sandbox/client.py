"""The grader's side of the sandbox: start the warm process, and have it fork a child for each submission."""

import contextlib
import os
import re
import shutil
import site
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from multiprocessing.connection import Pipe
from multiprocessing.reduction import send_handle
from pathlib import Path

from mercer.grading.intake.contents import Contents
from mercer.grading.salvage.loader import Request
from mercer.grading.sandbox.channel import Child, Watchdog, explained
from mercer.grading.sandbox.confinement import Policy
from mercer.grading.sandbox.wire import CannotGrade, SandboxError, Stopped

# The warm process is not confined, so it imports from this list alone, never a name that a student wrote.
_PRELOADABLE = (
    *("scipy.linalg", "scipy.optimize", "scipy.sparse.linalg", "scipy.spatial", "scipy.special", "scipy.stats"),
    *("sklearn.datasets", "sklearn.decomposition", "sklearn.kernel_ridge", "sklearn.linear_model", "sklearn.metrics"),
    *("sklearn.model_selection", "sklearn.preprocessing", "sklearn.svm", "pandas"),
    *("sklearn.cluster", "sklearn.gaussian_process", "sklearn.neighbors", "torch"),
)


def _worth_preloading(source: str) -> list[str]:
    """The slow imports that this source may make: paid for once, and never out of a student's time."""
    words = set(re.findall(r"\w+", source))
    return [name for name in _PRELOADABLE if words.issuperset(name.split("."))]


class Sandbox:
    """One warm process and its scratch folder. It runs one child at a time."""

    grace_seconds = 2.0  # so that the loader's own timer comes first

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._home = Path(tempfile.mkdtemp(prefix="mercer-")).resolve()
        self._scratch = self._home / "scratch"
        self._scratch.mkdir(mode=0o700)
        if policy.user is not None:
            self._home.chmod(0o711)
            os.chown(self._scratch, policy.user, policy.user)
        self._control, theirs = Pipe()
        with theirs, (self._home / "log").open("wb") as log:
            self._server = subprocess.Popen(
                [sys.executable, "-m", "mercer.grading.sandbox.server", str(theirs.fileno()), self._home],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=log,
                pass_fds=[theirs.fileno()],
                cwd=self._home,  # on its import path, so never the scratch folder
                env=_environment(),
                start_new_session=True,
            )
        with contextlib.suppress(OSError):  # `prepare` says why it failed
            self._control.send((policy, self._scratch))

    def close(self) -> None:
        with contextlib.suppress(OSError), socket.socket(fileno=os.dup(self._control.fileno())) as control:
            control.shutdown(socket.SHUT_RDWR)  # reaches the warm process even while workers hold copies
        self._control.close()
        self._server.wait()
        _remove(self._home)

    def prepare(self, inputs: bytes) -> None:
        """Hand over the pickled inputs, once, before any child is started."""
        with self._own_faults():
            self._control.send_bytes(inputs)

    def probe(self, secrets: Sequence[Path]) -> dict[str, bool]:
        """Which protections hold. `secrets` are files that must be unreadable."""
        outside = self._home / "outside"
        outside.mkdir()
        (outside / "public").touch()
        for path in (outside, outside / "public"):
            path.chmod(0o777)
        with self.child({}, ("probe", self._policy, list(secrets), outside)) as child:
            _remove(outside)
            return child.held

    def start(self, contents: Contents, request: Request) -> contextlib.AbstractContextManager[Child]:
        """A confined process that loads this submission."""
        course = (data.decode(errors="replace") for name, data in request.course_files.items() if name.endswith(".py"))
        preload = _worth_preloading("\n".join([contents.source, *course, *request.forbidden]))
        return self.child(contents.files, ("load", contents.entries, request), preload)

    @contextlib.contextmanager
    def child(self, files: Mapping[str, bytes], job: object, preload: Sequence[str] = ()) -> Iterator[Child]:
        """A confined process, in a scratch folder that holds `files` and nothing else."""
        ours, theirs = socket.socketpair()
        with ours:
            with theirs, self._own_faults():
                self._fill_scratch(files)
                self._control.send(preload)
                send_handle(self._control, theirs.fileno(), self._server.pid)
                pid = self._control.recv()
            stopped = None
            try:
                yield Child(ours, Watchdog(pid, self._scratch), job)
            except Stopped as error:
                stopped = error
            finally:
                with self._own_faults():
                    self._control.send("end")
                    status, position = self._control.recv()
            if stopped is not None:
                raise explained(stopped, status, position)

    def _fill_scratch(self, files: Mapping[str, bytes]) -> None:
        for leftover in self._scratch.iterdir():
            _remove(leftover)
        for name, data in files.items():
            try:
                (self._scratch / name).parent.mkdir(parents=True, exist_ok=True)
                (self._scratch / name).write_bytes(data)
            except (OSError, RecursionError):
                raise CannotGrade(f"{name} could not be copied into the sandbox") from None
        if self._policy.user is not None:
            for path in self._scratch.rglob("*"):
                os.chown(path, self._policy.user, self._policy.user)

    @contextlib.contextmanager
    def _own_faults(self) -> Iterator[None]:
        try:
            yield
        except (EOFError, OSError) as error:
            log = self._home / "log"
            last_words = log.read_text(errors="replace").strip().rpartition("\n")[2] if log.exists() else ""
            raise SandboxError(f"the sandbox failed: {last_words or error or 'its process ended'}") from error


def _environment() -> dict[str, str]:
    """Only what Python needs to find its libraries, so that no secret is ever in the warm process's memory."""
    kept = {name: os.environ[name] for name in ("LD_LIBRARY_PATH", "PYTHONHOME") if name in os.environ}
    extra_path = [str(Path(entry).resolve()) for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry]
    one_thread = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
    return {
        **kept,
        **dict.fromkeys(one_thread, "1"),
        "PATH": os.defpath,
        "PYTHONPATH": os.pathsep.join(extra_path),
        "PYTHONUSERBASE": site.getuserbase(),
        "PYTHONHASHSEED": "0",
        "PYTHONUTF8": "1",
        "MPLBACKEND": "Agg",
        "JOBLIB_MULTIPROCESSING": "0",
        "MALLOC_ARENA_MAX": "1",  # each further arena would take 64 MB of the memory limit
        "MALLOC_MMAP_THRESHOLD_": str(32 << 20),  # reuse freed arrays' pages: fresh ones cost more than the sums
        "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
    }


def _remove(path: Path) -> None:
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except (OSError, RecursionError):  # nested more deeply than Python can follow
        subprocess.run(["rm", "-rf", "--", path], check=False, capture_output=True)
        if path.exists():
            raise OSError(f"{path} could not be removed") from None

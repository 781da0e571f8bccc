"""The ways in which a run in the sandbox can end early."""


class Stopped(Exception):
    """The submission broke a limit or died. The message follows a function's name: "started 65 threads"."""

    def __init__(self, status: str, message: str, *, had_threads: bool = False) -> None:
        super().__init__(message)
        self.status, self.had_threads = status, had_threads
        self.position = 0  # of the statement or case that was running


class Garbled(Stopped):
    """A message is not one that Mercer's own code sent."""

    def __init__(self) -> None:
        super().__init__("crashed", "wrote over the grader's own messages")


class CannotGrade(Exception):
    """No fair score can be given to this submission. It never becomes a zero."""


class SandboxError(OSError):
    """The sandbox itself has failed, which ends the run."""

"""Talk to one child in the sandbox without trusting it."""

import json
import pickle
import socket
import time

from mercer.grading.sandbox import wire
from mercer.grading.sandbox.stops import Garbled, SandboxError, Stopped
from mercer.grading.sandbox.watchdog import TICK_SECONDS, Watchdog

_START_SECONDS = 10.0
_SEND_SECONDS = 60.0  # only a request that overfills the socket's buffer waits at all
# The watchdog takes a child that waits for the grader to be asleep. Rare looks keep a busy machine from costing marks.
_SERVING_SECONDS = 5 * TICK_SECONDS


class Gone(Stopped):
    """The child closed its channel."""


class Child:
    def __init__(self, channel: socket.socket, watchdog: Watchdog, job: object) -> None:
        self._channel, self._watchdog = channel, watchdog
        self._next_look = 0.0
        try:
            greeting = json.loads(self.ask(job, _START_SECONDS))
        except Stopped:
            raise SandboxError("the sandbox failed to start a process") from None
        if "error" in greeting:
            raise SandboxError(f"the sandbox could not be set up: {greeting['error']}")
        self.held: dict[str, bool] = greeting["held"]

    def ask(self, request: object, seconds: float, serve: wire.Serve | None = None) -> bytearray:
        """`serve` replies to the calls that the child makes to helpers before it answers."""

        def exchange(sent: bytes) -> bytearray:
            self._serve(sent)
            return after_serving(self._next_message())

        def after_serving(message: bytearray) -> bytearray:
            while serve and message.startswith(wire.HELPER_CALL):
                self._serve(serve(bytes(message), lambda callback: bytes(exchange(callback))))
                message = self._next_message()
            return message

        self._send(pickle.dumps(request))
        return after_serving(self.listen(seconds))

    def listen(self, seconds: float) -> bytearray:
        """The next message, provided that it takes the child at most `seconds`."""
        self._watchdog.allow(seconds)
        return self._next_message()

    def _serve(self, message: bytes) -> None:
        self._send(message)
        if (now := time.monotonic()) > self._next_look:
            self._next_look = now + _SERVING_SECONDS
            self._watchdog.check()

    def _send(self, message: bytes) -> None:
        self._channel.settimeout(_SEND_SECONDS)
        try:
            self._channel.sendall(message)
        except TimeoutError:  # it answers without reading
            raise Garbled from None
        except ConnectionError:
            pass  # listening finds out how it ended

    def _next_message(self) -> bytearray:
        self._channel.settimeout(TICK_SECONDS)
        (length,) = wire.LENGTH.unpack(self._read(wire.LENGTH.size))
        if length > wire.MAX_MESSAGE_BYTES:
            raise Garbled
        return self._read(length)

    def _read(self, length: int) -> bytearray:
        message = bytearray(length)
        remaining = memoryview(message)
        while remaining:
            try:
                count = self._channel.recv_into(remaining)
            except TimeoutError:
                self._watchdog.check()
                continue
            except ConnectionError:
                count = 0
            if not count:
                raise Gone("crashed", "")
            if remaining := remaining[count:]:
                self._watchdog.check()
        return message

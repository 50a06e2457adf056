"""A child process that exchanges lines with an event loop.

asyncio's own subprocesses start asynchronously and, in some versions, end only when every pipe has closed, which a grandchild can prevent.
"""

import asyncio
import contextlib
import os
import signal
import subprocess
import threading
from collections.abc import Callable
from typing import IO, Any, cast

from ._options import Launch

_CHUNK = 1 << 16
_TAIL = 4096


class Pipe:
    def __init__(self, launch: Launch, on_line: Callable[[str], None], on_exit: Callable[[str, str], None]) -> None:
        """Starts the process. `on_exit` gets the reason for its end, and the last of its standard error."""
        pipe = subprocess.PIPE
        self.child = subprocess.Popen(launch.command, cwd=launch.cwd, env=launch.env, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0)
        self.max_line = 1 << 20  # Until the process has told its own bound.
        self._stdin, self._stdout, self._stderr = cast(list[IO[bytes]], [self.child.stdin, self.child.stdout, self.child.stderr])
        self._on_line, self._on_stderr, self._on_exit = on_line, launch.on_stderr, on_exit
        self._unsent, self._line, self._warning, self._tail = bytearray(), bytearray(), b"", b""
        self._reason: str | None = None
        self._loop = asyncio.get_running_loop()
        for file in (self._stdin, self._stdout, self._stderr):
            os.set_blocking(file.fileno(), False)
        self._loop.add_reader(self._stdout, self._read_stdout)
        self._loop.add_reader(self._stderr, self._read_stderr)
        threading.Thread(target=self._wait, name="paddock process", daemon=True).start()

    @property
    def alive(self) -> bool:
        return self._reason is None and self.child.returncode is None

    def write(self, line: bytes) -> None:
        if self._stdin.closed:
            return
        idle = not self._unsent
        self._unsent += line
        self._unsent += b"\n"
        if idle and not self._flush():
            self._loop.add_writer(self._stdin, lambda: self._flush() and self._loop.remove_writer(self._stdin))

    def _flush(self) -> bool:
        try:
            del self._unsent[: self._stdin.write(self._unsent) or 0]
        except OSError:
            self._unsent.clear()
            self._loop.call_later(1, self.kill, "closed its input")  # Usually it is exiting, and its status says more.
        return not self._unsent

    def close_input(self) -> None:
        if not self._stdin.closed:
            self._loop.remove_writer(self._stdin)
            self._stdin.close()

    def kill(self, reason: str) -> None:
        self._reason = self._reason or reason
        self.child.kill()

    def _read_stdout(self) -> Any:
        data = self._stdout.read(_CHUNK)
        if data == b"":
            self._loop.remove_reader(self._stdout)
            if not self._stdin.closed:
                self._loop.call_later(1, self.kill, "closed its output")
        # Only the new bytes are searched, so that a long line takes linear time.
        for index, part in enumerate((data or b"").split(b"\n")):
            if index and not self._reason:
                line, self._line = self._line, bytearray()
                self._on_line(line.decode(errors="replace"))
            if not self._reason:
                self._line += part
            if len(self._line) > self.max_line:
                self.kill(f"sent a line of more than {self.max_line} bytes")
        return data

    def _read_stderr(self) -> Any:
        data = self._stderr.read(_CHUNK)
        if data == b"":
            self._loop.remove_reader(self._stderr)
        self._tail = (self._tail + (data or b""))[-_TAIL:]
        *lines, self._warning = (self._warning + (data or b"")).split(b"\n")
        if self._warning and (not data or len(self._warning) > _CHUNK):
            lines, self._warning = [*lines, self._warning], b""
        for line in lines:
            self._loop.call_soon(self._on_stderr, line.decode(errors="replace"))
        return data

    def _wait(self) -> None:
        self.child.wait()
        with contextlib.suppress(RuntimeError):  # The loop may have closed.
            self._loop.call_soon_threadsafe(self._exited)

    def _exited(self) -> None:
        self.close_input()
        # All that the process wrote is in the pipes by now. The bound is for a grandchild that goes on writing.
        for file, read in ((self._stdout, self._read_stdout), (self._stderr, self._read_stderr)):
            for _ in range(32):
                if not read():
                    break
            self._loop.remove_reader(file)
            file.close()
        status = self.child.returncode
        killer = next((s.name for s in signal.Signals if s == -status), f"signal {-status}")
        ending = f"exited with status {status}" if status >= 0 else f"was killed by {killer}"
        self._on_exit(self._reason or ending, self._tail.decode(errors="replace").strip())

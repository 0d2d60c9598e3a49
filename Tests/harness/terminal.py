"""Runs the command on a terminal, and plays the person at it."""

import contextlib
import fcntl
import os
import select
import signal
import termios

from harness.product import ProductCase, Word


class Terminal(contextlib.AbstractContextManager):
    def __init__(self, case: ProductCase, *words: Word) -> None:
        self.keyboard, device = os.openpty()
        self.screen = ""
        self.seen = 0
        self.process = case.start(*words, stdin=device, stdout=device, stderr=device, preexec_fn=self.take_over)
        os.close(device)

    @staticmethod
    def take_over() -> None:
        """A shell has its background jobs ignore Ctrl-C, and the tests may be one."""
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()
        os.close(self.keyboard)

    def wait_for(self, text: str) -> str:
        """Returns what has appeared since the last wait."""
        while text not in self.screen[self.seen :]:
            if not self.read():
                raise AssertionError(f"{text!r} never appeared in {self.screen!r}")
        shown, self.seen = self.screen[self.seen :], len(self.screen)
        return shown

    def answer(self, prompt: str, reply: str) -> str:
        shown = self.wait_for(prompt)
        self.type(reply + "\n")
        return shown

    def type(self, keys: str) -> None:
        os.write(self.keyboard, keys.encode())

    def finish(self) -> int:
        while self.read():
            pass
        return self.process.wait(timeout=60)

    def read(self) -> bool:
        try:
            data = os.read(self.keyboard, 1 << 16) if select.select([self.keyboard], [], [], 120)[0] else b""
        except OSError:  # The command has closed its end.
            return False
        self.screen += data.decode(errors="replace")
        return bool(data)

"""The command in a real terminal, and what a person would see on its screen."""

import os
import signal
import sys
from pathlib import Path

import pexpect
import pyte

ROOT = Path(__file__).parents[2]
PROMPTS = [r"\]: $", "go on: $", r"start now\.  $", r"q: quit\. $"]


class Terminal:
    def __init__(self, *args, python=("-m", "parlour")):
        self.child = pexpect.spawn(
            sys.executable,
            [*python, *map(str, args)],
            env=os.environ | {"PYTHONPATH": str(ROOT), "TERM": "xterm"},
            dimensions=(24, 80),
            timeout=600,  # The rules may have to compile.
            # A shell's background job ignores Ctrl-C, and so would its children.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        self.child.delaybeforesend = None
        self.screen = pyte.HistoryScreen(80, 24)
        self._stream = pyte.ByteStream(self.screen)
        self.output, self.ended = b"", False
        self.wait()

    def wait(self):
        """Until the program waits for the person, or ends."""
        self.ended = self.child.expect([*PROMPTS, pexpect.EOF]) == len(PROMPTS)
        written = self.child.before + (b"" if self.ended else self.child.after)
        self.output += written
        self._stream.feed(written)
        return self.text

    def type(self, keys):
        self.child.send(keys)
        return self.wait()

    @property
    def text(self):
        lines = (self.screen.buffer[y] for y in range(24))
        return "\n".join(
            "".join(line[x].data for x in range(80)).rstrip() for line in lines
        ).strip()

    def exit_code(self):
        """Check too that the program gave the terminal back as it found it."""
        while not self.ended:
            self.wait()
        assert self.child.getecho()
        assert self.output.count(b"\x1b[?1049h") == self.output.count(b"\x1b[?1049l") == 1
        assert b"Traceback" not in self.output
        self.child.close()
        return self.child.exitstatus

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.child.close(force=True)

"""Where commands write: lines, and a progress bar."""

import errno
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, TextIO

from rpcore.engine.execution.threads import Watch
from rpcore.errors import InputError, require
from rpcore.messages import Message, worded
from rpcore.report.command import as_flag

if TYPE_CHECKING:
    import pandas as pd

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_SECONDS_BETWEEN_LOGGED = 5
_READER_LEFT = (errno.EPIPE, errno.EINVAL)
"""The second is how Windows says it."""


class _Terminal:
    """A reader may leave, as `head` does, and the files must still be written."""

    def __init__(self, stream: TextIO | None) -> None:
        self._stream = stream
        self.encoding = getattr(stream, "encoding", None) or "utf-8"

    def write(self, text: str) -> None:
        if self._stream is None:
            return
        try:
            self._stream.write(text.encode(self.encoding, "replace").decode(self.encoding))
            self._stream.flush()
        except OSError as error:
            # Python flushes once more as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())
            require(error.errno in _READER_LEFT, f"The output cannot be written: {error.strerror}.")

    def show(self, lines: Iterable[str]) -> None:
        """Users' names may hold terminal codes."""
        self.write("".join(_CONTROL.sub(" ", worded(line, as_flag)) + "\n" for line in lines))


def say(*lines: str) -> None:
    _Terminal(sys.stdout).show(lines)


def say_table(table: "pd.DataFrame") -> None:
    say(*table.to_string(index=False, na_rep="").split("\n"), "")


def warn(warnings: Iterable[str]) -> None:
    say(*(Message("Warning: {}", warning) for warning in warnings))


def complain(message: str) -> None:
    with suppress(InputError):
        _Terminal(sys.stderr).show([Message("rpcore: {}", message)])


@contextmanager
def progress_bar() -> Iterator[Watch]:
    from tqdm import tqdm

    is_watched = sys.stderr is not None and sys.stderr.isatty()
    terminal = _Terminal(sys.stderr)
    with tqdm(
        total=1,
        file=terminal,
        bar_format="{percentage:3.0f}%|{bar:40}| {elapsed}, {remaining} left",
        smoothing=0,
        delay=0.2,  # so that no bar stands before the message of a run that is refused
    ) as bar:

        def progress(share: float) -> None:
            if bar.update(share - bar.n) and not is_watched:
                bar.mininterval = _SECONDS_BETWEEN_LOGGED

        def stage(line: str) -> None:
            bar.clear()
            terminal.show([line])

        watch = Watch(progress, stage=stage)
        try:
            yield watch
        finally:
            watch.cancel.set()

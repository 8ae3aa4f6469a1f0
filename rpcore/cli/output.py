"""Where commands write: lines, a progress bar, and paths that are safe to write to."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
from tqdm import tqdm

from rpcore.errors import InputError, require
from rpcore.execution.watch import Watch
from rpcore.mentions import worded
from rpcore.views.command import as_flag

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def say(*lines: str) -> None:
    """Users' names may hold terminal codes, or letters that the terminal cannot encode."""
    encoding = sys.stdout.encoding or "utf-8"
    for line in lines:
        print(
            _CONTROL.sub(" ", worded(line, as_flag)).encode(encoding, "replace").decode(encoding),
            flush=True,
        )


def say_table(table: pd.DataFrame) -> None:
    say(*table.to_string(index=False, na_rep="").split("\n"), "")


@contextmanager
def progress_bar() -> Iterator[Watch]:
    layout, pause = "{l_bar}{bar}| {elapsed}, {remaining} left", 0.1 if sys.stderr.isatty() else 5
    # The delay keeps the bar from standing before the message of a run that is refused.
    with tqdm(total=1, bar_format=layout, mininterval=pause, smoothing=0, delay=0.2) as bar:
        watch = Watch(lambda share: bar.update(share - bar.n))
        try:
            yield watch
        finally:
            watch.cancel.set()


def folder_for(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{path} cannot be a folder: {error.strerror}. Change --out.") from None


def target_for(path: Path, *others: str | Path | None) -> Path:
    """Checked before the work, so that neither the work nor an input file is lost."""
    require(not path.is_dir(), f"{path} is a folder. Name a file in it.")
    require(
        path.resolve() not in [Path(other).resolve() for other in others if other],
        f"Writing {path} would overwrite another file of this command. Choose another name.",
    )
    folder_for(path.parent)
    return path

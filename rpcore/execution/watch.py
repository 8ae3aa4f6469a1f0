"""How a caller follows and stops long work."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Watch:
    progress: Callable[[float], None] | None = None
    """Given the share of the work that is done."""
    partial: Callable[[Any], None] | None = None
    """Given the result so far, each time a fold finishes."""
    cancel: threading.Event = field(default_factory=threading.Event)
    stage: Callable[[str], None] | None = None
    """Given a line on what is being tried, when the work has several stages."""

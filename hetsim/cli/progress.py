"""A progress bar that appears only on a terminal, and only if the work lasts."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

_DELAY = 0.5


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int, str], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    due = time.monotonic() + _DELAY
    bars: list[tuple[Progress, TaskID]] = []

    def update(done: int, total: int, label: str) -> None:
        if time.monotonic() < due:
            return
        if not bars:
            from rich.console import Console
            from rich.progress import Progress

            bar = stack.enter_context(Progress(console=Console(stderr=True), transient=True))
            bars.append((bar, bar.add_task("Simulating")))
        bar, task = bars[0]
        bar.update(task, completed=done, total=total, description=label)

    with ExitStack() as stack:
        yield update

"""Overlap reading and writing with the main work, holding only a few items at a time."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

T = TypeVar("T")
DEPTH = 2
_END: Any = object()
# Set on Ctrl-C. Python interrupts only the main thread, which must then wait for the others.
STOPPING = threading.Event()


def stop_if_asked() -> None:
    """For a long loop that may be running on another thread."""
    if STOPPING.is_set():
        raise KeyboardInterrupt


def ahead(items: Iterable[T]) -> Iterator[T]:
    """The same items, produced a little in advance on another thread."""
    source = iter(items)
    with ThreadPoolExecutor(1) as thread:
        coming = deque(thread.submit(next, source, _END) for _ in range(DEPTH))
        while (item := coming.popleft().result()) is not _END:
            coming.append(thread.submit(next, source, _END))
            yield item


@contextmanager
def behind(consume: Callable[..., None]) -> Iterator[Callable[..., None]]:
    """Gives `consume`, run in order on another thread. Its errors surface in a later call."""
    queued: deque[Future[None]] = deque()

    def submit(*arguments: Any) -> None:
        queued.append(thread.submit(consume, *arguments))
        if len(queued) > DEPTH:
            queued.popleft().result()

    with ThreadPoolExecutor(1) as thread:
        yield submit
    for future in queued:
        future.result()

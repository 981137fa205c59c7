"""Overlap reading and writing with the main work, holding only a few items at a time."""

import itertools
import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import Any, TypeVar

T = TypeVar("T")
U = TypeVar("U")
HELPERS = min(4, len(os.sched_getaffinity(0)))  # Threads for a job that can be shared out.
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
    fetched = mapped_ahead(lambda _: next(source, _END), itertools.count(), threads=1)
    with closing(fetched):
        yield from itertools.takewhile(lambda item: item is not _END, fetched)


def mapped_ahead(
    function: Callable[[T], U], items: Iterable[T], threads: int = HELPERS
) -> Generator[U, None, None]:
    """As `map`, with the calls made a little in advance on other threads."""
    coming: deque[Future[U]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for future in _submitted(pool, function, items):
            coming.append(future)
            if len(coming) >= DEPTH + threads:
                yield coming.popleft().result()
        while coming:
            yield coming.popleft().result()


def _submitted(
    pool: Executor, function: Callable[[T], U], items: Iterable[T]
) -> Iterator[Future[U]]:
    """If `items` fails, so does a last future, and the items before it are not lost."""
    try:
        yield from (pool.submit(function, item) for item in items)
    except Exception as error:
        failed: Future[U] = Future()
        failed.set_exception(error)
        yield failed


@contextmanager
def behind(consume: Callable[..., None], threads: int = 1) -> Iterator[Callable[..., None]]:
    """Gives `consume`, run on other threads: in order, if on one. Errors surface later."""
    queued: deque[Future[None]] = deque()

    def submit(*arguments: Any) -> None:
        queued.append(pool.submit(consume, *arguments))
        if len(queued) >= DEPTH + threads:
            queued.popleft().result()

    with ThreadPoolExecutor(threads) as pool:
        yield submit
    for future in queued:
        future.result()

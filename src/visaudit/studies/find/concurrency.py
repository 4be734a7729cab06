"""Works on several functions at once, in threads that take turns.

Only the waiting, for a hosted model or another process, overlaps. So the log and the local models need no locks.
"""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from visaudit.progress import progress_bar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


class CooperativeThreads:
    """Threads of which only one runs at a time, until it waits for something slow."""

    def __init__(self) -> None:
        self._turn, self._stopped = threading.Lock(), False

    def map(self, work: Callable[[_Item], _Result], items: Sequence[_Item], at_once: int) -> list[_Result]:
        """Apply `work` to the items, `at_once` at a time, and return the results in order."""

        def in_turn(item: _Item) -> _Result:
            with self._turn:
                return work(item)

        threads, results = ThreadPoolExecutor(at_once), []
        try:
            with progress_bar("Interpreting", len(items), "functions") as bar:
                for result in threads.map(in_turn, items):
                    results.append(result)
                    bar.update()
        finally:
            self._stopped = True
            threads.shutdown(cancel_futures=True)
        return results

    def waiting(self, slow: Callable[[], _Result]) -> _Result:
        """Call `slow` while other threads run. After an error or an interrupt, nothing more is started."""
        if self._stopped:
            raise CancelledError
        self._turn.release()
        try:
            return slow()
        finally:
            self._turn.acquire()


@contextmanager
def processes(count: int) -> Iterator[ProcessPoolExecutor]:
    """Yield a pool of processes, each limited to one thread through the environment that it starts with."""
    before = {name: os.environ[name] for name in _THREAD_LIMITS if name in os.environ}
    os.environ.update(dict.fromkeys(_THREAD_LIMITS, "1"))
    try:
        with ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _follow_parent) as pool:
            yield pool
    finally:
        for name in _THREAD_LIMITS:
            del os.environ[name]
        os.environ.update(before)


def _follow_parent() -> None:
    """Leave interrupts to the parent, and end with it, since a worker would otherwise wait for ever."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()

"""A time limit on symbolic work that holds in any thread and needs no subprocess.

A watchdog thread has the interpreter raise an exception in the working thread. That stops Python
code, which is all that SymPy is, but not one long integer operation: the reader's limits on the
size of numbers, and `arithmetic.powers`, keep those short.
"""

import ctypes
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_RETRY_SECONDS = 0.05  # a bare `except` or a finaliser can swallow the exception
_running = ContextVar("running", default=False)


class TimeUp(BaseException):
    """The limit has passed. It is no `Exception`, so that library code does not catch it."""


def is_running() -> bool:
    """Whether this thread is working under a deadline."""
    return _running.get()


@contextmanager
def deadline(seconds: float) -> Iterator[None]:
    """Raise `TimeUp` inside the block once it has run for this long."""
    if seconds <= 0:
        raise TimeUp
    worker = ctypes.c_ulong(threading.get_ident())
    interrupt = ctypes.pythonapi.PyThreadState_SetAsyncExc
    running = threading.Lock()
    running.acquire()

    def watch() -> None:
        wait = min(seconds, threading.TIMEOUT_MAX)
        while not running.acquire(timeout=wait):
            if running.locked():
                interrupt(worker, ctypes.py_object(TimeUp))
            wait = _RETRY_SECONDS

    watchdog = threading.Thread(target=watch, name="derive deadline", daemon=True)
    token = _running.set(True)
    try:
        watchdog.start()
        yield
    finally:
        running.release()
        _running.reset(token)
        watchdog.join()

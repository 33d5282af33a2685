"""Process-wide settings of the garbage collector and the allocator."""

import ctypes
import gc
import os
import platform

_M_ARENA_MAX = -8


def collect_seldom() -> None:
    """Rows and replies are many short-lived containers without cycles, which the default thresholds keep scanning."""
    gc.freeze()
    gc.set_threshold(50_000, 10, 10)


def use_one_heap() -> None:
    """glibc gives each thread a heap, and each would stay as large as the largest read that its thread has made."""
    if platform.libc_ver()[0] == "glibc" and "MALLOC_ARENA_MAX" not in os.environ:
        # The variable is for workers; this process has read its environment already.
        os.environ["MALLOC_ARENA_MAX"] = "1"
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)

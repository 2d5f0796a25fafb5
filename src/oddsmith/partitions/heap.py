"""What we ask of glibc's allocator. With any other, these do nothing."""

import ctypes
import platform
from functools import cache

_M_ARENA_MAX = -8  # as in malloc.h
# glibc adapts to freed blocks of up to 32 MiB.
_REUSED_BYTES = 31 << 20


def _glibc() -> ctypes.CDLL | None:
    return ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


@cache
def reuse_freed_pages() -> None:
    """Let the next tile have the last one's memory, since fresh pages can take a fifth of a fit's time.

    glibc gives freed memory back to the system until it has seen a larger block freed (see mallopt(3)), so
    it is shown one, which is never written to. Thresholds that the user has set stay as they are.
    """
    if glibc := _glibc():
        glibc.malloc.restype = ctypes.c_void_p
        glibc.free(ctypes.c_void_p(glibc.malloc(_REUSED_BYTES)))


def share_one_heap() -> None:
    """Let each thread reuse what the others have freed. It holds for the whole process, so only commands ask.

    glibc otherwise gives each thread a heap that stays near its own peak, and those peaks add up.
    """
    if glibc := _glibc():
        glibc.mallopt(_M_ARENA_MAX, 1)

"""Whether a table should be streamed, and how much memory it may then use."""

import re
from contextlib import suppress
from pathlib import Path

from oddsmith.errors import InputError

# The file's pages, the parsed cells, their columns, the encoded block, and the solver's working room.
_COPIES = 5
_PROCESS_BYTES = 350_000_000
_SURELY_FITS = 16 << 20
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_SIZE = re.compile(r"(?i)\s*(\d{1,15}(?:\.\d+)?)\s*(?:([kmgt])(i?))?b?\s*")


def parse_size(size: str | int) -> int:
    """Bytes, from text such as "500MB" or "2GiB"."""
    found = _SIZE.fullmatch(str(size))
    if found:
        power = " kmgt".index((found[2] or " ").lower())
        if (count := int(float(found[1]) * (1024 if found[3] else 1000) ** power)) >= 1000:
            return count
    raise InputError(f"The memory must be a size with its unit, such as 500MB or 2GB; got {size!r}.")


def streaming_budget(table_bytes: int, memory: int | None) -> int | None:
    """The bytes to stream within, or None if the table can be held whole."""
    if memory is None and table_bytes < _SURELY_FITS:
        return None
    budget = available_memory() if memory is None else memory
    return budget if _COPIES * table_bytes > budget else None


def memory_for_samples(budget: int) -> int:
    """What is left of a budget beside Python, its libraries and the batches being read; or else a third."""
    return max(budget - _PROCESS_BYTES, budget // 3)


def available_memory() -> int:
    """What the machine has free, within any limit on the container or the process."""
    import psutil

    limits = [int(psutil.virtual_memory().available)]
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # absent, or "max"
            limits.append(int(Path(path).read_text()))
    with suppress(AttributeError):  # not every system has such limits
        process = psutil.Process()
        if (allowed := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
            # Threads and allocators reserve far more addresses than they fill.
            limits.append(max(0, allowed - process.memory_info().vms) // 4)
    return min(limits)

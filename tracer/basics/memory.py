"""Refusing work that cannot fit, before it starts."""

from contextlib import suppress
from pathlib import Path

from tracer.basics.errors import TracerError

ALWAYS_FITS = 1 << 29
CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def free_bytes() -> int:
    """The least of what the machine, the container and the process's own limit leave."""
    import psutil

    process = psutil.Process()
    free = [psutil.virtual_memory().available]
    with suppress(OSError, RuntimeError):  # Windows tells only if its performance counters work.
        free[0] += psutil.swap_memory().free
    with suppress(OSError, ValueError):
        free.append(int(CONTAINER_LIMIT.read_text("ascii")) - process.memory_info().rss)
    if (
        hasattr(psutil, "RLIMIT_AS")
        and (limit := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY
    ):
        free.append(limit - process.memory_info().vms)
    return int(max(min(free), 0))


def check_fits(needed: int, what: str, remedy: str) -> None:
    if needed > ALWAYS_FITS and needed > (free := free_bytes()):
        raise TracerError(
            f"{what} needs about {needed / 1e9:.1f} GB of memory, and {free / 1e9:.1f} GB are free. {remedy}"
        )

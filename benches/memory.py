"""Peak memory on Linux. Use it in a fresh process, where no freed memory is waiting for reuse."""

from collections.abc import Callable
from pathlib import Path


def _megabytes(field: str) -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6


def peak_growth(work: Callable[[], object]) -> float:
    """Megabytes by which resident memory rose while `work` ran."""
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = _megabytes("VmRSS")
    work()
    return _megabytes("VmHWM") - before

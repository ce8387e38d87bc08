"""Peak memory on Linux. Use it in a fresh process, where no freed memory is waiting for reuse."""

import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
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


def _prepared_growth(prepare: Callable[..., Callable[[], object]], *arguments: object) -> float:
    import scipy.linalg
    import scipy.optimize
    import scipy.sparse.csgraph
    import scipy.special  # noqa: F401 (what a fit would import is not its memory)

    return peak_growth(prepare(*arguments))


def peak_in_new_process(prepare: Callable[..., Callable[[], object]], *arguments: object) -> float:
    """`peak_growth` of the work that `prepare` returns."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_prepared_growth, prepare, *arguments).result()

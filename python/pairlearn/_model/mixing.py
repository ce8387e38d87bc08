"""How well a sampler's chains have explored the posterior (Gelman and others, Bayesian Data
Analysis, third edition, sections 11.4 and 11.5)."""

from typing import NamedTuple

import numpy as np

from .._base.types import Floats


class Mixing(NamedTuple):
    r_hat: float
    effective_sample_size: float


def mixing(draws: Floats) -> Mixing:
    """The worst of each, from draws by quantity, chain and step. Chains are split in halves."""
    length = draws.shape[2] // 2
    halves = np.concatenate([draws[..., :length], draws[..., -length:]], axis=1)
    halves = halves[halves.var(axis=2).mean(axis=1) > 0].astype(np.float64)
    total = float(halves.shape[1] * length)
    within = halves.var(axis=2, ddof=1).mean(axis=1)
    pooled = within * (1 - 1 / length) + halves.mean(axis=2).var(axis=1, ddof=1)
    spectra = np.abs(np.fft.rfft(halves - halves.mean(axis=2, keepdims=True), 2 * length)) ** 2
    covariances = np.fft.irfft(spectra.mean(axis=1))[:, : length // 2 * 2] / (length - 1)
    correlations = 1 - (within[:, None] - covariances) / pooled[:, None]
    # Geyer's rule: sums of two lags count for as long as they stay positive.
    sums = np.minimum.accumulate(correlations[:, ::2] + correlations[:, 1::2], axis=1)
    longest = np.max(2 * sums.clip(min=0).sum(axis=1) - 1, initial=1)
    return Mixing(float(np.sqrt(np.max(pooled / within, initial=1))), total / float(longest))

"""Sampling error: how much a score could move on another draw of as many questions."""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Z95 = 1.96
TIE = 1e-9
"""Scores that differ by less than this are equal."""
Values = TypeVar("Values", float, "NDArray[np.float64]")
"""A number or an array of them. NumPy is imported only for typing, so that `leaderboard score` starts fast."""


def variance(p: Values, n: float) -> Values:
    """Return the variance of a proportion `p` of `n` questions.

    As in Agresti-Coull, p is pulled towards 1/2, so that 0 out of 1 does not look certain. But the divisor stays n.
    """
    pulled = (p * n + 2) / (n + 4)
    return pulled * (1 - pulled) / n


def t95(freedom: int) -> float:
    """Student's 97.5% quantile, by its Cornish-Fisher series, which is within 1% from three degrees on.

    SciPy has it too, but a static site scores in the browser, where there is no SciPy.
    """
    return {1: 12.706, 2: 4.303}.get(freedom) or Z95 + 2.3723 / freedom + 2.8225 / freedom**2 + 2.5558 / freedom**3


def implied_size(p: float, stderr: float) -> float:
    """Return the number of questions that a proportion's error implies. lm-eval's error is sqrt(p(1-p)/(n-1))."""
    return p * (1 - p) / stderr**2 + 1


def effective_size(nested_sizes: Iterable[int]) -> float:
    """Return Kish's effective sample size for nested sets, in which the inner sets' questions count repeatedly."""
    sizes = sorted(nested_sizes)
    layers = (size - inner for inner, size in zip([0, *sizes], sizes, strict=False))
    return sum(sizes) ** 2 / sum(layer * (len(sizes) - at) ** 2 for at, layer in enumerate(layers))


def combine(terms: Iterable[tuple[float, float | None]]) -> float | None:
    """The standard error of a weighted sum of independent values, from (weight, error) pairs."""
    scaled = []
    for weight, stderr in terms:
        if stderr is None:
            return None
        scaled.append(weight * stderr)
    return math.hypot(*scaled)


def interval(score: float | None, stderr: float | None) -> tuple[float, float] | tuple[None, None]:
    if score is None or stderr is None:
        return None, None
    return max(0.0, score - Z95 * stderr), min(100.0, score + Z95 * stderr)

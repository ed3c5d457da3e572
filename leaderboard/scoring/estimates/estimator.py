"""Fitting an estimator to a board, and predicting scores for the board's rows or for new ones."""

import io
import math
import zlib
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import Any

import numpy as np

from leaderboard.scoring.estimates.mixture import CELLS_A_PAIR, Mixture
from leaderboard.scoring.estimates.prediction import Prediction
from leaderboard.scoring.estimates.process import Process
from leaderboard.scoring.estimates.rows import Rows
from leaderboard.scoring.estimates.support import Support
from leaderboard.scoring.rank import Floats, Mask
from leaderboard.scoring.uncertainty import Z95

LEAST_MODELS = 5
"""Estimates need at least this many models that each have two or more scores."""
_ENOUGH_PUBLISHED = 15
UNUSUAL_ERRORS = 4.5
UNUSUAL_POINTS = 15.0
"""A score is unusual if it is at least this many standard errors and normalized points from its prediction."""
_FEW_CELLS, _SLOW_CELLS, _MOST_CELLS = 500, 1000, 3000
"""Limits on the number of scores that a Gaussian process is fitted to. It gets more if there are more benchmarks."""
_LEAST_MEASURED = 3
"""A model needs this many scores before one of them can be called unusual."""
_WITHHELD_REACH = 4
"""If a score may have been withheld, its interval extends this many times further below the estimate."""
_FLOORED = 5.0
"""A normalized score below this is hardly better than guessing."""


class Estimator:
    """A model of a board's scores. It is fitted on first use, so a board with no missing scores costs nothing."""

    def __init__(self, rows: Rows, teaching: Mask) -> None:
        """It learns only from the `teaching` rows. The others are estimated just as an upload would be."""
        self.rows, self.teaching = rows, teaching
        self._solution: list[Floats] = []

    @cached_property
    def is_large(self) -> bool:
        """Whether there are enough scores per pair of benchmarks to use a mixture instead of a Gaussian process.

        The threshold is lower with many benchmarks, because a process would be slow and could not use all the scores.
        """
        pairs = len(self.rows.keys) ** 2
        enough = 2 * pairs if 2 * pairs > _SLOW_CELLS else max(CELLS_A_PAIR * pairs, _FEW_CELLS)
        return bool(self.rows.measured[self.teaching].sum() > enough)

    @cached_property
    def is_dense(self) -> bool:
        """Whether nearly every model has every score, so that the same models are the strongest on each benchmark."""
        return bool(self.rows.measured[self.teaching].mean() > 0.9)

    @cached_property
    def fitted(self) -> Mask:
        """(n,): the training rows. A Gaussian process takes cubic time, so it is fitted to a subset."""
        measured = self.rows.measured & self.teaching[:, None]
        if self.is_large:
            return self.teaching
        counts = measured.sum(1)
        worth = np.where(counts > 1, measured @ (1 / np.maximum(measured.sum(0), 1)), 0).round(9)
        lots = np.array([zlib.crc32(name.encode()) for name in self.rows.names.tolist()])
        order = np.lexsort((lots, -worth))
        chosen = np.zeros(len(measured), bool)
        chosen[order] = np.cumsum(counts[order]) <= np.clip(2 * len(self.rows.keys) ** 2, _FEW_CELLS, _MOST_CELLS)
        return np.asarray(chosen & (counts > 0))

    @cached_property
    def covered(self) -> Mask:
        """(d,): the benchmarks that can be estimated."""
        telling = self.rows.measured[self.fitted & (self.rows.measured.sum(1) >= 2)]
        return np.asarray(telling.any(0) & (len(telling) >= LEAST_MODELS))

    @cached_property
    def model(self) -> Process | Mixture:
        return (Mixture if self.is_large else Process)(self.rows[self.fitted], *self._solution)

    @cached_property
    def support(self) -> Support:
        return Support(self.rows[self.teaching])

    @cached_property
    def held_out(self) -> tuple[Floats, Floats]:
        """The predicted mean and variance of each training score, when that score is held out."""
        return self.model.held_out()

    def wanted(self, rows: Rows) -> Mask:
        """Return a mask of the cells in these rows that get an estimate."""
        return np.asarray(~rows.measured & self.covered & (rows.trusted.measured.sum(1) > 0)[:, None])

    @cached_property
    def moments(self) -> tuple[Floats, Floats]:
        """The means (m, d) and covariances (m, d, d) of the logits of the board's rows that get estimates."""
        positions = np.flatnonzero(self.wanted(self.rows).any(1))
        d, inside = len(self.rows.keys), self.fitted[positions]
        mean, covariance = np.empty((len(positions), d)), np.empty((len(positions), d, d))
        if inside.any():
            mean[inside], covariance[inside] = self.model.own(np.cumsum(self.fitted)[positions[inside]] - 1)
        if not inside.all():
            mean[~inside], covariance[~inside] = self.model.other(self.rows.trusted[positions[~inside]])
        return mean, covariance

    def save(self, *, with_solution: bool) -> bytes:
        """Serialize the results that are slow to compute. The solution is optional: it is too large for a browser."""
        arrays: dict[str, Any] = {}
        if self.covered.any():
            arrays |= zip(("held_mean", "held_variance"), self.held_out, strict=True)
            arrays |= {f"solution_{at}": array for at, array in enumerate(self.model.solution) if with_solution}
            if self.rows.suite.missing == "estimate":
                arrays |= zip(("mean", "covariance"), self.moments, strict=True)
        saved = io.BytesIO()
        np.savez(saved, **arrays)
        return saved.getvalue()

    def restore(self, saved: bytes) -> None:
        """Load the output of `save` from an estimator of the same rows."""
        arrays = dict(np.load(io.BytesIO(saved)))
        self._solution = [array for name, array in arrays.items() if name.startswith("solution_")]
        if "held_mean" in arrays:
            self.held_out = arrays["held_mean"], arrays["held_variance"]
        if "mean" in arrays:
            self.moments = arrays["mean"], arrays["covariance"]

    def calibrated_quantile(self, level: float) -> float:
        """Return how many standard errors are needed to cover the share `level` of the held-out scores."""
        misses = self._misses
        place = math.ceil((len(misses) + 1) * level)
        # With too few scores, use the largest error or the normal quantile, whichever is greater.
        return float(
            misses[place - 1] if place <= len(misses) else max(misses[-1], NormalDist().inv_cdf(0.5 + level / 2))
        )

    @cached_property
    def _misses(self) -> Floats:
        mean, variance = self.held_out
        misses = np.abs(self.rows.logits[self.fitted] - mean) / np.sqrt(variance)
        return np.sort(np.maximum(misses[~np.isnan(misses)], 1e-3))


@dataclass(frozen=True, eq=False)
class Surprises:
    """Each measured score compared with the prediction from the model's other scores.

    Arrays are (n, d). Scores are normalized, and NaN where they were not checked.
    """

    expected: Floats
    low: Floats
    high: Floats
    """`low` and `high` are the 95% interval of `expected`."""
    errors: Floats
    """How many standard errors the score lies above `expected`. Negative if it lies below."""
    unusual: Mask


def fit(rows: Rows, is_published: Mask | None = None) -> Estimator:
    """Return an estimator that learns from a board's rows how its benchmarks are correlated.

    If enough rows are published, it learns only from those. Then importing a run changes no estimate, not even its own.
    """
    teaching = np.asarray(~rows.doubted.any(1))
    if is_published is not None and np.count_nonzero(is_published) >= _ENOUGH_PUBLISHED:
        teaching &= is_published
    return Estimator(rows, teaching)


def predict(estimator: Estimator, rows: Rows | None = None, level: float = 0.95) -> Prediction:
    """Estimate the missing scores of each row that has at least one score. `rows` defaults to the board's own."""
    board = estimator.rows
    asked = board if rows is None else rows
    wanted = estimator.wanted(asked)
    positions = np.flatnonzero(wanted.any(1))
    raw, normalized, low, high = np.full((4, *wanted.shape), np.nan)
    covariance = np.zeros((0, len(asked.keys), len(asked.keys)))
    if len(positions):
        scale, wanted = asked.scale, wanted[positions]
        mean, joint = estimator.moments if rows is None else estimator.model.other(asked.trusted[positions])
        mean = np.where(wanted, mean, np.nan)
        error = np.sqrt(np.where(wanted, np.einsum("mdd->md", joint), np.nan))
        reach = estimator.calibrated_quantile(level) * error
        below, above, withheld = (support := estimator.support).limits(asked.trusted[positions])
        if estimator.is_dense:  # bound all or none, since a mix of estimates and bounds could fall as a score rises
            above = np.broadcast_to((above & wanted).any(1, keepdims=True), above.shape) & ~below
        is_point = ~(below | above | withheld)
        point = np.where(is_point, mean, np.nan)
        raw[positions], normalized[positions] = scale.raw(point), scale.normalized(point)
        lower = scale.normalized(mean - reach * np.where(withheld, _WITHHELD_REACH, 1))
        upper = scale.normalized(mean + reach)
        least = np.where(wanted, support.least(asked.trusted[positions]), np.nan)
        low[positions] = np.where(above, least, lower) * ~below
        high[positions] = np.where(above & wanted, 100, np.where(below, np.maximum(upper, support.at_weak_end), upper))
        lowest, highest = (scale.normalized(point + s * estimator.calibrated_quantile(0.95) * error) for s in (-1, 1))
        slope = np.nan_to_num((highest - lowest) / (2 * Z95 * error))
        covariance = joint * slope[:, :, None] * slope[:, None, :]
    lowest, highest = (f.reduce(board.normalized, axis=0, initial=np.nan) for f in (np.fmin, np.fmax))
    beyond = (asked.normalized < lowest) | (asked.normalized > highest)
    return Prediction(asked, raw, normalized, low, high, positions, covariance, beyond)


def surprises(estimator: Estimator, rows: Rows | None = None, at: int | None = None) -> Surprises:
    """Compare each score with the prediction from the other scores in its row.

    Without `rows`, check all of the board's rows, or only the one at position `at`.
    """
    positions = np.arange(len(estimator.rows)) if at is None else np.array([at])
    asked = rows if rows is not None else estimator.rows if at is None else estimator.rows[positions]
    judged = asked.measured & estimator.covered & (asked.measured.sum(1) >= _LEAST_MEASURED)[:, None]
    # One fault often pushes several scores to about 0, so such scores are not used to predict each other.
    floored = asked.normalized < _FLOORED
    floored &= ((floored.sum(1) > 1) & ((asked.measured & ~floored).sum(1) >= _LEAST_MEASURED))[:, None]
    mean, variance, error = np.full((3, *judged.shape), np.nan)
    if judged.any():
        if rows is None:
            inside = estimator.fitted[positions]
            places = np.cumsum(estimator.fitted)[positions[inside]] - 1
            mean[inside], variance[inside] = (values[places] for values in estimator.held_out)
            mean[~judged] = np.nan
        row, column = np.nonzero(judged & (floored | np.isnan(mean)))
        if len(row):
            hidden = (column[:, None] == np.arange(len(asked.keys))) | (floored[row] & floored[row, column, None])
            (means, joint), each = estimator.model.other(asked[row].without(hidden)), np.arange(len(row))
            mean[row, column], variance[row, column] = means[each, column], joint[each, column, column]
        error = np.sqrt(variance) * estimator.calibrated_quantile(0.95) / Z95
    expected, low, high = (asked.scale.normalized(mean + side * Z95 * error) for side in (0, -1, 1))
    errors = (asked.logits - mean) / error
    unusual = (np.abs(errors) >= UNUSUAL_ERRORS) & (np.abs(asked.normalized - expected) >= UNUSUAL_POINTS)
    return Surprises(expected, low, high, errors, unusual)

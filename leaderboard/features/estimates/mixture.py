"""A mixture of Gaussians over the rows of a table with missing cells, fitted by expectation-maximization.

Shapes: n rows, d columns, k components, p patterns of missing cells.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from leaderboard.features.estimates.factor import centre_and_spread
from leaderboard.features.estimates.rows import Rows
from leaderboard.scoring.rank import Floats, Positions

_CELLS_A_PAIR = 20
"""Each component needs this many scores per cell of its covariance matrix."""
_MOST_ROWS = 5000
"""A longer table is fitted on evenly spaced rows, at most this many."""
_MOST_COMPONENTS = 24
_STEPS = 10
_PRIOR_ROWS = 5


@dataclass(frozen=True, eq=False)
class _Components:
    shares: Floats
    """(k,)"""
    means: Floats
    """(k, d)"""
    covariances: Floats
    """(k, d, d)"""

    @cached_property
    def precisions(self) -> Floats:
        return np.asarray(np.linalg.inv(self.covariances), float)


class Mixture:
    """A small board gets a single Gaussian. A larger one gets more, as far as it has the scores to fit them."""

    def __init__(self, rows: Rows) -> None:
        self._rows = rows[:: math.ceil(len(rows) / _MOST_ROWS)]
        self._components = _fit(self._rows)

    def moments(self, rows: Rows) -> tuple[Floats, Floats]:
        """Return the means (m, d) and covariances (m, d, d) of these rows' logits, given the scores that they have."""
        return _Posterior(self._components, _Patterns(rows.logits)).moments()

    def marginals(self, rows: Rows) -> tuple[Floats, Floats]:
        """Return the means and only the variances (m, d), which on a wide board take far less memory."""
        return _Posterior(self._components, _Patterns(rows.logits)).marginals()

    def each_from_the_rest(self, rows: Rows) -> tuple[Floats, Floats]:
        """Return the mean and variance (m, d) of each known cell, given the rest of its row."""
        return _Posterior(self._components, _Patterns(rows.logits)).held_out()

    def held_out_errors(self) -> Floats:
        """Return by how many standard errors each training score is missed, when it is predicted from the rest."""
        mean, variance = self.each_from_the_rest(self._rows)
        # These cells were in the training data, so their errors are smaller than on new cells. The more scores a
        # prediction rests on, and the fewer rows (with the prior's d) that taught it, the larger that optimism is.
        (n, d), k = self._rows.measured.shape, len(self._components.shares)
        scores_a_row = self._rows.measured.sum() / self._rows.measured.any(1).sum()
        optimism = 1 + 2 * k * scores_a_row / (n + d)
        return np.asarray((self._rows.logits - mean) / np.sqrt(variance / optimism))


def _fit(rows: Rows) -> _Components:
    d, table = len(rows.keys), _Patterns(rows.logits)
    centre, spread = centre_and_spread(rows.logits, rows.same_topic)
    prior = np.outer(spread, spread) * (0.7 + 0.1 * rows.same_topic + 0.2 * np.eye(d))
    single = _improve(_Components(np.ones(1), centre[None], prior[None]), table, prior, d)
    count = min(table.known.sum() // (_CELLS_A_PAIR * d * d), _MOST_COMPONENTS)
    if count <= 1:
        return single
    return _improve(_split(single, table, count), table, single.covariances[0] * 0.3, _PRIOR_ROWS)


class _Patterns:
    """A table whose rows are grouped by which cells they have, since each group shares its linear algebra."""

    def __init__(self, values: Floats) -> None:
        self.known = ~np.isnan(values)
        self.values = np.where(self.known, values, 0.0)
        packed = np.ascontiguousarray(np.packbits(self.known, axis=1))
        _, first, self.of_row = np.unique(packed.view(f"V{packed.shape[1]}")[:, 0], True, True)
        self.masks = self.known[first]
        self.order = np.argsort(self.of_row, kind="stable")
        self.starts = np.searchsorted(self.of_row[self.order], np.arange(len(first)))
        self.rows: Sequence[Positions | slice] = np.split(self.order, self.starts[1:])
        if len(first) == 1:
            self.rows = [slice(None)]  # a slice avoids a copy


class _Posterior:
    """The posterior of each row under each component of the mixture."""

    def __init__(self, components: _Components, table: _Patterns) -> None:
        self.components, self.table = components, table
        # Each pattern inverts only the block of its m missing cells, which on a wide board is the small one.
        self._precision = components.precisions
        most = (~table.masks).sum(1).max(initial=0)
        self._gaps = np.argsort(table.masks, axis=1, kind="stable")[:, :most]
        """(p, m): the columns of the missing cells, padded with known ones to the largest m."""
        is_gap = ~np.take_along_axis(table.masks, self._gaps, axis=1)
        both_gaps = (is_gap[:, :, None] & is_gap[:, None, :])[:, None]
        block = self._precision[:, self._gaps[:, :, None], self._gaps[:, None, :]].swapaxes(0, 1)
        block = np.where(both_gaps, block, np.eye(most))
        self._among_missing = np.linalg.inv(block) * both_gaps
        """(p, k, m, m): the covariance of the missing cells, given the known ones."""
        deviation = (table.values - components.means[:, None]) * table.known
        self.solved = deviation @ self._precision
        """(k, n, d): each row's deviation times the inverse covariance of its known cells."""
        for rows, gaps, among in zip(table.rows, self._gaps, self._among_missing, strict=True):
            self.solved[:, rows] -= self.solved[:, rows][..., gaps] @ among @ self._precision[:, gaps]
        self.solved *= table.known
        self.log_weights = np.zeros(deviation.shape[:2])
        if len(components.shares) > 1:
            distance = np.einsum("knd,knd->kn", deviation, self.solved)
            volume = (np.linalg.slogdet(components.covariances)[1] + np.linalg.slogdet(block)[1]).T[:, table.of_row]
            self.log_weights = np.log(components.shares)[:, None] - (distance + volume) / 2
        self.weights = _softmax(self.log_weights)
        """(k, n)"""

    def completed(self) -> Floats:
        """(k, n, d): the rows, with each component's expectation for the missing cells."""
        return np.asarray(self.components.means[:, None] + self.solved @ self.components.covariances)

    def leftover(self) -> Floats:
        """(p, k, d, d): the covariance of the missing cells, given the known ones."""
        leftover = np.zeros((len(self._gaps), *self._precision.shape))
        patterns = np.arange(len(self._gaps))[:, None, None]
        leftover[patterns, :, self._gaps[:, :, None], self._gaps[:, None, :]] = np.moveaxis(self._among_missing, 1, -1)
        return leftover

    def moments(self) -> tuple[Floats, Floats]:
        """Each row's mean (n, d) and covariance (n, d, d)."""
        completed = self.completed()
        mean = np.einsum("kn,knd->nd", self.weights, completed)
        apart = (completed - mean).transpose(1, 2, 0)
        covariance = (apart * self.weights.T[:, None]) @ apart.mT
        for rows, leftover in zip(self.table.rows, self.leftover(), strict=True):
            covariance[rows] += np.tensordot(self.weights[:, rows], leftover, (0, 0))
        return mean, covariance

    def marginals(self) -> tuple[Floats, Floats]:
        """Each cell's mean and variance (n, d)."""
        completed = self.completed()
        mean = np.einsum("kn,knd->nd", self.weights, completed)
        leftover = np.zeros((len(self._gaps), *self.components.means.shape))
        np.put_along_axis(leftover, self._gaps[:, None], np.einsum("pkmm->pkm", self._among_missing), axis=2)
        variances = (completed - mean) ** 2 + leftover[self.table.of_row].swapaxes(0, 1)
        return mean, np.einsum("kn,knd->nd", self.weights, variances)

    def held_out(self) -> tuple[Floats, Floats]:
        of_gaps = self._precision[:, self._gaps].swapaxes(0, 1)
        by_pattern = np.einsum("kdd->kd", self._precision) - (of_gaps * (self._among_missing @ of_gaps)).sum(2)
        diagonal = np.where(self.table.known, by_pattern[self.table.of_row].swapaxes(0, 1), 1.0)
        error = self.solved / diagonal
        weights = _softmax(self.log_weights[:, :, None] + (error * self.solved - np.log(diagonal)) / 2)
        mean_error = (weights * error).sum(0)
        return self.table.values - mean_error, (weights * (1 / diagonal + (error - mean_error) ** 2)).sum(0)


def _split(whole: _Components, table: _Patterns, count: int) -> _Components:
    """Return `count` starting components, by repeatedly halving the rows along their first principal axis."""
    parts = [_Posterior(whole, table).completed()[0]]
    while len(parts) < count:
        part = parts.pop(0)
        direction = np.linalg.eigh(np.atleast_2d(np.cov(part.T)))[1][:, -1]
        along = part @ (direction if direction.sum() > 0 else -direction)
        parts += np.array_split(part[np.argsort(along, kind="stable")], 2)
    covariances = np.array([np.cov(part.T) + whole.covariances[0] / 10 for part in parts])
    return _Components(np.ones(count), np.array([part.mean(0) for part in parts]), covariances)


def _improve(components: _Components, table: _Patterns, prior: Floats, prior_rows: float) -> _Components:
    """Run expectation-maximization. Covariances are shrunk towards `prior` (d, d), weighted as `prior_rows` rows."""
    for _ in range(_STEPS):
        posterior = _Posterior(components, table)
        weights, completed = posterior.weights, posterior.completed()
        sizes = weights.sum(1) + 1e-9
        means = (weights[:, None] @ completed)[:, 0] / sizes[:, None]
        apart = completed - means[:, None]
        by_pattern = np.add.reduceat(weights[:, table.order], table.starts, axis=1)
        scatter = (apart * weights[:, :, None]).mT @ apart + np.einsum("kp,pkde->kde", by_pattern, posterior.leftover())
        covariances = (scatter + prior_rows * prior) / (sizes + prior_rows)[:, None, None]
        components = _Components(sizes / sizes.sum(), means, covariances)
    return components


def _softmax(logs: Floats) -> Floats:
    weights = np.exp(logs - logs.max(0))
    return np.asarray(weights / weights.sum(0))

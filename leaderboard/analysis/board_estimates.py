"""What a board knows of its missing scores. The core knows nothing: the feature `estimates` fills this in."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from leaderboard.analysis.board_data import BoardData
from leaderboard.analysis.report import Estimate, EstimatedScore
from leaderboard.records import Finding
from leaderboard.scoring.entries import Entry
from leaderboard.scoring.rank import Floats, Mask, Ranking


class Outlook(NamedTuple):
    """Estimates and findings for an upload. The first three fields become the RunReport fields of the same names."""

    estimate: Estimate | None
    estimates: dict[str, EstimatedScore]
    outside: list[str]
    findings: list[Finding]


def estimated_score(values: Sequence[float]) -> EstimatedScore:
    """Return the score with these raw, normalized, low and high values. A bound has NaN for the first two."""
    raw, normalized, low, high = map(float, values)
    return EstimatedScore(None, None, low, high) if math.isnan(raw) else EstimatedScore(raw, normalized, low, high)


class Estimates(NamedTuple):
    """One benchmark's estimated scores, by row.

    `low` and `high` are on the normalized scale. `raw` and `normalized` are NaN where only those bounds are known.
    """

    raw: Floats
    normalized: Floats
    low: Floats
    high: Floats

    @property
    def counted(self) -> Floats:
        return np.where(np.isnan(self.normalized), self.low, self.normalized)


class BoardEstimates:
    def __init__(self, board: BoardData) -> None:
        self._board = board

    @cached_property
    def of_empty_cells(self) -> dict[str, Estimates]:
        """The estimates by benchmark, only for cells that have neither a raw nor a normalized score."""
        return {}

    def ranking(self, weights: Mapping[str, float]) -> Ranking:
        """Return every row's average, with any estimates filled in."""
        return Ranking.weighted(self._board.counted, self._board.stderr, weights)

    def covariance(self, first: str, second: str) -> Floats:
        """Return each row's covariance of its estimates for two benchmarks."""
        return np.zeros(len(self._board))

    def outlook(self, entry: Entry, others: Ranking) -> Outlook:
        """Return what an upload's scores suggest of those that it lacks, and of its place among the `others`."""
        return Outlook(None, {}, [], [])

    def findings(self, at: int) -> list[Finding]:
        """Return a finding for each unusual score of the row at this position."""
        return []

    @cached_property
    def filled(self) -> dict[str, Estimates]:
        """The estimates that may count towards an average. Empty unless the suite sets `missing = "estimate"`."""
        return self.of_empty_cells if self._board.suite.missing == "estimate" else {}

    def times_measured(self, weights: Mapping[str, float]) -> Floats:
        """Count, for each row, the benchmarks in this average that it was measured on."""
        return self.measured_weight({key: 1 for key, weight in weights.items() if weight})

    def measured_weight(self, weights: Mapping[str, float]) -> Floats:
        measured = (weight * ~np.isnan(self._board.counted[key]) for key, weight in weights.items())
        return sum(measured, np.zeros(len(self._board)))

    def used_by(self, weights: Mapping[str, float]) -> Mask:
        """Return which rows would have an estimate in their average under these weights."""
        used = [~np.isnan(self.filled[key].low) for key, weight in weights.items() if weight and key in self.filled]
        return np.asarray(np.any([np.zeros(len(self._board), bool), *used], axis=0))

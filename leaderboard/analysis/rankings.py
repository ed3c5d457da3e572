"""A board's averages and ranks, under its suite's weights or a visitor's."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from leaderboard.analysis.board_data import BoardData
from leaderboard.analysis.board_estimates import BoardEstimates
from leaderboard.scoring.rank import Floats, Ranking
from leaderboard.scoring.uncertainty import TIE

LEAST_SHARE = 0.5
ENOUGH_MEASURED = 10
"""To rank on estimates, a row must be measured on LEAST_SHARE of the weight, or on ENOUGH_MEASURED benchmarks."""
RULE = "A rank needs half of the average's weight to be measured, or ten benchmarks."
_MOST_REMEMBERED = 16
"""So many rankings are kept, besides one for each benchmark."""

_Weighted = tuple[tuple[str, float], ...]


class Rankings:
    def __init__(self, board: BoardData, estimates: BoardEstimates) -> None:
        self._board = board
        self._estimates = estimates
        self._positions = {key: position for position, key in enumerate(board.suite.benchmarks)}
        self._official_weights = self._in_suite_order(board.suite.weights)
        self._rankings: dict[_Weighted, Ranking] = {}

    @cached_property
    def official(self) -> Ranking:
        computed, stored = self._weighted(self._board.suite.weights), self._board.columns["average"]
        is_estimated = self._estimates.used_by(self._board.suite.weights)
        return Ranking(np.where(is_estimated, computed.average, stored), computed.stderr, computed.upside)

    @cached_property
    def scores(self) -> dict[str, Floats]:
        """The scores that go into averages, by benchmark: the measured score, or else its estimate."""
        counted = self._board.counted
        return counted | {key: np.fmax(counted[key], own.counted) for key, own in self._estimates.filled.items()}

    def under(self, weights: Mapping[str, float]) -> Ranking:
        """Return the ranking under these weights. A benchmark that they omit gets weight 0."""
        weighted = self._in_suite_order(weights)
        if weighted == self._official_weights:
            return self.official
        ranking = self._rankings.get(weighted)
        if ranking is None:
            if len(self._rankings) >= len(self._positions) + _MOST_REMEMBERED:
                self._rankings.clear()
            ranking = self._rankings[weighted] = self._weighted(dict(weighted))
        return ranking

    def _in_suite_order(self, weights: Mapping[str, float]) -> _Weighted:
        """Return the benchmarks that have a weight. The order is fixed, since it affects how a sum is rounded."""
        keys = [key for key, weight in weights.items() if weight and key in self._positions]
        return tuple((key, weights[key]) for key in sorted(keys, key=self._positions.__getitem__))

    def by_rating(self, key: str) -> Ranking:
        """Return the ranks by one of Arena's ratings. Ranks do not depend on the unit, and intervals end at 100."""
        return Ranking(self._board.raw[key] / 100, self._board.stderr[key] / 100)

    def measured(self, weights: Mapping[str, float]) -> Ranking:
        """Return the ranking under these weights, without the rows whose average uses an estimate."""
        ranking = self.under(weights)
        return ranking.within(~self._estimates.used_by(weights)) if self._estimates.filled else ranking

    def _weighted(self, weights: Mapping[str, float]) -> Ranking:
        if not self._estimates.filled:
            return Ranking.weighted(self._board.counted, self._board.stderr, weights)
        weights = {key: weight for key, weight in weights.items() if weight}
        is_whole = ~np.isnan([self.scores[key] for key in weights]).any(0)
        is_known = self._estimates.measured_weight(weights) >= (LEAST_SHARE - TIE) * sum(weights.values())
        is_known |= self._estimates.times_measured(weights) >= ENOUGH_MEASURED
        return self._estimates.ranking(weights).within(is_whole & is_known)

"""How normalization changes a board's scores and ranks."""

import math
import random
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import permutations
from typing import NamedTuple

import numpy as np
import pandas as pd

from leaderboard.analysis.standings import Standings
from leaderboard.scoring.normalize import implied_raw
from leaderboard.scoring.rank import Floats, Ranking
from leaderboard.scoring.uncertainty import TIE
from leaderboard.suites import Benchmark, Suite

_MOST_ORDERS = 720


class Move(NamedTuple):
    """A breakdown of the difference between one model's rank by raw mean and its rank by normalized mean."""

    raw_rank: int
    rank: int
    of: int
    raw_mean: float
    average: float
    by_benchmark: dict[str, int]
    """The places gained by normalizing each benchmark. They add up to `raw_rank - rank`."""


def percent_of_range(benchmark: Benchmark, raw: Floats) -> Floats:
    """Return raw scores on a scale from the worst possible (0) to perfect (100), without subtracting the baseline."""
    return 100 * (1 - np.abs(benchmark.perfect - raw) / (benchmark.max - benchmark.min))


def baseline(benchmark: Benchmark) -> float:
    """Return the score of random guessing, as a percentage of the benchmark's range."""
    return float(percent_of_range(benchmark, np.array([benchmark.mean_floor]))[0])


def changes_scores(suite: Suite) -> bool:
    return any(map(baseline, suite.benchmarks.values()))


def raw_percentages(standings: Standings, keys: Iterable[str] = ()) -> dict[str, Floats]:
    benchmarks = standings.suite.benchmarks
    return {
        key: np.where(np.isnan(standings.counted[key]), np.nan, percent_of_range(benchmarks[key], standings.raw[key]))
        for key in keys or benchmarks
    }


def raw_mean(standings: Standings, weights: Mapping[str, float]) -> Floats:
    return Ranking.weighted(raw_percentages(standings), standings.stderr, weights).average


def _with_estimates(standings: Standings) -> dict[str, Floats]:
    """Return the raw percentages, with the estimates that the table's averages rest on."""
    raw = raw_percentages(standings)
    for key, own in standings.estimates.filled.items():
        benchmark = standings.suite.benchmarks[key]
        raw[key] = np.fmax(raw[key], percent_of_range(benchmark, implied_raw(benchmark, own.counted)))
    return raw


def difficulty(standings: Standings) -> pd.DataFrame:
    """Return the median `raw` and `normalized` score of each benchmark that has scores."""
    raw = pd.DataFrame(raw_percentages(standings))
    normalized = pd.DataFrame(standings.counted).where(raw.notna())
    return pd.DataFrame({"raw": raw.median(), "normalized": normalized.median()}).dropna()


@lru_cache(maxsize=2)
def rank_shift(standings: Standings) -> pd.DataFrame:
    """Return each row's rank by `raw` mean and by `normalized` mean, and the places gained (`move`), by position.

    Both means are recomputed here, because a published average may be rounded, which alone would change ranks.
    """
    weights = standings.suite.weights
    raw = Ranking.weighted(_with_estimates(standings), standings.stderr, weights)
    is_ranked = ~np.isnan(raw.average + standings.rankings.official.average)
    raw = raw.within(is_ranked)
    normalized = Ranking.weighted(standings.rankings.scores, standings.stderr, weights).within(is_ranked)
    frame = pd.DataFrame({"raw": raw.rank, "normalized": normalized.rank}).dropna().astype(int)
    return frame.assign(move=frame["raw"] - frame["normalized"])


def move(standings: Standings, at: int) -> Move | None:
    """Return how much each benchmark contributes to a row's change of rank, or None if the row has no rank.

    A contribution is a Shapley value: the effect of normalizing that benchmark, averaged over all orders in which the
    benchmarks could be normalized. If more than six have a baseline, a fixed sample of orders is used.
    """
    shift, weights = rank_shift(standings), {key: weight for key, weight in standings.suite.weights.items() if weight}
    if at not in shift.index:
        return None
    rows, raw, total = shift.index.to_numpy(), _with_estimates(standings), sum(weights.values())
    own, means = int(np.searchsorted(rows, at)), Ranking.weighted(raw, standings.stderr, weights).average[rows]
    losses = {key: (raw[key] - standings.rankings.scores[key])[rows] for key in weights}
    keys = [key for key in weights if np.abs(losses[key]).max() > TIE]

    lost_from_mean = np.array([weights[key] / total * losses[key] for key in keys]).reshape(len(keys), len(rows))
    places_gained = _places_gained(means - means[own], lost_from_mean[:, [own]] - lost_from_mean)
    gains = dict.fromkeys(weights, 0.0) | dict(zip(keys, places_gained.tolist(), strict=True))
    raw_rank, rank = int(shift["raw"][at]), int(shift["normalized"][at])
    average = sum(weight / total * standings.rankings.scores[key][at] for key, weight in weights.items())
    return Move(raw_rank, rank, len(rows), float(means[own]), average, _whole(gains, raw_rank - rank))


def _places_gained(leads: Floats, changes: Floats) -> Floats:
    """Return the places that a model gains by each benchmark, on average over the orders of normalizing them.

    `leads` has each row's lead over the model by raw mean, and `changes` how each benchmark changes those leads.
    """
    is_always_ahead = leads + changes.clip(max=0).sum(axis=0) > TIE
    is_never_ahead = leads + changes.clip(min=0).sum(axis=0) <= TIE
    may_swap = ~(is_always_ahead | is_never_ahead)
    leads, changes = leads[may_swap], changes[:, may_swap]
    orders = _orders(len(changes))
    places = np.zeros(len(changes))
    for order in orders:
        rows_ahead = np.count_nonzero(np.cumsum([leads, *changes[order]], axis=0) > TIE, axis=1)
        places[order] -= np.diff(rows_ahead) / len(orders)
    return places


def _orders(count: int) -> list[list[int]]:
    """Return every order of so many benchmarks, or a fixed sample of orders if there are too many."""
    if math.factorial(count) <= _MOST_ORDERS:
        return [list(order) for order in permutations(range(count))]
    draw = random.Random(0)
    return [draw.sample(range(count), count) for _ in range(min(_MOST_ORDERS, 12 * _MOST_ORDERS // count))]


def movers(ranks: pd.DataFrame, each_way: int = 5) -> list[tuple[int, ...]]:
    """Return the biggest risers, then the biggest fallers, as (position, rank before, rank after, move)."""
    risers = ranks[ranks["move"] > 0].nlargest(each_way, "move")
    fallers = ranks[ranks["move"] < 0].nsmallest(each_way, "move")
    return [tuple(map(int, row)) for row in pd.concat([risers, fallers]).itertuples()]


def _whole(parts: dict[str, float], total: int) -> dict[str, int]:
    """Round the parts to whole numbers that add up to `total`, by the largest remainder method."""
    whole = {key: math.floor(part + TIE) for key, part in parts.items()}
    for key in sorted(parts, key=lambda key: whole[key] - parts[key])[: max(0, total - sum(whole.values()))]:
        whole[key] += 1
    return whole

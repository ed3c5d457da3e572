"""What normalizing does to a board."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from leaderboard.scoring.rank import Floats, Ranking
from leaderboard.scoring.standings import Standings
from leaderboard.suites import Benchmark


def percent_of_range(benchmark: Benchmark, raw: Floats) -> Floats:
    """Raw scores from the worst possible (0) to perfect (100), with no baseline taken off."""
    return 100 * (1 - np.abs(benchmark.perfect - raw) / (benchmark.max - benchmark.min))


def raw_percentages(standings: Standings) -> dict[str, Floats]:
    return {
        key: np.where(np.isnan(standings.counted[key]), np.nan, percent_of_range(benchmark, standings.raw[key]))
        for key, benchmark in standings.suite.benchmarks.items()
    }


def raw_mean(standings: Standings, weights: Mapping[str, float]) -> Floats:
    return Ranking.weighted(raw_percentages(standings), standings.stderr, weights).average


def difficulty(standings: Standings) -> pd.DataFrame:
    """For each benchmark that has scores: its baseline, and the median `raw` and `normalized` score."""
    raw = pd.DataFrame(raw_percentages(standings))
    normalized = pd.DataFrame(standings.counted).where(raw.notna())
    baselines = {key: percent_of_range(b, np.array([b.mean_floor]))[0] for key, b in standings.suite.benchmarks.items()}
    return pd.DataFrame(
        {"baseline": pd.Series(baselines), "raw": raw.median(), "normalized": normalized.median()}
    ).dropna()


def rank_shift(standings: Standings) -> pd.DataFrame:
    """By position: rank by `raw` mean, by `normalized` mean, and the places gained by normalizing."""
    raw = Ranking(raw_mean(standings, standings.suite.weights), standings.official.stderr)
    normalized = standings.official.within(~np.isnan(raw.average))
    frame = pd.DataFrame({"raw": raw.rank, "normalized": normalized.rank}).dropna().astype(int)
    return frame.assign(move=frame["raw"] - frame["normalized"])


def movers(ranks: pd.DataFrame, each_way: int = 5) -> list[tuple[int, ...]]:
    """The biggest risers, then fallers, of a frame of two ranks and a `move`: position, ranks and move."""
    risers = ranks[ranks["move"] > 0].nlargest(each_way, "move")
    fallers = ranks[ranks["move"] < 0].nsmallest(each_way, "move")
    return [tuple(map(int, row)) for row in pd.concat([risers, fallers]).itertuples()]

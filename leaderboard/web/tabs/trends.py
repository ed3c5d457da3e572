"""Trends: the best model for a budget, saturation, what tuning did, and ranks across suites."""

import math
from typing import Any

import pandas as pd

from leaderboard.analysis import trends
from leaderboard.scoring.standings import Standings
from leaderboard.store.selection import Selection
from leaderboard.text import count, points
from leaderboard.web import charts
from leaderboard.web.render import render
from leaderboard.web.site import Visit
from leaderboard.web.tabs import tuning
from leaderboard.web.tabs.normalization import movers

_COSTS = {
    "params": ("size", "Parameters (billions)", "B"),
    "co2": ("CO₂", "CO₂ of the evaluation (kg)", " kg"),
}
_MOST_NAMED = 5


def panel(visit: Visit) -> str:
    selection, suite, snapshot = visit.selection, visit.suite, visit.board.snapshot()
    if not len(visit.standings):
        return render("empty", suite=suite)
    scores = {key: suite.label(key) for key in ("average", *suite.benchmarks)}
    overlap = {
        key: len(snapshot.standings(key).by_name.keys() & visit.standings.by_name.keys()) for key in snapshot.suites
    }
    others = {
        key: snapshot.suites[key].name for key in sorted(overlap, key=lambda key: -overlap[key]) if key != suite.key
    }
    score, other = visit.choice("score", scores), visit.choice("other", others or [suite.key])
    headroom = trends.headroom(selection)
    ranks = trends.across_suites(selection, snapshot.standings(other))[["there", "here", "move"]]
    return render(
        "trends",
        selection=selection,
        standings=selection.standings,
        scores=scores,
        score=score,
        costs={cost: _cost(selection, cost, score) for cost in _COSTS},
        over_time=_over_time(selection, headroom) if len(headroom) else None,
        headroom=headroom.to_dict("index"),
        others=others,
        other=other,
        ranks=_ranks(selection.standings, others[other], ranks) if others and len(ranks) > 2 else None,
        movers=movers(ranks),
        **tuning.section(visit),
    )


def _cost(selection: Selection, cost: str, key: str) -> tuple[charts.Chart, list[tuple[Any, ...]]] | None:
    """The chart, and the models on the front: position, cost and score."""
    frame, standings = trends.against_cost(selection, cost, key), selection.standings
    if frame.empty:
        return None
    name, axis, unit = _COSTS[cost]
    front, label = frame[frame["front"]], standings.suite.label(key)
    traces, remark = charts.models(standings, frame.index.to_numpy(), frame["cost"], frame["score"], log_x=True)
    line = {
        "type": "scatter",
        "mode": "lines+markers",
        "name": "Pareto front",
        "x": front["cost"].tolist(),
        "y": front["score"].tolist(),
        "text": [charts.text(standings.label(at)) for at in front.index],
        "customdata": standings.columns["id"][front.index],
        "line": {"shape": "hv", "color": charts.INK, "width": 1},
        "marker": {"size": 7, "symbol": "diamond"},
        "hovertemplate": "%{text}<br>%{x:,.2f}, %{y:.2f}<extra></extra>",
    }
    reach = [math.log10(frame["cost"].min()) - 0.15, math.log10(frame["cost"].max()) + 0.15]
    decades = reach[1] - reach[0]
    ticks = 1 if decades > 2 else "D2" if decades > 1 else "D1"  # powers of ten; 1, 2 and 5; every digit
    leaps = front["score"].diff().fillna(0).nlargest(_MOST_NAMED - 1).index.union(front.index[-1:])
    named = [
        {
            "x": math.log10(front["cost"][at]),
            "y": front["score"][at],
            "text": charts.short(standings.label(at), 26),
            "ax": -16,
            "ay": -14,
            "xanchor": "right" if math.log10(front["cost"][at]) > (3 * reach[0] + reach[1]) / 4 else "left",
            "arrowwidth": 1,
            "arrowcolor": charts.GREY,
            "font": {"size": 10},
        }
        for at in _apart(front, leaps)
    ]
    budget = frame["cost"].median()
    best = front[front["cost"] <= budget].index[-1]
    caption = (
        f"Up to the median {name}, {budget:,.1f}{unit}, "
        f"the best is {standings.label(best)} with {points(front['score'][best])}.{remark}"
    )
    figure = charts.chart(
        f"{label} against {name}",
        caption,
        [*traces, line],
        f"{axis}, log scale",
        label,
        420,
        xaxis={"type": "log", "dtick": ticks, "range": reach, "minorloglabels": "complete"},
        annotations=named,
    )
    return figure, list(front[["cost", "score"]].itertuples(name=None))[::-1]


def _apart(front: pd.DataFrame, wanted: "pd.Index[int]") -> list[int]:
    """Those of the wanted models whose names would not be written over each other."""
    kept: list[int] = []
    for at in front.index[::-1]:
        if at in wanted and (not kept or front["score"][kept[-1]] - front["score"][at] > 0.06 * front["score"].max()):
            kept.append(at)
    return kept


def _over_time(selection: Selection, headroom: pd.DataFrame) -> charts.Chart:
    """With no traces when the models' dates do not differ: the caption still holds then."""
    standings, traces = selection.standings, []
    dates = pd.Series(standings.submitted[selection.mask])
    end = dates.max()
    for number, key in enumerate(headroom.index if dates.nunique() > 1 else ()):
        if (records := trends.records_over_time(selection, key)).empty:
            continue
        traces.append(
            {
                "type": "scatter",
                "mode": "lines+markers",
                "name": charts.text(standings.suite.label(key)),
                "x": [f"{date:%Y-%m-%d}" for date in (*records["date"], end)],
                "y": [*records["score"], records["score"].iloc[-1]],
                "text": [charts.text(standings.label(at)) for at in (*records.index, records.index[-1])],
                "line": {"shape": "hv", "dash": "solid" if number < len(charts.SERIES) else "dot"},
                "marker": {"size": [5] * len(records) + [0]},
                "hovertemplate": "%{text}<br>%{x|%Y-%m-%d}: %{y:.2f}<extra></extra>",
            }
        )
    least, most = (
        standings.suite.label(str(key)) for key in (headroom["headroom"].idxmin(), headroom["headroom"].idxmax())
    )
    caption = f"{least} is nearest to saturation, with {points(headroom['headroom'].min())} points left"
    caption += f"; {most} has the most room, {points(headroom['headroom'].max())}." if len(headroom) > 1 else "."
    if not traces:
        caption += " These models have too few different dates to draw a course over time."
    elif undated := int(dates.isna().sum()):
        caption += f" The lines leave out {count(undated, 'model')} with no date."
    return charts.chart(
        "The best score so far",
        caption,
        traces,
        "Date submitted",
        "Best normalized score",
        yaxis={"range": [0, 102]},
        xaxis={"type": "date"},
        showlegend=True,
    )


def _ranks(standings: Standings, other: str, ranks: pd.DataFrame) -> charts.Chart:
    traces, remark = charts.models(standings, ranks.index.to_numpy(), ranks["there"], ranks["here"], digits=0)
    caption = (
        f"Of the {len(ranks):,} models in both, the median one moves "
        f"{count(round(ranks['move'].abs().median()), 'place')}; those above the line rank better here.{remark}"
    )
    return charts.chart(
        f"From {other} to {standings.suite.name}",
        caption,
        traces,
        f"Rank in {other}",
        f"Rank in {standings.suite.name}",
        400,
        **charts.rank_axes(len(ranks)),
    )

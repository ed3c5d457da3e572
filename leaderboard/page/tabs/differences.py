"""A forest plot: each variant's difference from the baseline, with its interval."""

import heapq
from typing import Any

from leaderboard.analysis.variants import Variants
from leaderboard.page import charts
from leaderboard.page.colours import GREEN, SERIES
from leaderboard.present import phrases
from leaderboard.present.screens import variants
from leaderboard.scoring.gap import Gap
from leaderboard.suites import Suite
from leaderboard.text import count

_MOST_ROWS = 60
"""Plotly's time grows with the square of an axis's labels, and the table beside the chart has every benchmark."""


def chart(suite: Suite, result: Variants) -> charts.Chart | None:
    """Return the chart of the table's columns that are in points. The mean comes first."""
    in_points = [c for c in variants.columns(suite, result) if any(gap and not gap.unbounded for gap in c.gaps)]
    columns = sorted(in_points, key=lambda column: column.key != "average")
    if len(columns) == 2 and columns[0].gaps == columns[1].gaps:
        columns = columns[1:]
    if not columns:
        return None
    every_gap = [gap for column in columns for gap in column.gaps if gap]
    caption = _caption(suite, result, every_gap)
    if len(columns) > _MOST_ROWS:
        caption = f"This shows {_MOST_ROWS} of {len(columns):,} rows: the first, and those that differ most. {caption}"
        columns = _first_and_largest(columns)
    traces = [_trace_of_variant(result, at, columns) for at in range(len(result.variants))]
    shapes = [charts.rule_at(0)]
    if result.within is not None:
        band = {"type": "rect", "x0": -result.within, "x1": result.within, "fillcolor": GREEN, "opacity": 0.12}
        shapes.append(charts.FULL_HEIGHT | band | {"line": {"width": 0}})
    axis = {"tickvals": list(range(len(columns))), "ticktext": [charts.short(column.label, 24) for column in columns]}
    return charts.chart(
        f"Differences from {result.baseline.model}",
        caption,
        traces,
        f"Difference from the baseline ({result.scale} points)",
        "Benchmark",
        height=130 + len(columns) * min(90, 14 + 12 * len(traces)),
        yaxis=axis | {"range": [len(columns) - 0.5, -0.5]},
        shapes=shapes,
        showlegend=True,
    )


def _trace_of_variant(result: Variants, at: int, columns: list[variants.Column]) -> dict[str, Any]:
    colour = SERIES[(at + 1) % len(SERIES)]
    shift = 0.7 * ((at + 0.5) / len(result.variants) - 0.5)
    gaps = {row: gap for row, column in enumerate(columns) if (gap := column.gaps[at])}
    return charts.trace(
        "scatter",
        mode="markers",
        name=charts.short(result.variants[at].entry.model, 44),
        x=[gap.difference for gap in gaps.values()],
        y=[row + shift for row in gaps],
        text=[f"{charts.text(columns[row].label)}, {gap.verdict}" for row, gap in gaps.items()],
        error_x={"array": [gap.margin for gap in gaps.values()], "color": colour, "thickness": 1.5, "width": 0},
        marker={"color": colour, "size": 9, "symbol": list(map(_symbol, gaps.values()))},
        hovertemplate="%{text}: %{x:+.2f}",
    )


def _first_and_largest(columns: list[variants.Column]) -> list[variants.Column]:
    def largest_difference(column: variants.Column) -> float:
        return max(abs(gap.difference) for gap in column.gaps if gap)

    first, *others = columns
    return [first, *heapq.nlargest(_MOST_ROWS - 1, others, key=largest_difference)]


def _symbol(gap: Gap) -> str:
    shape = "diamond" if gap.only_before_clamp else "circle"
    return shape if gap.excludes_zero else f"{shape}-open"


def _caption(suite: Suite, result: Variants, gaps: list[Gap]) -> str:
    sentences = [
        f"A filled dot marks a difference from {result.baseline.model} that is more than noise: "
        f"{sum(gap.excludes_zero for gap in gaps)} of {count(len(gaps), 'difference')}.",
        "Lines are 95% intervals that allow for the number of comparisons.",
    ]
    if any(gap.only_before_clamp for gap in gaps):
        sentences.append(phrases.UNCLAMPED.replace("†", "diamond"))
    if result.within is not None:
        sentences.append(f"A line inside the band is {phrases.within(result.within).lower()} of the baseline.")
    return " ".join([*sentences, *variants.about_the_runs(suite, result)])

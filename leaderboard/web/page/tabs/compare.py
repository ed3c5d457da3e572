"""Compare: two to six entries side by side, which may include uploads."""

from dataclasses import dataclass, field, replace

from leaderboard.analysis.comparison import (
    MAX_COMPARED,
    UPLOADED,
    Comparison,
    Contender,
    compare,
    distinct_labels,
)
from leaderboard.analysis.line_up import uploaded_models
from leaderboard.analysis.report import EntrySummary
from leaderboard.analysis.variants import against, is_same_results
from leaderboard.errors import LeaderboardError
from leaderboard.present import phrases
from leaderboard.present.blocks import Block
from leaderboard.present.screens import variants
from leaderboard.present.screens.comparison import ComparisonScreen, comparison_screen
from leaderboard.scoring.difference import LETTERS
from leaderboard.scoring.normalize import Average, average
from leaderboard.scoring.rescale import on_scale
from leaderboard.suites import Suite
from leaderboard.text import count, points
from leaderboard.web.page import charts
from leaderboard.web.page.colours import INK, SERIES
from leaderboard.web.page.context import NO_SUBTASKS, PageContext
from leaderboard.web.page.render import render
from leaderboard.web.page.tabs import differences


@dataclass(frozen=True)
class CompareTab:
    suite: Suite
    chosen: dict[str, str]
    """The label of each entry being compared, by its name in the URL."""
    offered: dict[str, str]
    """The label of each uploaded entry that can be added, by its name in the URL."""
    problems: list[str]
    can_fetch_subtasks: bool
    screen: ComparisonScreen | None
    scores: charts.Chart | None
    profile: charts.Chart | None
    differences: charts.Chart | None = None
    variants: list[Block] = field(default_factory=list)
    """The table that compares each other entry with the first."""
    files: dict[str, str] = field(default_factory=dict)
    """The `variants` table in each download format, by file name."""


def panel(context: PageContext) -> str:
    return render(
        "compare",
        tab=(shown := tab(context)),
        letters=LETTERS,
        colours=SERIES,
        has_two=len(context.standings) > 1,
        has_own_weights=bool(context.own_weights) and not shown.suite.is_drafted,
        has_subtasks=any(benchmark.subtasks for benchmark in shown.suite.benchmarks.values()),
        uploaded=UPLOADED,
    )


def tab(context: PageContext) -> CompareTab:
    suite, contenders, problems = _contenders(context)
    entries = [entry for entry, _ in contenders.values()]
    uploaded = uploaded_models(context.upload)[:12]
    offered = {UPLOADED + entry.id: label for entry, label in zip(uploaded, distinct_labels(uploaded), strict=True)}
    comparison = compare(suite, list(contenders.values()), context.standings) if len(entries) > 1 else None
    mean = "Your average" if context.own_weights and not suite.is_drafted else phrases.average_label(suite)
    shown = CompareTab(
        suite=suite,
        chosen=dict(zip(contenders, distinct_labels(entries), strict=True)),
        offered={name: label for name, label in offered.items() if name not in contenders},
        problems=problems,
        can_fetch_subtasks=not context["subtasks"] and any(map(context.can_fetch_subtasks, entries)),
        screen=comparison_screen(suite, comparison, mean) if comparison else None,
        scores=_bars(suite, comparison, mean) if comparison else None,
        profile=_radar(suite, comparison) if comparison else None,
    )
    if all(is_same_results(entry, entries[0]) for entry in entries):
        return shown
    first, *others = contenders.values()
    result = against(suite, first, others)
    return replace(
        shown,
        differences=differences.chart(suite, result, mean),
        variants=variants.blocks(suite, result)[:2],
        files={
            f"comparison.{ending}": variants.render(suite, result, name) for name, ending in variants.FORMATS.items()
        },
    )


def _contenders(context: PageContext) -> tuple[Suite, dict[str, Contender], list[str]]:
    """Return the suite to compare on, the contenders by their names in the URL, and why any is left out."""
    pins = (pin for pin in context["pins"].split(",") if pin in context.standings.positions)
    wanted = list(dict.fromkeys(filter(None, context["compare"].split(",") if "compare" in context.params else pins)))
    problems = [f"A comparison takes {MAX_COMPARED} entries at most."] if len(wanted) > MAX_COMPARED else []
    suite, contenders, missing = context.line_up(wanted[:MAX_COMPARED])
    problems += missing
    if context["subtasks"] and context.fetch_subtasks:
        try:
            for name, (entry, answer_sets) in contenders.items():
                contenders[name] = context.fetch_subtasks(entry), answer_sets
        except LeaderboardError:
            problems.append(NO_SUBTASKS)
    return suite, contenders, problems


def _overview(suite: Suite, entry: EntrySummary) -> dict[str, Average]:
    """Return the entry's comparable scores on the benchmarks, or on the topics that stand in for them."""
    scores = on_scale(suite, entry.benchmarks)
    means = {key: Average(s.normalized, s.stderr, s.low, s.high) for key, s in scores.items() if s.comparable}
    means |= {key: average(scores, topic.weights) for key, topic in suite.topics.items()}
    return {key: means[key] for key in suite.overview if key in means and means[key].value is not None}


def _axis(suite: Suite) -> str:
    return "Raw score" if suite.is_raw else "Normalized score"


def _bars(suite: Suite, comparison: Comparison, mean: str) -> charts.Chart:
    traces = []
    for letter, entry, colour in zip(LETTERS, comparison.entries, SERIES, strict=False):
        rows = {mean: (entry.average, entry.low, entry.high)}
        rows |= {suite.label(key): (own.value, own.low, own.high) for key, own in _overview(suite, entry).items()}
        known = {label: (value, low, high) for label, (value, low, high) in rows.items() if value is not None}
        errors = {
            "array": [None if high is None else high - value for value, _, high in known.values()],
            "arrayminus": [None if low is None else value - low for value, low, _ in known.values()],
            "thickness": 1.2,
            "width": 2,
            "color": INK,
        }
        trace = charts.bars(letter, list(known), [value for value, _, _ in known.values()], colour, error_y=errors)
        trace["marker"]["pattern"] = {"shape": ["/" if entry.estimates and label == mean else "" for label in known]}
        traces.append(trace | {"name": f"{letter}: {charts.short(entry.model)}"})
    gaps = [item for pair in comparison.pairs for item in pair.in_outline(suite).items() if item[0] in suite.overview]
    shared, apart, noun = dict(gaps), {key for key, gap in gaps if gap.beyond_noise}, charts.unit(suite)
    caption = (
        f"{'A and B' if len(traces) == 2 else 'Some of them'} differ by more than noise on {len(apart)} of "
        f"{count(len(shared), f'shared {noun.lower()}')}; whiskers are 95% intervals."
    )
    caption += " A hatched average is partly estimated." if any(e.estimates for e in comparison.entries) else ""
    measured = (key for key in suite.overview if any(key in _overview(suite, entry) for entry in comparison.entries))
    order = [charts.text(label) for label in (mean, *map(suite.label, measured))]
    return charts.chart("Scores", caption, traces, noun, _axis(suite), barmode="group", xaxis={"categoryarray": order})


def _radar(suite: Suite, comparison: Comparison) -> charts.Chart | None:
    entries = [_overview(suite, entry) for entry in comparison.entries]
    keys = [key for key in suite.overview if all(key in entry for entry in entries)]
    if not 3 <= len(keys) <= 20:
        return None
    scores = [[entry[key].value or 0 for key in keys] for entry in entries]
    traces = [
        charts.trace(
            "scatterpolar",
            name=letter,
            r=[*own, own[0]],
            theta=[charts.text(suite.label(key)) for key in (*keys, keys[0])],
            line={"color": colour},
            hovertemplate="%{theta}: %{r:.2f}",
        )
        for letter, own, colour in zip(LETTERS, scores, SERIES, strict=False)
    ]
    spreads = {key: max(column) - min(column) for key, column in zip(keys, zip(*scores, strict=True), strict=True)}
    widest = max(spreads, key=spreads.__getitem__)
    polar = {
        "bgcolor": "rgba(0,0,0,0)",
        "radialaxis": {"rangemode": "tozero", "nticks": 5, "tickangle": 0},
        "angularaxis": {"rotation": 90, "direction": "clockwise"},
    }
    # Use an annotation as the axis title, since Plotly would draw a real one across the lines.
    axis_title = {"text": f"{_axis(suite)}, from the centre", "showarrow": False, "yanchor": "top"}
    axis_title |= {"xref": "paper", "yref": "paper", "x": 0.5, "y": -0.08}
    caption = f"They lie furthest apart on {suite.label(widest)}, by {points(spreads[widest])} points."
    margin = {"l": 70, "r": 70, "t": 48, "b": 52}
    return charts.chart(
        "Profile",
        caption,
        traces,
        charts.unit(suite),
        _axis(suite),
        polar=polar,
        annotations=[axis_title],
        margin=margin,
    )

"""A forest plot: each variant's difference from the baseline, with its interval."""

from leaderboard.analysis.comparison import scale_of
from leaderboard.analysis.variants import Variants, against
from leaderboard.errors import LeaderboardError
from leaderboard.present import phrases
from leaderboard.scoring.difference import Gap
from leaderboard.suites import Suite
from leaderboard.text import count
from leaderboard.web.page import charts
from leaderboard.web.page.colours import SERIES
from leaderboard.web.page.context import PageContext


def of_all(context: PageContext) -> charts.Chart | None:
    """Return the chart of any number of entries against the first, without the Compare tab's limit of six."""
    suite, found, problems = context.line_up(list(filter(None, context["compare"].split(","))))
    if problems:
        raise LeaderboardError(problems[0])
    contenders = list(found.values())
    return chart(suite, against(suite, contenders[0], contenders[1:])) if contenders[1:] else None


def chart(suite: Suite, result: Variants, mean: str = "") -> charts.Chart | None:
    mean = mean or phrases.average_label(suite)
    by_variant: list[dict[str, Gap]] = []
    for variant in result.variants:
        own = variant.topics if suite.is_folded and variant.topics else variant.benchmarks
        gaps = {suite.label(key): gap for key, gap in own.items() if not gap.unbounded}
        by_variant.append(({mean: variant.average} if variant.average and len(gaps) > 1 else {}) | gaps)
    if not (labels := list(dict.fromkeys(label for gaps in by_variant for label in gaps))):
        return None
    traces = []
    for at, (variant, gaps) in enumerate(zip(result.variants, by_variant, strict=True)):
        colour, shift = SERIES[(at + 1) % len(SERIES)], 0.7 * ((at + 0.5) / len(by_variant) - 0.5)
        margins = [None if gap.high is None else gap.high - gap.tested for gap in gaps.values()]
        traces.append(
            charts.trace(
                "scatter",
                mode="markers",
                name=charts.short(variant.entry.model, 44),
                x=[gap.tested for gap in gaps.values()],
                y=[labels.index(label) + shift for label in gaps],
                text=[f"{charts.text(label)}, {gap.verdict}" for label, gap in gaps.items()],
                error_x={"array": margins, "color": colour, "thickness": 1.5, "width": 0},
                marker={
                    "color": colour,
                    "size": 9,
                    "symbol": ["circle" if g.beyond_noise else "circle-open" for g in gaps.values()],
                },
                hovertemplate="%{text}: %{x:+.2f}",
            )
        )
    every = [gap for gaps in by_variant for gap in gaps.values()]
    caption = (
        f"A filled dot marks a difference from {result.baseline.model} that is more than noise: "
        f"{sum(bool(gap.beyond_noise) for gap in every)} of {count(len(every), 'difference')}. "
        "Lines are 95% intervals that allow for the number of comparisons."
    )
    entries = (result.baseline, *(variant.entry for variant in result.variants))
    caption += " Scores are from a sample." * any(s.sampled for entry in entries for s in entry.benchmarks.values())
    axis = {"tickvals": list(range(len(labels))), "ticktext": [charts.short(label, 24) for label in labels]}
    return charts.chart(
        "Differences",
        caption,
        traces,
        f"Difference from the baseline ({scale_of(suite)} points)",
        "Benchmark",
        height=130 + len(labels) * min(90, 14 + 12 * len(traces)),
        yaxis=axis | {"range": [len(labels) - 0.5, -0.5]},
        shapes=[charts.rule_at(0)],
        showlegend=True,
    )

"""Every chart of the page by name, as a figure that stands on its own."""

import textwrap
from collections.abc import Callable, Mapping, Sequence

import plotly.graph_objects as go

from leaderboard.analysis.board_reader import BoardReader, find_entry
from leaderboard.analysis.comparison import UPLOADED
from leaderboard.analysis.line_up import uploaded_models
from leaderboard.analysis.own_tasks import in_order_of_files
from leaderboard.errors import LeaderboardError
from leaderboard.readers import Batch
from leaderboard.text import clean, listing
from leaderboard.web.page import charts
from leaderboard.web.page.charts import Chart
from leaderboard.web.page.colours import INK, PAPER
from leaderboard.web.page.context import PageContext
from leaderboard.web.page.tabs import compare, correlations, differences, normalization, rank
from leaderboard.web.page.tabs.trends import budget, openness, saturation, suites, training, tuning

FIGURES: dict[str, tuple[Callable[[PageContext], Chart | None], tuple[str, ...]]] = {
    "placement": (rank.placement_chart, ()),
    "scores": (lambda context: compare.tab(context).scores, ("compare",)),
    "profile": (lambda context: compare.tab(context).profile, ("compare",)),
    "differences": (differences.of_all, ("compare", "against")),
    "move": (normalization.move_chart, ("model",)),
    "one-model": (normalization.one_model_chart, ("model",)),
    "distribution": (normalization.distribution_chart, ("score", "model")),
    "difficulty": (normalization.difficulty_chart, ("model",)),
    "rank-shift": (normalization.shift_chart, ("model",)),
    "correlations": (lambda context: correlations.tab(context).heatmap, ("method", "scale", "topic")),
    "other-suites": (lambda context: correlations.tab(context).others, ("method", "scale")),
    "scatter": (lambda context: correlations.tab(context).scatter, ("x", "y", "method", "scale")),
    "training": (training.steps_chart, ("score",)),
    "size": (lambda context: budget.front(context, "params").chart, ("score", "budget")),
    "price": (lambda context: budget.front(context, "price_input").chart, ("score", "price")),
    "open-and-closed": (openness.chart, ("score",)),
    "co2": (lambda context: budget.front(context, "co2").chart, ("score",)),
    "saturation": (lambda context: saturation.section(context).chart, ()),
    "tuning": (lambda context: tuning.section(context).chart, ("tuned",)),
    "types": (tuning.types_chart, ()),
    "suites": (lambda context: suites.section(context).chart, ("other",)),
}
"""For each figure, the function that draws it and the URL parameters that it accepts."""


class _Strict(PageContext):
    """A context that raises on an invalid choice, where the page would fall back to the default."""

    def choice(self, key: str, options: Sequence[str]) -> str:
        if self[key] and self[key] not in options:
            raise LeaderboardError(
                f"{key}= cannot be '{clean(self[key], 40)}'. Choose from {listing(dict.fromkeys(options), 30)}."
            )
        return super().choice(key, options)


def figure(
    name: str,
    source: BoardReader,
    view: Mapping[str, str],
    choices: Mapping[str, str | float | Sequence[str]],
    upload: Batch | None,
) -> go.Figure:
    if name not in FIGURES:
        raise LeaderboardError(f"There is no figure '{clean(name, 40)}'. Choose from {listing(FIGURES, 30)}.")
    draw, known = FIGURES[name]
    params, suite = dict(view), source.suites[view["suite"]]
    for key, value in choices.items():
        if key not in known:
            raise LeaderboardError(f"The figure '{name}' takes {listing(known) or 'no choices'}, not {key}.")
        values = [str(value)] if isinstance(value, str | int | float) else value
        is_entry = key in ("model", "tuned", "compare", "against")
        params[key] = ",".join(find_entry(source, suite.key, one).id if is_entry else one for one in values)
    if upload and "compare" in known:
        uploaded = (UPLOADED + entry.id for entry in in_order_of_files(uploaded_models(upload), upload))
        params["compare"] = ",".join([*uploaded, params.get("compare", "")])
    if baseline := params.pop("against", None):
        params["compare"] = f"{baseline},{params.get('compare', '')}"
    if (chart := draw(_Strict(source, params, upload))) is None:
        needs = "results=" if name == "placement" else "two models in compare=" if "compare" in known else "more models"
        raise LeaderboardError(
            f"There is nothing to draw for '{name}' here. It needs {needs} with the scores it shows."
        )
    lines = [charts.text(line) for line in textwrap.wrap(chart.caption, 110)]
    room = 44 + 18 * len(lines)
    return chart.figure.update_layout(
        title={"text": charts.text(chart.title), "subtitle": {"text": "<br>".join(lines)}, "y": 1, "pad": {"t": 26}},
        title_yanchor="top",
        height=chart.layout["height"] + room,
        margin_t=chart.layout["margin"].get("t", 48) + room,
        paper_bgcolor=PAPER,
        font_color=INK,
    )

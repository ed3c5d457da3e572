"""Rank my model: the report on a visitor's upload."""

from leaderboard.analysis import placement
from leaderboard.errors import LeaderboardError
from leaderboard.readers import Batch
from leaderboard.report import Placement, Report, better_suite
from leaderboard.scoring.standings import Standings
from leaderboard.text import points
from leaderboard.web import charts
from leaderboard.web.render import render
from leaderboard.web.site import Visit


def report(visit: Visit, upload: Batch) -> Report:
    """A baseline that has gone since it was chosen gives way to the default one."""
    try:
        against = visit.board.named_side(visit["against"], visit.suite.key, upload) if visit["against"] else None
    except LeaderboardError:
        against = None
    return placement.rank(visit.board.snapshot(), visit.suite.key, upload, against)


def panel(visit: Visit) -> str:
    if not visit["upload"]:
        return ""
    upload = visit.required_upload()
    better = better_suite(upload, visit.board.snapshot().suites, visit.suite)
    try:
        found = report(visit, upload)
    except LeaderboardError as error:
        problems = str(error).splitlines()[: -1 if better else None]  # a button replaces the advice on --suite
        return render("rank", problems=problems, better=better, report=None)
    run = next((run for run in found.runs if run.id == visit["run"]), found.runs[0])
    return render(
        "rank",
        suite=visit.suite,
        report=found,
        problems=found.problems,
        better=better,
        run=run,
        chart=_distribution(visit.standings, run.placement) if run.placement and run.placement.of else None,
        chosen=visit["against"],
        starter=visit.standings.is_starter,
        user=visit.user,
    )


def _distribution(standings: Standings, place: Placement) -> charts.Chart:
    averages = standings.ranking({key: standings.suite.weights[key] for key in place.benchmarks}).average
    shapes = [charts.rule_at(place.average, charts.RED, "solid")]
    if place.low is not None:
        shapes.append(
            {
                "type": "rect",
                "x0": place.low,
                "x1": place.high,
                "yref": "paper",
                "y0": 0,
                "y1": 1,
                "fillcolor": charts.RED,
                "opacity": 0.15,
                "line": {"width": 0},
            }
        )
    return charts.chart(
        "Its place on the board",
        f"{place.rank - 1:,} of {place.of:,} models score higher than {points(place.average)}"
        + ("; the band is its 95% interval." if place.low is not None else "."),
        [charts.histogram(averages, "Board", charts.BLUE, 1 if place.of > 500 else 2)],
        f"Average on {standings.suite.labels(place.benchmarks)}" if place.partial else "Average",
        "Models",
        height=250,
        shapes=shapes,
        annotations=[charts.note_at(place.average, "This model")],
    )

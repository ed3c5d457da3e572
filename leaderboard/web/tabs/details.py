"""The sheet that opens on a click on a model."""

from leaderboard.analysis.details import details
from leaderboard.errors import LeaderboardError
from leaderboard.store.view import View
from leaderboard.web.render import render
from leaderboard.web.site import Visit


def panel(visit: Visit) -> str:
    snapshot, suite, problem = visit.snapshot, visit.suite, None
    entry = snapshot.entry(suite.key, snapshot.find(suite.key, visit["entry"]))
    fetchable = entry.source == "published" and bool(suite.published and suite.published.results)
    if fetchable and visit["subtasks"]:
        try:
            entry, fetchable = visit.board.explained(entry, suite.key), False
        except LeaderboardError as error:
            problem = str(error)
    found = details(snapshot, suite.key, entry)
    return render(
        "details",
        suite=suite,
        d=found,
        name=entry.model.name,
        fetchable=fetchable,
        problem=problem,
        user=visit.user,
        own_weights=View.parse(visit.params, snapshot.suites).weights != suite.weights,
    )

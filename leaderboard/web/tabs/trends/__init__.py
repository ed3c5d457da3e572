"""Trends. Each module here answers one question, and its `section` gives the template's values for that."""

from leaderboard.web.render import render
from leaderboard.web.site import Visit
from leaderboard.web.tabs.trends import budget, saturation, suites, tuning


def panel(visit: Visit) -> str:
    if not len(visit.standings):
        return render("empty", suite=visit.suite)
    values = budget.section(visit) | saturation.section(visit) | tuning.section(visit) | suites.section(visit)
    return render("trends", selection=visit.selection, standings=visit.standings, **values)

"""About: the suite's benchmarks, rules and commands, from its file."""

from leaderboard.scoring.commands import reproduce
from leaderboard.web.render import render
from leaderboard.web.site import Visit


def panel(visit: Visit) -> str:
    suite = visit.suite
    commands = {key: reproduce(suite, [key]) for key in suite.benchmarks}
    return render(
        "about", suite=suite, standings=visit.standings, commands=commands, whole=reproduce(suite, suite.benchmarks)
    )

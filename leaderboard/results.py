"""`score`: the part of the Python API that needs no board."""

from functools import partial

from leaderboard.analysis import own_tasks
from leaderboard.analysis.report import Report
from leaderboard.environment import default_home
from leaderboard.present.notebook import displayed
from leaderboard.present.screens.report import in_full
from leaderboard.readers import Inputs, read_for
from leaderboard.records import Scale
from leaderboard.suites.files import load_suites


def score(
    results: Inputs, *, suite: str | None = None, reader: str | None = None, scale: Scale | None = None
) -> Report:
    """Score and audit results files, folders, a DataFrame, or what `lm_eval.simple_evaluate` returns.

    With no `suite`, tasks that the default board lacks are scored too, on a suite that is drafted from the results.
    `reader` names the files' format. `scale` says whether a table's scores are "raw" or "normalized".
    """
    suites = load_suites(default_home())
    board, batch = suites[suite or suites.default], read_for(results, suites, suite, reader=reader, scale=scale)
    answer = own_tasks.score(batch, suites, board, only_board=bool(suite))
    return displayed(answer.report, board, partial(in_full, own=answer.own))

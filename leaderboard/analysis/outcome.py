"""What an import did to the board, in words."""

from collections.abc import Iterable

from leaderboard.analysis.names import suggestions
from leaderboard.errors import LeaderboardError
from leaderboard.readers import Batch
from leaderboard.report import Document, no_fit
from leaderboard.scoring.matching import Contents
from leaderboard.store.events import Item
from leaderboard.store.snapshot import Snapshot
from leaderboard.suites import Suites
from leaderboard.text import count, listing

_MOST_SHOWN = 12


class Outcome(Document, frozen=True):
    changed: bool
    entries: dict[str, int]
    """How many each suite now has."""
    messages: list[str]


def require_scores(batch: Batch, suites: Suites) -> None:
    """Refuses an import that would show nowhere."""
    if (
        batch.tables
        or batch.ratings
        or any(Contents(run).fits(suite) for run in batch.runs for suite in suites.values())
    ):
        return
    if batch.runs:
        reasons = [no_fit(run, "any suite") for run in batch.runs[:_MOST_SHOWN]]
        raise LeaderboardError("\n".join([*reasons, "`leaderboard suite init FILE` drafts a board for these tasks."]))


def describe(before: Snapshot, after: Snapshot, batch: Batch, items: Iterable[Item]) -> Outcome:
    messages, new = [], list(items)
    sql = "SELECT suite, source, count(*) FROM store.entries GROUP BY ALL"
    was, now = ({(suite, source): n for suite, source, n in snapshot.query(sql)} for snapshot in (before, after))
    for key in dict.fromkeys(item.suite for item in new if item.kind == "table"):
        rows, old = now.get((key, "published"), 0), was.get((key, "published"), 0)
        messages.append(f"{after.suites[key].name}: the published table now has {count(rows, 'row')}; it had {old:,}.")
    known = {unit for (unit,) in before.query("SELECT unit FROM store.units")}
    local = after.query("SELECT unit, suite, id, model FROM store.entries WHERE source = 'local' ORDER BY model")
    touched = [(suite, entry, model) for unit, suite, entry, model in local if unit not in known]
    for key, suite in after.suites.items():
        if own := [(entry, model) for where, entry, model in touched if where == key]:
            names = listing(dict.fromkeys(model for _, model in own), 3)
            messages.append(
                f"{suite.name}: {count(len(own), 'local entry', 'local entries')} added or updated ({names})."
            )
            messages += [line for entry, _ in own[:_MOST_SHOWN] for line in _warnings(after, key, entry)]
    if any(item.kind == "ratings" for item in new):
        messages.append(f"Arena: {count(len(batch.ratings[-1][1].ratings), 'rating')}, shown under Correlations.")
    if any(item.kind == "answers" for item in new):
        tasks, attempts = (
            {sheet.questions.task for sheet in batch.sheets},
            {a.model for sheet in batch.sheets for a in sheet.attempts},
        )
        messages.append(f"Per-question results: {count(len(tasks), 'task')} of {count(len(attempts), 'model')}.")
    unfit = [run for run in batch.runs[:1000] if not any(map(Contents(run).fits, after.suites.values()))]
    messages += [f"{no_fit(run, 'any suite')} It is kept for a later suite." for run in unfit[:_MOST_SHOWN]]
    if touched:
        suites = list({suite for suite, _, _ in touched})
        others = (
            name
            for (name,) in after.query(
                "SELECT model FROM store.board WHERE list_contains(?, suite) ORDER BY official DESC, likes DESC",
                [suites],
            )
        )
        if commands := suggestions((model for _, _, model in touched), others):
            messages += [
                "These may be one model under two names. Nothing was merged; to join them:",
                *(f"  {c}" for c in commands[:_MOST_SHOWN]),
            ]
    changed = before.version != after.version
    if not changed:
        messages.append("Nothing changed: all of that is already on the board.")
    totals = {key: now.get((key, "published"), 0) + now.get((key, "local"), 0) for key in after.suites}
    return Outcome(changed, totals, [*messages, *batch.notes])


def _warnings(snapshot: Snapshot, suite: str, entry_id: str) -> list[str]:
    entry = snapshot.entry(suite, entry_id)
    codes = dict.fromkeys(finding.code for finding in entry.findings if finding.level != "note")
    return (
        [f"  {entry.label}: {listing(codes)}. For the fixes: leaderboard show {entry_id} --suite {suite}"]
        if codes
        else []
    )

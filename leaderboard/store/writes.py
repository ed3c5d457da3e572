"""Turning imports and removals into records. The caller holds the journal's lock."""

from collections import defaultdict
from pathlib import PurePosixPath

from leaderboard.readers import Batch
from leaderboard.readers.setup import without_locations
from leaderboard.records import Answers, Run, Runs, Sheet, StoredSheet
from leaderboard.store.events import Imported, Item, Purged, Removed, State, Via, replay
from leaderboard.store.journal import Journal, payload_name


def add(journal: Journal, batch: Batch, via: Via = "file", fetched: tuple[str, ...] = ()) -> tuple[Item, ...]:
    """Records, as one event, whatever the batch has that the board lacks."""
    state = replay(journal)
    runs = {run.id: run for run in map(without_locations, batch.runs)}
    items = _runs(journal, {run_id: run for run_id, run in runs.items() if run_id not in state.runs})
    for file, table in batch.tables:
        current = state.tables.get(table.suite)
        if current and via == "first-run":
            continue
        payload = journal.save(table)
        if not current or current.item.payload != payload or (via == "file" and state.hidden[table.suite]):
            name = PurePosixPath(file).name if via == "file" else file
            items.append(Item("table", payload, suite=table.suite, name=name, origin=via))
    items += [Item("ratings", p) for _, ratings in batch.ratings[-1:] if (p := journal.save(ratings)) != state.ratings]
    items += _answers(journal, state, batch.sheets)
    if items or fetched:
        journal.append("board", Imported(tuple(items), fetched))
    return tuple(items)


def remove(journal: Journal, removal: Removed, purge: bool) -> None:
    """With `purge` the payloads go too. Other runs that came in the same import move to a new one."""
    journal.append("board", removal)
    if not (purge and removal.runs):
        return
    state, gone = replay(journal), set(removal.runs)
    doomed = {
        i.payload: i
        for i in state.stored
        if i.entry == removal.entry or (i.kind == "runs" and not gone.isdisjoint(i.ids))
    }
    others = {
        run.id: run
        for payload, item in doomed.items()
        if item.kind == "runs"
        for run in journal.load(payload, Runs).runs
        if state.runs.get(run.id) == payload
    }
    if others:
        journal.append("board", Imported(tuple(_runs(journal, others))))
    journal.append("board", Purged(tuple(doomed)))
    for payload in doomed:
        journal.delete(payload_name(payload))


def _runs(journal: Journal, runs: dict[str, Run]) -> list[Item]:
    return [Item("runs", journal.save(Runs(tuple(runs.values()))), tuple(runs))] if runs else []


def _answers(journal: Journal, state: State, sheets: list[Sheet]) -> list[Item]:
    """One payload for each entry, so that its answers can leave with it."""
    known = {sheet_id for item in state.answers.values() for sheet_id in item.ids}
    by_entry: dict[str | None, dict[str, StoredSheet]] = defaultdict(dict)
    for sheet in sheets:
        stored = StoredSheet(journal.save(sheet.questions), sheet.attempts)
        if stored.id not in known:
            by_entry[sheet.attempts[0].entry][stored.id] = stored
    return [
        Item(
            "answers",
            journal.save(Answers(tuple(new.values()))),
            tuple(new),
            tuple(dict.fromkeys(s.questions for s in new.values())),
            entry,
        )
        for entry, new in by_entry.items()
    ]

"""The observed spread between repeated runs of one model, as opposed to the computed sampling error."""

import statistics
from collections.abc import Iterable

import msgspec

from leaderboard.records import Run
from leaderboard.scoring import audit, sets
from leaderboard.scoring.entries import Entry, counted_run
from leaderboard.scoring.matching import Contents
from leaderboard.scoring.normalize import Score, average
from leaderboard.suites import Suite
from leaderboard.text import digest


class Repeat(msgspec.Struct, frozen=True):
    file: str
    date: str | None
    scores: dict[str, float]
    """Normalized scores by benchmark, plus `average` if the run has one."""
    set_aside: list[str]
    """The benchmarks left out of the spread: shortened, not comparable, or set up unlike the run that counts."""
    settings: dict[str, str | None]
    """The settings that differ between the runs."""


class Spread(msgspec.Struct, frozen=True):
    runs: int
    mean: float
    sd: float
    min: float
    max: float


class Repeats(msgspec.Struct, frozen=True):
    runs: list[Repeat]
    spread: dict[str, Spread]
    is_set: bool = False
    """Whether the runs are a set's members. Then `file` is the member's name, and the first counts on the board."""
    is_sample: bool = False
    """Whether a set's scores are from a sample, although the board has the full run."""
    ranks: tuple[int, int] | None = None
    """The best and the worst rank that their averages would have."""


def repeats(suite: Suite, entry: Entry, others: Iterable[Entry] = ()) -> Repeats | None:
    """Return the entry's repeated runs and their spread, or None if no benchmark was run twice.

    Runs of `others` that differ from the entry only in the chat template are listed too.
    """
    if named := sets.members(suite, entry):
        rows = [Repeat(name, None, _values(suite, own, own), [], {}) for name, own in named.items()]
        is_limited = any(score.limited for own in named.values() for score in own.values())
        return Repeats(rows, _spread(suite, rows), is_set=True, is_sample=is_limited and not entry.provisional)

    def weights_of(of: Entry) -> str:
        return msgspec.structs.replace(of.model, chat_template=None).id

    siblings = [other for other in others if other.id != entry.id and weights_of(other) == weights_of(entry)]
    runs = sorted((run for member in (entry, *siblings) for run in member.runs), key=lambda run: run.date or "")
    if len(runs) < 2:
        return None
    assessed = [
        {key: one for key, b in suite.benchmarks.items() if (one := audit.assess(suite, b, contents))}
        for contents in map(Contents, runs)
    ]
    repeated = {key for key in suite.benchmarks if sum(key in by_key for by_key in assessed) > 1}
    members = [(run, by_key) for run, by_key in zip(runs, assessed, strict=True) if repeated & by_key.keys()]
    if not members:
        return None
    common = set.intersection(*({task.name for task in run.tasks} for run, _ in members))
    settings = [_settings(run, common) for run, _ in members]
    differing = sorted(name for name in set().union(*settings) if len({s.get(name) for s in settings}) > 1)
    own_runs = list(map(Contents, entry.runs))
    counted_faults = {
        key: one.conditions.faults for key, b in suite.benchmarks.items() if (one := counted_run(suite, b, own_runs))
    }
    rows = []
    for (run, by_key), own in zip(members, settings, strict=True):
        scores = {key: a.score for key, a in by_key.items() if a.score}
        alike = {
            key for key, one in by_key.items() if run in entry.runs and one.conditions.faults == counted_faults.get(key)
        }
        whole = {key: score for key, score in scores.items() if key in alike and score.comparable and not score.limited}
        known = _values(suite, scores, whole)
        set_aside = [key for key in by_key if key not in whole]
        rows.append(Repeat(run.file, run.date, known, set_aside, {name: own.get(name) for name in differing}))
    return Repeats(rows, _spread(suite, rows))


def _values(suite: Suite, scores: dict[str, Score], averaged: dict[str, Score]) -> dict[str, float]:
    values = {key: s.normalized for key, s in scores.items()} | {"average": average(averaged, suite.weights).value}
    return {key: value for key, value in values.items() if value is not None}


def _spread(suite: Suite, rows: list[Repeat]) -> dict[str, Spread]:
    spread = {}
    for key in ("average", *suite.benchmarks):
        counted = [row.scores[key] for row in rows if key in row.scores and key not in row.set_aside]
        if len(counted) > 1:
            spread[key] = Spread(
                len(counted), statistics.fmean(counted), statistics.stdev(counted), min(counted), max(counted)
            )
    return spread


def _settings(run: Run, common: set[str]) -> dict[str, str]:
    tasks = [task for task in run.tasks if task.name in common]
    return {
        **run.arguments,
        **run.settings,
        "back end": run.backend or "unknown",
        "apply_chat_template": str(run.model.chat_template),
        "shots": "/".join(map(str, sorted({task.shots for task in tasks if task.shots is not None}))),
        "prompt format": digest(repr([task.prompt for task in tasks]), 6),
    }

"""A set of results: one model's scores under several seeds or prompt formats, which are the set's members."""

from collections import defaultdict

import msgspec

from leaderboard.records import Run
from leaderboard.scoring import audit
from leaderboard.scoring.entries import Entry
from leaderboard.scoring.matching import Contents
from leaderboard.scoring.normalize import Score, average
from leaderboard.suites import Suite

STANDARD = "standard"
"""The member that counts on the board, unless a table calls it something else."""


class Lead(msgspec.Struct, frozen=True):
    """One entry's average minus another's, in each member that both sets have."""

    by_member: dict[str, float]

    @property
    def ahead(self) -> int:
        return sum(value > 0 for value in self.by_member.values())

    @property
    def behind(self) -> int:
        return sum(value < 0 for value in self.by_member.values())


def members(suite: Suite, entry: Entry) -> dict[str, dict[str, Score]]:
    """Return each member's scores, starting with the member that counts. It is empty if the entry has no set.

    On each benchmark, all members have asked the same questions. So if only the standard run of a sample was extended,
    its earlier sample stands for it here.
    """
    runs = (*entry.runs, *entry.extras)
    labels = dict.fromkeys(run.member or STANDARD for run in runs)
    if len(labels) < 2:
        return {}
    contents, scored = list(map(Contents, runs)), {}
    for key, benchmark in suite.benchmarks.items():
        assessed = ((content.run, audit.assess(suite, benchmark, content)) for content in contents)
        scored[key] = [(run, one.score) for run, one in assessed if one and one.score and one.score.comparable]
    is_sample = any(usable[-1][0].extra and usable[-1][1].limited for usable in scored.values() if usable)
    by_member: dict[str, dict[str, Score]] = defaultdict(dict)
    for key, usable in scored.items():
        own = _on_the_same_questions(usable, entry.scores.get(key), is_sample)
        for label in labels:
            if score := _score_of(label, own):
                by_member[label][key] = score
    return {label: by_member[label] for label in labels if label in by_member}


def _on_the_same_questions(usable: list[tuple[Run, Score]], counted: Score | None, is_sample: bool) -> dict[str, Score]:
    """Return each member's score on one benchmark, from the runs that asked what the latest extra run did."""
    like = [score for run, score in usable if run.extra] or [score for _, score in usable if score.limited == is_sample]
    if not (like := like or [score for _, score in usable]):
        return {}
    alike = [(run, score) for run, score in usable if _asked(score) == _asked(like[-1])]
    is_counted_alike = counted is not None and _asked(counted) == _asked(like[-1])
    return {
        run.member or STANDARD: score for run, score in alike if run.member or score == counted or not is_counted_alike
    }


def _score_of(member: str, own: dict[str, Score]) -> Score | None:
    """Return a member's score. A benchmark that a seed or format cannot affect is run only once."""
    if score := own.get(member) or own.get(member.partition(", seed")[0]):
        return score
    is_unvaried = len(own) == 1 or (member.startswith("seed") and not any("seed" in other for other in own))
    return next(iter(own.values()), None) if is_unvaried else None


def lead(suite: Suite, a: Entry, b: Entry, weights: dict[str, float]) -> Lead | None:
    """Return A's average minus B's in each shared member, or None if they share fewer than two."""
    ours, theirs = members(suite, a), members(suite, b)
    shared = [
        m for m in ours if m in theirs and all(_asked(ours[m].get(k)) == _asked(theirs[m].get(k)) for k in weights)
    ]
    means = {m: (average(ours[m], weights).value, average(theirs[m], weights).value) for m in shared}
    by_member = {member: x - y for member, (x, y) in means.items() if x is not None and y is not None}
    return Lead(by_member) if len(by_member) > 1 else None


def _asked(score: Score | None) -> list[int | None] | None:
    return [part.questions for part in score.subtasks] if score and score.limited else None

"""Choosing the benchmarks of a drafted suite's average."""

from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from leaderboard.readers.draft.suite_file import Draft
from leaderboard.records import Run
from leaderboard.scoring.entries import local_entries
from leaderboard.text import count, listing

_LOPSIDED = 3
"""If one topic has this many times the benchmarks of another, the average is over topics."""


def choose_average(draft: Draft, runs: Sequence[Run]) -> None:
    """Take the weight from the benchmarks that would leave most models unranked, and explain the average."""
    candidates = [key for key, benchmark in draft.benchmarks.items() if benchmark.weight]
    models = _scored_benchmarks(draft, runs)
    averaged = _that_most_have(candidates, models)
    if rare := [key for key in candidates if key not in averaged]:
        for key in rare:
            having = sum(key in scored for scored in models)
            draft.benchmarks[key] = replace(draft.benchmarks[key], weight=0)
            draft.comments[key].append(f"Not averaged: {having} of {count(len(models), 'model')} here have it.")
        draft.notes.append(f"Shown but not averaged, since too few of the models have them: {_labels(draft, rare)}.")
    if unknown := [key for key in averaged if draft.benchmarks[key].chance_unknown]:
        draft.about = f"The average is of raw scores, since chance is not known for {_labels(draft, unknown)}."
    sizes = Counter(draft.benchmarks[key].topic for key in averaged)
    draft.by_topics = bool(sizes) and "" not in sizes and max(sizes.values()) > _LOPSIDED * min(sizes.values())


def _scored_benchmarks(draft: Draft, runs: Sequence[Run]) -> list[set[str]]:
    """Return, for each model, the benchmarks on which it has a score that could be ranked."""
    entries = local_entries(draft.suite(), runs)
    if len(entries) == 1:  # alone, a sample has an average too
        return [{key for key, score in entries[0].scores.items() if score.comparable}]
    return [{key for key, s in entry.scores.items() if s.comparable and not s.limited} for entry in entries]


def _that_most_have(candidates: list[str], models: list[set[str]]) -> list[str]:
    """Start from the commonest benchmark, and add each that leaves more than half of its models with all of them."""
    in_order = sorted(candidates, key=lambda key: -sum(key in scored for scored in models))
    ranked = [scored for scored in models if in_order and in_order[0] in scored]
    if not ranked:
        return candidates
    needed, averaged = len(ranked) // 2 + 1, []
    for key in in_order:
        having = [scored for scored in ranked if key in scored]
        if len(having) >= needed:
            ranked = having
            averaged.append(key)
    return averaged


def _labels(draft: Draft, keys: list[str]) -> str:
    return listing(draft.benchmarks[key].label for key in keys)

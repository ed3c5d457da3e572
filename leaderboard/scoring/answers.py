"""An entry's per-question results, and what they show that its scores do not."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from leaderboard.records import Answers, Finding
from leaderboard.scoring.difference import Answered
from leaderboard.scoring.entries import Entry
from leaderboard.scoring.gap import reproduces
from leaderboard.scoring.normalize import slope
from leaderboard.suites import Suite
from leaderboard.text import listing, slug

_WORTH_A_WARNING = 2
"""Unanswered questions that could be worth this many points get a warning instead of a note."""


def answered(suite: Suite, entry: Entry, answer_sets: Iterable[Answers]) -> Answered:
    """Return, for each benchmark, the entry's answers that reproduce its score, or else its latest answers."""
    name = entry.model.name.casefold()
    by_task: dict[str, list[Answers]] = defaultdict(list)
    for answer_set in answer_sets:
        own = [a for a in answer_set.attempts if a.entry == entry.id or (not a.entry and a.model.casefold() == name)]
        by_task[slug(answer_set.questions.task)] += [Answers(answer_set.questions, (attempt,)) for attempt in own]
    by_benchmark, taken = {}, set()
    for key, benchmark in suite.benchmarks.items():
        test = (*benchmark.task_names.values(), benchmark.shots)
        if test in taken and not benchmark.weight:  # another filter of a task; its answers are marked by the first
            continue
        taken.add(test)
        attempts = [
            (part, s) for part, names in benchmark.task_names.items() for task in names for s in by_task.get(task, ())
        ]
        attempts.sort(key=lambda item: item[1].attempts[0].stamp)
        runs: dict[str, dict[str, Answers]] = defaultdict(dict)
        for part, answer_set in attempts:
            runs[answer_set.attempts[0].stamp][part] = answer_set
        score = entry.scores.get(key)
        if attempts:
            exact = (run for run in reversed(runs.values()) if score and reproduces(benchmark, run, score))
            by_benchmark[key] = next(exact, dict(attempts))
    return by_benchmark


def unanswered(suite: Suite, entry: Entry, answer_sets: Iterable[Answers]) -> Iterator[Finding]:
    """Yield, for each benchmark, how many wrong replies held no answer, and the most that they could be worth."""
    for key, parts in answered(suite, entry, answer_sets).items():
        benchmark, score = suite.benchmarks[key], entry.scores.get(key)
        counts = {part: counted for part, own in parts.items() if (counted := own.attempts[0].unanswered)}
        if not (counts and score and score.normalized is not None):
            continue
        shares = {part.name: part.share for part in score.subtasks}
        points = sum(
            shares.get(part, 0) * slope(benchmark, part) * own.total / len(parts[part].questions.ids)
            for part, own in counts.items()
        )
        kinds = {"cut_off": "look cut off", "empty": "are empty", "unextracted": "had no answer extracted"}
        totals = {words: sum(getattr(own, kind) for own in counts.values()) for kind, words in kinds.items()}
        message = (
            f"Of {benchmark.label}'s {sum(len(own.questions.ids) for own in parts.values()):,} replies, "
            f"{listing(f'{number:,} {words}' for words, number in totals.items() if number)}. They were marked "
            f"wrong, and could be worth up to {min(points, 100 - score.normalized):.1f} points. Read a few in the "
            "sample log. A larger max_gen_toks mends those that were cut off."
        )
        yield Finding("unanswered", "warning" if points >= _WORTH_A_WARNING else "note", key, message)

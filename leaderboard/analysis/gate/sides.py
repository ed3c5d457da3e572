"""The two sides of a check, and the reasons why a benchmark may not be comparable between them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from leaderboard.model import Model
from leaderboard.readers.locations import without_locations
from leaderboard.readers.model_args import stamp_in
from leaderboard.readers.unlike import unlike_pairs
from leaderboard.records import Answers, Run, Task, qualified
from leaderboard.scoring import conditions
from leaderboard.scoring.answers import answered
from leaderboard.scoring.difference import Answered, task_changes
from leaderboard.scoring.entries import Entry, counted_run, local_entries
from leaderboard.scoring.findings import policy
from leaderboard.scoring.limits import shared_limit
from leaderboard.scoring.matching import Contents
from leaderboard.scoring.normalize import Score
from leaderboard.suites import Benchmark, Suite
from leaderboard.text import count, listing, slug


@dataclass(frozen=True, eq=False)
class Side:
    """The run that is checked, or a baseline, on one suite."""

    suite: Suite
    entry: Entry
    answer_sets: list[Answers]
    given: Sequence[Run] = ()
    """All runs read from the given files, including those that do not fit the suite. Empty for a board entry."""

    @cached_property
    def answers(self) -> Answered:
        return answered(self.suite, self.entry, self.answer_sets)

    @cached_property
    def given_contents(self) -> list[Contents]:
        """The given runs, oldest first."""
        return [Contents(run) for run in sorted(self.given, key=_time)]

    @cached_property
    def counted_tasks(self) -> dict[str, dict[str, Task]]:
        """For each benchmark, the tasks that its score comes from."""
        contents = list(map(Contents, self.entry.runs))
        counted = {key: counted_run(self.suite, b, contents) for key, b in self.suite.benchmarks.items()}
        return {key: one.conditions.tasks if one else {} for key, one in counted.items()}

    def given_for(self, suite: Suite, benchmark: Benchmark) -> set[tuple[str, int | None]]:
        """Return the name and shots of each given task or table column that belongs to a benchmark."""
        return {held for contents in self.given_contents for held in contents.held_for(suite, benchmark)}

    def ran(self, key: str) -> bool:
        findings = (f for f in self.entry.findings if f.benchmark == key and f.code != "missing-benchmark")
        return key in self.entry.scores or any(findings)

    def without(self, other: "Side") -> "Side | None":
        """Return this baseline without the runs that it shares with `other`, or None if no run is left."""
        runs = [run for run in self.entry.runs if not any(_is_same_run(own, run) for own in other.entry.runs)]
        if len(runs) == len(self.entry.runs):
            return self
        for entry in local_entries(self.suite, runs):
            if entry.id == self.entry.id:
                return Side(self.suite, entry._replace(model=self.entry.model), self.answer_sets)
        return None


def own_obstacle(key: str, own: Side) -> str:
    """Return why the run cannot be judged on a benchmark against any baseline, or "" if it can."""
    return " ".join(_unusable(key, own.entry, "this run")) or next(_outdated(key, own), "")


def obstacle(key: str, own: Side, baseline: Side) -> str:
    """Return why the run cannot be compared with this baseline on a benchmark, or "" if it can."""
    reasons = [own_obstacle(key, own), *_unusable(key, baseline.entry, "the baseline")]
    if not any(reasons):
        reasons += _unlike_limits(own.entry.scores[key], baseline.entry.scores[key])
    if changed := task_changes(own.suite.benchmarks[key], own.entry, baseline.entry):
        reasons.append(f"The task changed: this run has {listing(changed.values())}.")
    return " ".join(filter(None, reasons)) or next(_unlike(key, own, baseline), "")


def _is_same_run(given: Run, stored: Run) -> bool:
    """Return whether a given run is the same as a stored one.

    The board may have renamed the model, and it gives an undated run the date of its import.
    """
    ours, theirs = (replace(without_locations(run), model=Model(""), date=None, notes=()) for run in (given, stored))
    a, b = given.model, stored.model
    is_named_alike = bool(set(a.names) & set(b.names)) or a.anonymous or b.anonymous
    is_same_model = (is_named_alike or bool(given.arguments)) and (a.anonymous or a.checkpoint == b.checkpoint)
    return given.date in (None, stored.date) and is_same_model and a.revision == b.revision and ours.id == theirs.id


def _unusable(key: str, entry: Entry, side: str) -> Iterator[str]:
    score = entry.scores.get(key)
    if blocking := [f for f in entry.findings if f.benchmark == key and f.level == "blocking"]:
        yield f"In {side}: {blocking[0].message}"
    elif not (score and score.comparable):
        yield f"It is missing from {side}."
    elif score.limited and not score.limit:
        yield f"It was shortened in {side}."


def _unlike_limits(ours: Score, theirs: Score) -> Iterator[str]:
    if (ours.limit or theirs.limit) and not shared_limit(ours, theirs):
        if ours.limit and theirs.limit:
            yield f"This run was shortened to {ours.limit:,} questions, and the baseline to {theirs.limit:,}."
        else:
            yield f"It was shortened in {'this run' if ours.limit else 'the baseline'}."


def _outdated(key: str, own: Side) -> Iterator[str]:
    """Yield reasons why a score may come from older weights, as happens when an output folder is reused."""
    if len(own.given) < 2:
        return
    fix = "Give just the files of the run to check."
    if any(finding.benchmark == key and finding.code == "several-figures" for finding in own.entry.findings):
        yield f"The tables give differing figures for it. {fix}"
    suite = own.suite
    benchmark = suite.benchmarks[key]
    contents = own.given_contents
    runs = [content.run for content in contents]
    counted_runs = []
    for part, task in own.counted_tasks[key].items():
        position = _last_with_task(contents, suite, benchmark, part, task)
        counted_runs.append(runs[position])
        for later in contents[position + 1 :]:
            if part in later.tasks(suite, benchmark) or _has_at_other_shots(later, suite, benchmark.task_names[part]):
                yield f"Its latest run, in {_file(later.run)}, was shortened or made under other conditions. {fix}"
    for older, newer in unlike_pairs(runs):
        if _time(runs[older]) in ("", _time(runs[newer])):
            yield f"{_file(runs[older])} and {_file(runs[newer])} differ, and no date says which is later. {fix}"
        elif any(_time(run) <= _time(runs[older]) for run in counted_runs):
            yield f"It was last run before {_file(runs[newer])}, whose scores show that the model has changed. {fix}"


def _last_with_task(contents: list[Contents], suite: Suite, benchmark: Benchmark, part: str, task: Task) -> int:
    """Return the position of the last run that has this result for the part, or 0 if none has."""
    for position in reversed(range(len(contents))):
        if contents[position].tasks(suite, benchmark).get(part) == task:
            return position
    return 0


def _has_at_other_shots(contents: Contents, suite: Suite, names: tuple[str, ...]) -> bool:
    """Return whether the run has one of the named tasks at a number of shots that no benchmark of the suite takes."""
    taken = {(task.name, task.shots) for b in suite.benchmarks.values() for task in contents.tasks(suite, b).values()}
    others = (task for task in contents.run.tasks if (task.name, task.shots) not in taken)
    return any(slug(qualified(task.tool, task.name)) in names for task in others)


def _time(run: Run) -> str:
    return run.date or stamp_in(run.file) or ""


def _file(run: Run) -> str:
    return run.file.rpartition("/")[2]


def _unlike(key: str, own: Side, baseline: Side) -> Iterator[str]:
    """Yield the differences that make two complete runs of a benchmark different tests, such as shots or questions."""
    faults = _faults(key, own)
    baseline_faults = _faults(key, baseline)
    for message in sorted(faults - baseline_faults):
        yield f"In this run: {message}"
    for message in sorted(baseline_faults - faults):
        yield f"In the baseline: {message}"
    baseline_conditions = _conditions(key, baseline)
    for name, ours in _conditions(key, own).items():
        theirs = baseline_conditions[name]
        if ours and theirs and ours != theirs:
            yield f"This run had {listing(sorted(ours))}, and the baseline {listing(sorted(theirs))}."
    yield from _unlike_questions(own.answers.get(key, {}), baseline.answers.get(key, {}))


def _faults(key: str, side: Side) -> set[str]:
    """Return the messages of the findings that make a side's run of a benchmark another test than the suite's."""
    scorer = side.suite.benchmarks[key].scorer
    messages = set()
    for finding in side.entry.findings:
        has_other_scorer = scorer is not None and finding.code == scorer.code
        if finding.benchmark == key and (policy(finding.code).is_another_test or has_other_scorer):
            messages.add(finding.message)
    return messages


def _unlike_questions(answers: Mapping[str, Answers], baseline_answers: Mapping[str, Answers]) -> Iterator[str]:
    for part in sorted(answers.keys() & baseline_answers.keys()):
        asked = answers[part].questions.hashes or ()
        asked_before = baseline_answers[part].questions.hashes or ()
        new = set(asked) - set(asked_before)
        if new and len(asked) == len(asked_before):
            yield f"The task changed: {answers[part].questions.task} has {count(len(new), 'other question')}."


def _conditions(key: str, side: Side) -> dict[str, set[str]]:
    """Return a side's recorded shots, questions, token budget and decoding as text. A suite need not fix these."""
    tasks = side.counted_tasks[key].values()
    questions = sum(part.questions or 0 for part in side.entry.scores[key].subtasks)
    return {
        "shots": {count(task.shots, "shot") for task in tasks if task.shots is not None},
        "questions": {count(questions, "question")} if questions else set(),
        "budget": {f"up to {tokens:,} tokens" for task in tasks if (tokens := conditions.budget(task.generation))},
        "decoding": {conditions.decoding(tasks)} - {""},
    }

"""Which jobs there are to run: one for each model and benchmark that the board lacks."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from importlib import metadata

from msgspec.structs import replace
from packaging.requirements import InvalidRequirement, Requirement

from leaderboard.features.evaluate import members
from leaderboard.features.evaluate.candidates import Candidate
from leaderboard.features.evaluate.context import fitted
from leaderboard.features.evaluate.samples import Earlier, Sample
from leaderboard.features.evaluate.set_ups import SetUp, TaskFolder, as_date
from leaderboard.harness import calls
from leaderboard.harness.calls import Arguments, Call
from leaderboard.records import MEMBER_KEY, SAMPLE_KEY, Answers, Run
from leaderboard.scoring import conditions, sampling
from leaderboard.scoring.answers import answered
from leaderboard.scoring.entries import Entry, local_entries
from leaderboard.scoring.matching import Contents
from leaderboard.scoring.sets import STANDARD
from leaderboard.suites import Benchmark, Suite
from leaderboard.text import digest, slug


@dataclass(frozen=True)
class Settings:
    """How every job is run."""

    batch_size: str | None = None
    """lm-eval's batch size. The default is `auto` on a GPU or with vLLM, and 1 otherwise."""
    limit: int | None = None
    include_path: str | None = None
    generation: Arguments = field(default_factory=dict)
    questions: int | None = None
    """The number of questions to sample, in total across the suite."""
    formats: int = 1
    repeats: int = 1


@dataclass(frozen=True)
class Job:
    key: str
    """The job's folder, relative to the engine's root. The same work gets the same key on any engine."""
    candidate: Candidate
    benchmark: Benchmark
    call: Call
    gpus: int
    set_up: SetUp
    sample: Sample | None = None
    member: str = ""
    """Its seed or format, if it is an extra member of a set."""

    @property
    def label(self) -> str:
        return f"{self.candidate.model.name}, {self.benchmark.label}" + (f" ({self.member})" if self.member else "")


@dataclass(frozen=True)
class Plan:
    """The plan for one model. Each benchmark of the suite is in `jobs`, `on_board` or `left_out`."""

    candidate: Candidate
    entry_id: str
    """The id of the row that has the model's scores, or will have them."""
    jobs: list[Job]
    on_board: list[str]
    left_out: dict[str, str]
    """The benchmarks that cannot be run, each with what it would need."""
    set_ups: dict[str, SetUp]
    """The set-up of each benchmark that can be run."""
    unvaried: list[str] = field(default_factory=list)
    """The benchmarks that another seed would not change."""

    def runs_as_planned(self, suite: Suite, entry: Entry) -> list[Run]:
        """Return the entry's runs, without those that ran a benchmark in a different set-up from the planned one."""
        of_planned_benchmarks, as_planned = [], []
        for key, set_up in self.set_ups.items():
            of_planned_benchmarks += _runs_of(suite, entry, key)
            as_planned += _runs_of(suite, entry, key, set_up)
        kept = [run for run in entry.runs if run not in of_planned_benchmarks or run in as_planned]
        return [*kept, *entry.extras]


class Planner:
    def __init__(
        self,
        suite: Suite,
        entries: Iterable[Entry],
        settings: Settings,
        gpus_for: Callable[[float | None], int],
        answers_of: Callable[[Entry], list[Answers]] = lambda _: [],
    ) -> None:
        """`entries` are the board's existing entries, whose scores need not be measured again."""
        self._suite, self._settings, self._gpus_for, self._answers_of = suite, settings, gpus_for, answers_of
        self._counts = sampling.allot(suite, settings.questions) if settings.questions else {}
        self._folder = TaskFolder(settings.include_path) if settings.include_path else None
        self._entries: dict[str, Entry] = {}
        for entry in entries:
            if entry.source == "local":
                self._entries[entry.id] = entry
            elif entry.model.revision and entry.average.value is not None and settings.formats * settings.repeats == 1:
                self._entries.setdefault(entry.model.id, entry)

    def plan(self, candidate: Candidate) -> Plan:
        entry = self._entries.get(candidate.model.id)
        if entry and candidate.modified:  # ignore runs from before the weights were last written
            written = as_date(candidate.modified)
            since = [run for run in entry.runs if (run.date or "") >= written]
            if len(since) < len(entry.runs):
                entry = next(iter(local_entries(self._suite, since)), None)
        plan = Plan(candidate, entry.id if entry else candidate.model.id, [], [], {}, {})
        for key, benchmark in self._suite.benchmarks.items():
            lacking = _lacking(benchmark, candidate)
            if not lacking:
                plan.set_ups[key] = self._set_up(candidate, benchmark)
            if entry and self._has(entry, key, plan.set_ups.get(key)):
                plan.on_board.append(key)
            elif lacking:
                plan.left_out[key] = lacking
            else:
                sample = self._continued(benchmark, plan.set_ups[key], entry)
                plan.jobs.append(self._job(candidate, benchmark, plan.set_ups[key], sample))
            if not lacking and self._settings.formats * self._settings.repeats > 1:
                plan.jobs.extend(self._extra_jobs(plan, benchmark, entry))
        return plan

    def _sample(self, benchmark: Benchmark) -> Sample | None:
        """Return the sample to ask, or None to ask all. Sampling needs the suite to state the number of questions."""
        limit, key = self._settings.limit, benchmark.key
        if not (sampling.can_draw(benchmark) and (limit or self._counts)):
            return None
        return Sample.of(benchmark, {part: limit or self._counts[key, part] for part in benchmark.parts})

    def _continued(self, benchmark: Benchmark, set_up: SetUp, entry: Entry | None) -> Sample | None:
        """Return the sample, minus the questions that an earlier sample has answered.

        Only a score that is a fraction of right answers can be extended in this way.
        """
        sample = self._sample(benchmark)
        runs = _runs_of(self._suite, entry, benchmark.key, set_up) if entry else []
        if not (sample and entry and runs and benchmark.is_fraction):
            return sample
        # lm-eval draws examples question by question, so two jobs would give other prompts than one.
        if benchmark.shots != 0 and is_installed("lm-eval") and members.draws_examples(set_up.call):
            return sample
        latest = local_entries(self._suite, runs[-1:])[0]
        answers = answered(self._suite, latest, self._answers_of(entry)).get(benchmark.key, {})
        tasks = Contents(runs[-1]).tasks(self._suite, benchmark)
        marked = (part for part in tasks if part in answers and "." not in answers[part].attempts[0].marks)
        return sample.after({tasks[part].name: Earlier(tasks[part], answers[part]) for part in marked})

    def _extra_jobs(self, plan: Plan, benchmark: Benchmark, entry: Entry | None) -> Iterator[Job]:
        """Yield a job for each missing seed and format. All of them ask the same questions as the standard run."""
        set_up = plan.set_ups[benchmark.key]
        sample = self._sample(benchmark)
        seeds = self._settings.repeats
        if seeds > 1 and not members.depends_on_the_seed(set_up.call, benchmark):
            plan.unvaried.append(benchmark.key)
            seeds = 1
        member_calls = dict(members.variations(set_up.call, benchmark, self._settings.formats, seeds))
        if member_calls and benchmark.key in plan.on_board:
            member_calls[STANDARD] = set_up.call
        done = self._members_done(entry, benchmark, set_up, sample) if entry else set()
        for member, call in member_calls.items():
            if member not in done:
                yield self._job(plan.candidate, benchmark, set_up, sample, member, call)

    def _members_done(self, entry: Entry, benchmark: Benchmark, set_up: SetUp, sample: Sample | None) -> set[str]:
        """Return the seeds and formats that the entry has run in this set-up, on the same questions."""
        done = set()
        for run in (*entry.runs, *entry.extras):
            tasks = Contents(run).tasks(self._suite, benchmark)
            if sample:
                has_same_questions = [task.effective for task in tasks.values()] == list(sample.counts.values())
            else:
                has_same_questions = all(not task.limited or self._settings.limit for task in tasks.values())
            if tasks and has_same_questions and set_up.made(run, benchmark, tasks):
                done.add(run.member or STANDARD)
        return done

    def _has(self, entry: Entry, key: str, set_up: SetUp | None) -> bool:
        """Return whether the entry has a comparable score from this set-up, on as many questions as are asked for."""
        benchmark = self._suite.benchmarks[key]
        in_set_up = self._scored_in_set_up(entry, benchmark, set_up)
        if not in_set_up or not _has_sound_score(in_set_up, benchmark):
            return False
        return self._asked_enough(in_set_up, benchmark)

    def _scored_in_set_up(self, entry: Entry, benchmark: Benchmark, set_up: SetUp | None) -> Entry | None:
        """Return the entry as its runs in this set-up give it, or None if its score comes from another set-up."""
        key = benchmark.key
        runs = _runs_of(self._suite, entry, key) if set_up else []
        if not runs:  # nothing records how the score was made, so it cannot show the user's generation settings
            return None if benchmark.generative and self._settings.generation else entry
        alike = _runs_of(self._suite, entry, key, set_up)
        if not alike:
            return None
        in_set_up = local_entries(self._suite, alike)[0]
        if alike[-1] != runs[-1] and in_set_up.scores.get(key) != entry.scores.get(key):
            return None  # a later run in another set-up has replaced its score
        return in_set_up

    def _asked_enough(self, entry: Entry, benchmark: Benchmark) -> bool:
        """Return whether the entry's score rests on at least the questions that are asked for now."""
        score = entry.scores[benchmark.key]
        if not score.limited:
            return True
        limit = self._settings.limit
        sample = self._sample(benchmark)
        if sample and not limit:
            counts = {benchmark.harness_names[part.name]: part.questions or 0 for part in score.subtasks}
            return score.sampled and all(counts[task] >= count for task, count in sample.counts.items())
        if limit is None:
            return False
        for run in entry.runs:
            tasks = Contents(run).tasks(self._suite, benchmark).values()
            if tasks and all((task.effective or 0) >= min(limit, task.original or limit) for task in tasks):
                return True
        return False

    def _set_up(self, candidate: Candidate, benchmark: Benchmark) -> SetUp:
        settings = self._settings
        # A suite need not say that a benchmark is generative, and lm-eval ignores these settings where it is not.
        asked = settings.generation if benchmark.generative or not benchmark.mean_floor else {}
        budget = {} if conditions.budget(asked) else calls.budget_for(benchmark)
        call = Call(
            candidate.backend,
            candidate.arguments if benchmark.generative else calls.for_multiple_choice(candidate.arguments),
            benchmark.harness_tasks or "",
            calls.shots_for(benchmark),
            bool(candidate.model.chat_template),
            {**budget, **asked},
            None if sampling.can_draw(benchmark) else settings.limit or benchmark.limit,
            settings.include_path,
        )
        files = self._folder.files(benchmark) if self._folder else None
        longest = conditions.budget(settings.generation) or max(
            b.max_gen_toks or 0 for b in self._suite.benchmarks.values()
        )
        return SetUp(fitted(call, candidate, benchmark, asked, longest), asked, files)

    def _job(
        self,
        candidate: Candidate,
        benchmark: Benchmark,
        set_up: SetUp,
        sample: Sample | None,
        member: str = "",
        call: Call | None = None,
    ) -> Job:
        model = candidate.model
        settings = self._settings
        call = call or set_up.call
        if sample or call.task_settings:
            call = replace(call, tasks=",".join(sample.to_ask if sample else benchmark.harness_names.values()))
        marks: dict[str, object] = {}
        if sample:
            marks[SAMPLE_KEY] = True
        if member:
            marks[MEMBER_KEY] = member
        if marks:
            call = replace(call, samples=sample.to_ask if sample else None, metadata=json.dumps(marks))
        loaded = (candidate.modified, candidate.backend, sorted(candidate.arguments.items()))
        asked = (self._suite.key, settings.limit, call.samples, sorted(settings.generation.items()))
        work = digest(repr((loaded, asked, set_up.files and set_up.files.digest)), 10)
        name = re.sub(r"[^\w.-]+", "--", model.name, flags=re.ASCII).strip(".-")[-80:]
        gpus = self._gpus_for(candidate.gigabytes) if "pretrained" in candidate.arguments else 0
        leaf = slug(f"{benchmark.key} {member}") if member else benchmark.key
        key = f"{name}-{model.id}-{work}/{leaf}"  # a purge finds an entry's jobs by its id
        return Job(key, candidate, benchmark, _on_gpus(call, gpus, settings), gpus, set_up, sample, member)


def _runs_of(suite: Suite, entry: Entry, key: str, set_up: SetUp | None = None) -> list[Run]:
    """Return the entry's runs that have tasks of a benchmark; with a set-up, those that were made so."""
    benchmark = suite.benchmarks[key]
    runs = []
    for run in entry.runs:
        tasks = Contents(run).tasks(suite, benchmark)
        if tasks and (not set_up or set_up.made(run, benchmark, tasks)):
            runs.append(run)
    return runs


def _has_sound_score(entry: Entry, benchmark: Benchmark) -> bool:
    """Return whether the entry has a comparable score, made with the suite's shots and scorer."""
    score = entry.scores.get(benchmark.key)
    if not (score and score.comparable):
        return False
    faults = {"fewshot-mismatch"}
    if benchmark.scorer:
        faults.add(benchmark.scorer.code)
    return not any(finding.benchmark == benchmark.key and finding.code in faults for finding in entry.findings)


def _on_gpus(call: Call, gpus: int, settings: Settings) -> Call:
    spreading = {"hf": {"parallelize": "True"}, "vllm": {"tensor_parallel_size": str(gpus)}}
    spread = spreading.get(call.backend, {}) if gpus > 1 else {}
    batch_size = settings.batch_size or ("auto" if gpus or call.backend == "vllm" else "1")
    return replace(call, arguments={**spread, **call.arguments}, batch_size=batch_size)


def _lacking(benchmark: Benchmark, candidate: Candidate) -> str | None:
    if not benchmark.harness_tasks:
        return "an lm-eval task"
    if candidate.text_only_server and not benchmark.generative:
        return f"a prompt's log-probabilities, which {candidate.text_only_server} does not give but a GGUF file does"
    if calls.is_chat_api(candidate.backend) and not benchmark.generative:
        return "log-probabilities, which a chat API does not give"
    if benchmark.harness and not is_installed(benchmark.harness):
        return benchmark.harness
    return None


@cache
def is_installed(requirement: str) -> bool:
    try:
        wanted = Requirement(requirement)
        return wanted.specifier.contains(metadata.version(wanted.name), prereleases=True)
    except (InvalidRequirement, metadata.PackageNotFoundError):
        return False

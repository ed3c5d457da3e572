"""One run of `evaluate`: the models that were named, their jobs, and how each ended."""

import dataclasses
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Literal

import msgspec
from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from leaderboard.errors import LeaderboardError
from leaderboard.features.evaluate.candidates import named
from leaderboard.features.evaluate.coordinator import Ended
from leaderboard.features.evaluate.folder import JobFolder
from leaderboard.features.evaluate.plan import Job, Plan, is_installed
from leaderboard.features.evaluate.runner import Runner
from leaderboard.features.evaluate.slurm import jobs_on_slurm
from leaderboard.harness import calls, commands
from leaderboard.readers import Batch, Progress
from leaderboard.records import Run
from leaderboard.scoring import audit, conditions, sampling
from leaderboard.scoring.entries import Entry, fitting_entries, local_entries
from leaderboard.scoring.normalize import Score
from leaderboard.store.snapshot import Snapshot
from leaderboard.suites import Suite
from leaderboard.text import count, listing, points

_SECONDS_SHOWN = 3


class JobReport(msgspec.Struct, frozen=True):
    model: str
    benchmark: str
    gpus: int
    command: str
    state: Literal["planned", "finished", "failed"]
    reason: str | None
    log: str | None
    precision: str | None
    member: str | None
    """The job's seed or prompt format, or None for the standard run."""
    samples: Mapping[str, list[int]] | UnsetType = UNSET
    """For a sampled run, the indexes of the questions to ask, by task."""


class Evaluation:
    def __init__(self, snapshot: Snapshot, suite: Suite, runner: Runner, progress: Progress) -> None:
        """`runner.say` prints messages that stay on the screen, and `progress` shows temporary status lines."""
        self._snapshot, self._runner, self._say, self._progress = snapshot, runner, runner.say, progress
        self.suite = suite
        self.plans: list[Plan] = []
        self.jobs: list[Job] = []
        self.problems: list[str] = []
        """One message for each model that could not be planned."""
        self._ended: dict[str, Ended] = {}

    @property
    def failed(self) -> list[Ended]:
        return [ended for ended in self._ended.values() if ended.failure]

    def entries_in(self, snapshot: Snapshot) -> list[Entry]:
        """Return the stored entries on the suite. Tasks that were only named have no board, so they are scored here."""
        if not self.suite.is_drafted:
            return snapshot.entries(self.suite.key)
        tasks = [benchmark.harness_tasks or "" for benchmark in self.suite.benchmarks.values()]
        return fitting_entries(self.suite, snapshot.runs_with(tasks))

    def plan(self, models: Sequence[str], *, again: bool = False, precisions: Sequence[str] = ()) -> None:
        """Plan the jobs for these models, once at each of `precisions`. With `again`, existing scores are rerun."""
        suite = self.suite
        standings = self._snapshot.standings(suite.key or self._snapshot.suites.default)
        if models and not any(benchmark.harness_tasks for benchmark in suite.benchmarks.values()):
            raise LeaderboardError(f"{suite.name} has no lm-eval tasks to run. Choose another with --suite.")
        planner = self._runner.planner(
            suite, [] if again else self.entries_in(self._snapshot), self._snapshot.answer_sets
        )
        plans: dict[str, Plan] = {}
        for number, given in enumerate(models, 1):
            self._progress(f"Planning model {number:,} of {len(models):,}")
            try:
                for precision in precisions or (None,):
                    loading = dataclasses.replace(self._runner.loading, precision=precision)
                    candidates = named(given, loading, self._runner.hub, standings)
                    plans |= {candidate.model.id: planner.plan(candidate) for candidate in candidates}
            except LeaderboardError as error:
                self.problems.append(str(error))
                self._say(str(error))
        self.plans = list(plans.values())
        self.jobs = []
        for plan in self.plans:
            self.jobs += plan.jobs
        for message in (*self._notes_on_benchmarks(), *self._notes_on_settings(), *self._notes_on_models()):
            self._say(message)

    def run(self, store: Callable[[Batch], object]) -> None:
        """Run the planned jobs, and pass their results to `store` as they finish."""
        engine, coordinator = self._runner.engine, self._runner.coordinator
        if not engine.outlives_command and jobs_on_slurm(engine.root) & {job.key for job in self.jobs}:
            raise LeaderboardError("Slurm has these jobs. Add --on slurm to follow them, or --on slurm --cancel.")
        if (
            any(calls.needs_bnb_plugin(job.call) for job in self.jobs)
            and is_installed("vllm>=0.28")
            and not is_installed(calls.BNB_PLUGIN)
        ):
            raise LeaderboardError(f"vLLM loads 4 bits only through a plugin. Run: pip install {calls.BNB_PLUGIN}")
        self._say(f"{count(len(self.jobs), 'job')} to run. Logs and lm-eval's files go to {engine.root}")
        for job, error in self._runner.download(coordinator.to_submit(self.jobs)):
            self._note(Ended(job, JobFolder(engine.root / job.key), str(error)))
        coordinator.add(job for job in self.jobs if job.key not in self._ended)
        shown, shown_at = "", time.monotonic()
        try:
            while True:
                self._take(coordinator.step(), store)
                if not coordinator:
                    return
                now = f"{len(self._ended):,} of {len(self.jobs):,} done, {coordinator.summary()}"
                if now != shown and time.monotonic() - shown_at > _SECONDS_SHOWN:
                    self._progress(now)
                    shown, shown_at = now, time.monotonic()
                time.sleep(engine.poll_seconds)
        except KeyboardInterrupt:
            coordinator.interrupt()
            going = "The jobs go on; --cancel ends them. " if engine.outlives_command else ""
            self._say(f"Stopped. {going}The same command takes up where this one left off.")
            raise

    def job_reports(self) -> list[JobReport]:
        reports = []
        for job in self.jobs:
            model = job.candidate.model
            ended = self._ended.get(job.key)
            call = replace(job.call, arguments=commands.pinned(job.call.arguments, model))
            reports.append(
                JobReport(
                    model.name,
                    job.benchmark.key,
                    job.gpus,
                    commands.line(call, model),
                    _state(ended),
                    ended.failure if ended else None,
                    str(ended.log) if ended and ended.log else None,
                    model.precision,
                    job.member or None,
                    job.call.samples or UNSET,
                )
            )
        return reports

    def as_planned(self, entry: Entry) -> list[Run]:
        """Return the entry's runs that match the requested set-up. Tell the user if the board counts another run."""
        runs = next(plan for plan in self.plans if plan.entry_id == entry.id).runs_as_planned(self.suite, entry)
        if len(runs) < len(entry.runs) + len(entry.extras):
            for planned in local_entries(self.suite, runs):
                self._say_where_scores_differ(planned, entry)
        return runs

    def _say_where_scores_differ(self, planned: Entry, on_board: Entry) -> None:
        for key, score in planned.scores.items():
            if key in on_board.scores and score != on_board.scores[key]:
                self._say(
                    f"{on_board.label}, {self.suite.label(key)} scores {_shown(score)} as it was run here. The board "
                    f"keeps {_shown(on_board.scores[key])}, from a run that is closer to the suite's conditions."
                )

    def _take(self, ended: list[Ended], store: Callable[[Batch], object]) -> None:
        for end in self._runner.collect(ended, self._snapshot.suites, self.suite, store):
            if not end.failure:
                end.folder.read.touch()
            self._note(end)

    def _note(self, ended: Ended) -> None:
        self._ended[ended.job.key] = ended
        log = f"\n  Its log is {ended.log}" if ended.log else ""
        outcome = f"failed. {ended.failure}{log}" if ended.failure else "finished."
        if not ended.failure and (cut := ended.folder.prompts_cut):
            outcome += f" {audit.prompts_cut(ended.job.benchmark, cut).message}"
        model = ended.job.candidate.model
        has_twin = sum(plan.candidate.model.name == model.name for plan in self.plans) > 1
        label = ended.job.label
        if has_twin:
            label = label.replace(model.name, f"{model.name} at {model.precision}", 1)
        self._say(f"[{len(self._ended)}/{len(self.jobs)}] {label}: {outcome}")

    def _notes_on_benchmarks(self) -> Iterator[str]:
        """Yield what is left out, and which token budgets are lowered."""
        by_reason: dict[str, dict[str, None]] = defaultdict(dict)
        for plan in self.plans:
            for key, reason in plan.left_out.items():
                by_reason[reason][self.suite.label(key)] = None
        for reason, labels in by_reason.items():
            yield f"These are left out, since they need {reason}: {listing(labels)}. The About tab has the commands."
        lowered = []
        for job in self.jobs:
            budget = conditions.budget(job.call.generation)
            if not conditions.budget(job.set_up.asked) and budget != job.benchmark.max_gen_toks:
                lowered.append(f"{job.benchmark.label} to {budget:,}")
        if lowered:
            budgets = listing(dict.fromkeys(lowered))
            yield f"To leave room for the prompt in a model's context, token budgets are lowered: {budgets}."

    def _notes_on_settings(self) -> Iterator[str]:
        """Yield where `--repeats` and `--questions` have no effect."""
        unvaried: dict[str, None] = {}
        for plan in self.plans:
            unvaried |= dict.fromkeys(plan.unvaried)
        if unvaried:
            labels = self.suite.labels([*unvaried])
            message = f"Another seed would change nothing in {labels}, since nothing there is random."
            if any(self.suite.benchmarks[key].generative for key in unvaried):
                message += " To sample replies, add --gen-kwargs do_sample=True,temperature=0.7."
            yield message
        if self._runner.settings.questions:
            uncounted = dict.fromkeys(job.benchmark.label for job in self.jobs if not sampling.can_draw(job.benchmark))
            if uncounted:
                labels = listing(uncounted)
                yield f"The suite does not say how many `questions` there are in {labels}, so all are asked."

    def _notes_on_models(self) -> Iterator[str]:
        unseen = [plan.candidate.model.name for plan in self.plans if plan.candidate.is_unseen]
        if unseen:
            yield f"Offline and not in the cache, so of unknown commit, precision and size: {listing(unseen)}."
        skipped = sum(len(plan.on_board) for plan in self.plans)
        if skipped:
            yield f"The board already has {count(skipped, 'score')}; --again would run those too."


def _state(ended: Ended | None) -> Literal["planned", "finished", "failed"]:
    if not ended:
        return "planned"
    return "failed" if ended.failure else "finished"


def _shown(score: Score) -> str:
    return points(score.raw if score.normalized is None else score.normalized)

"""What a reader returns and the store keeps.

These types are the stored format. A new field needs a default; any other change needs a new
`store.journal.FORMAT` and a migration. That includes reordering fields, since a run's id is a digest of its JSON.
"""

import math
import re
from typing import Literal, NamedTuple

import msgspec
from msgspec.structs import replace

from leaderboard.text import clean, digest

Membership = Literal["published", "local"]
Level = Literal["blocking", "warning", "note"]
Scale = Literal["raw", "normalized"]
Evidence = Literal["run", "published", "independent", "verified", "self-reported", "pull-request"]


class EvidenceWords(NamedTuple):
    label: str
    meaning: str
    predicate: str
    """Completes "All scores are …"."""


EVIDENCE: dict[Evidence, EvidenceWords] = {
    "run": EvidenceWords("Run", "read from an evaluation tool's own output", "from evaluation runs"),
    "published": EvidenceWords("Published", "from a board's own table", "as published"),
    "independent": EvidenceWords(
        "Independent", "measured by someone other than the model's maker", "independently measured"
    ),
    "verified": EvidenceWords("Verified", "marked as verified by the Hub", "verified by the Hub"),
    "self-reported": EvidenceWords(
        "Self-reported", "stated in a card, a paper or a typed table, and not checked", "self-reported"
    ),
    "pull-request": EvidenceWords(
        "Open pull request", "proposed on the Hub, where anyone can open one", "from open pull requests"
    ),
}
"""The kinds of evidence, from strongest to weakest."""

HUB_ID = re.compile(r"(?:[A-Za-z0-9][\w.-]{0,95}/)?\w[\w.-]{0,95}", re.ASCII)
HUB_ADDRESS = re.compile(r"(?:https?://)?(?:www\.)?(?:huggingface|hf)\.co/([^/?#]+(?:/[^/?#]+)?).*", re.IGNORECASE)
LINK = re.compile(r"https?://[!#-;=?-~]{1,500}")
STEP = re.compile(
    r"(?<![a-z0-9])((?:global[-_]?)?step|ckpt[-_]step|checkpoint|ckpt|iter)[-_=]?(\d{1,12})(?![a-z0-9]|\.\d)",
    re.IGNORECASE | re.ASCII,
)
"""Matches the training step in a checkpoint's name, such as `step2000` or `checkpoint-500`."""
MODEL_TYPES = {
    "pretrained": "Pretrained",
    "continued": "Continued pretraining",
    "fine-tuned": "Fine-tuned",
    "chat": "Chat",
    "merge": "Merge",
    "multimodal": "Multimodal",
    "other": "Other",
}


DESCRIBABLE = {
    "base": "base_model",
    **{key: key for key in ("type", "params", "license", "quantization", "series", "step", "note")},
    **{key: key for key in ("team", "link", "paper")},
}
"""The field of `Model` that each key of `describe` sets."""
THINKING = "thinking"
"""The variant of a model that was told to think before it answers."""
EFFORT = "effort "
"""The prefix of the reasoning effort in a variant, as in `thinking, effort high`."""
MEMBER_KEY, SAMPLE_KEY = "leaderboard_member", "leaderboard_sample"
"""Keys in lm-eval's `--metadata`. The first marks an extra member of a set, the second a run on a random sample."""
RERUN_KEY = "leaderboard"
"""The key in lm-eval's `--metadata` that holds a `Rerun`."""

FIXED_ID = "id:"
_FIXED_ID = re.compile(FIXED_ID + "[0-9a-f]{12}")
UNKNOWN_CODE = "?"
"""Stands in `Task.config` for a function whose source lm-eval did not record."""


class Tool(NamedTuple):
    """An evaluation tool other than lm-eval."""

    label: str
    without_limit: str
    """The sentence that says how to rerun on every question."""


TOOLS = {
    "inspect": Tool("Inspect", "Rerun `inspect eval` without --limit."),
    "helm": Tool("HELM", "Rerun `helm-run` with --max-eval-instances above the number of questions."),
    "opencompass": Tool("OpenCompass", "Rerun OpenCompass without `test_range` in the dataset's `reader_cfg`."),
    "evalscope": Tool("evalscope", "Rerun `evalscope eval` without --limit."),
    "evalchemy": Tool("Evalchemy", "Rerun Evalchemy without --debug."),
    "nemo": Tool("NeMo Evaluator", "Rerun NeMo Evaluator without `limit_samples`."),
}
"""The other evaluation tools, keyed by the name of their reader."""


def qualified(tool: str | None, task: str) -> str:
    """Return `tool:task`, because tasks with the same name in two tools are different tests."""
    return f"{tool}:{task}" if tool else task


class Record(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """The base of the stored types: immutable, and written without default values. A missing value is None, never 0.

    Records form no reference cycles, so the garbage collector need not track the millions in a long table.
    """


class Provenance(Record, frozen=True):
    """Where a figure comes from."""

    status: Evidence
    url: str = ""
    date: str = ""
    """When the figure was collected, or first seen on the Hub."""
    notes: str = ""


RUN, PUBLISHED, SELF_REPORTED = Provenance("run"), Provenance("published"), Provenance("self-reported")


class Credit(msgspec.Struct, frozen=True):
    """One of the sources that a board is put together from."""

    figures: str
    name: str
    url: str
    date: str = ""
    unjoined: tuple[str, ...] = ()
    """The ids of the board's models for which this source has no data."""


class Finding(msgspec.Struct, frozen=True):
    code: str
    level: Level
    benchmark: str | None
    message: str
    """What was seen, what it does to the score, and the fix."""


class Identity(Record, frozen=True):
    """The fields that distinguish one entry from another."""

    name: str
    revision: str | None = None
    precision: str | None = None
    chat_template: bool | None = None
    quantization: str | None = None
    """The sorted quantization arguments, such as `bnb_4bit_quant_type=nf4,load_in_4bit=True`."""
    checkpoint: str | None = None
    """A digest of what the name leaves out: a local path, or the base under an adapter."""
    renamed_from: str | None = None
    variant: str | None = None
    """A mode, such as BFCL's `FC` or `Prompt`, or a label that separates runs of one name whose scores differ."""
    anonymous: bool = False
    """The file named no model, so `name` comes from the file's own name."""

    @property
    def id(self) -> str:
        """The id of the local entry that runs of this model merge into."""
        if self.checkpoint and self.is_masked:
            return self.checkpoint.removeprefix(FIXED_ID)
        key = (self.name.casefold(), self.revision, self.precision, self.chat_template)
        more = (self.quantization, self.checkpoint, self.renamed_from, self.variant)
        return digest(msgspec.json.encode(key + more), 12)

    @property
    def is_masked(self) -> bool:
        """Whether the name that it ran under was dropped. `checkpoint` then holds the id that it had with that name."""
        return bool(self.checkpoint and _FIXED_ID.fullmatch(self.checkpoint))

    @property
    def names(self) -> tuple[str, ...]:
        """The names under which a board may know this model."""
        return (self.name, self.renamed_from) if self.renamed_from else (self.name,)

    @property
    def thinks(self) -> bool:
        return (self.variant or "").partition(", ")[0] == THINKING


class Model(Identity, frozen=True):
    """An identity plus descriptive fields. Changing a descriptive field does not create a new entry."""

    type: str | None = None
    """A key of MODEL_TYPES."""
    weight_type: str | None = None
    architecture: str | None = None
    base_model: str | None = None
    params: float | None = None
    """In billions."""
    license: str | None = None
    likes: int | None = None
    co2: float | None = None
    """Kilograms emitted by the evaluation."""
    moe: bool | None = None
    merged: bool | None = None
    flagged: bool | None = None
    official: bool | None = None
    available: bool | None = None
    uploaded: str | None = None
    submitted: str | None = None
    generation: int | None = None
    series: str | None = None
    """The training run that this is a checkpoint of."""
    step: int | None = None
    note: str | None = None
    reasoning: bool | None = None
    """Whether the model reasons at length before it answers."""
    training_folder: str | None = None
    """A digest of the local folders that `name` omits, to distinguish two series with the same name.

    It is empty if the series was given explicitly.
    """
    source_id: str | None = None
    """The model's id in the source of its scores, such as `kimi-k3_max`."""
    effort: str | None = None
    """The reasoning effort: a level such as `high`, or a token budget such as `32K`."""
    organisation: str | None = None
    released: str | None = None
    open_weights: bool | None = None
    price_input: float | None = None
    price_output: float | None = None
    """Both prices are the model maker's own, in dollars per million tokens."""
    context: int | None = None
    """The context length, in tokens."""
    eci: float | None = None
    """Epoch AI's Capabilities Index."""
    arena: float | None = None
    team: str | None = None
    link: str | None = None
    paper: str | None = None
    """`link` and `paper` are URLs."""

    @property
    def hub_id(self) -> str | None:
        local = self.anonymous or (self.checkpoint and not self.base_model)
        name = self.renamed_from or self.name
        return name if not local and HUB_ID.fullmatch(name) and ("/" in name or name == "gpt2") else None

    def at_step(self, series: str | None, step: int | None) -> "Model":
        """Return the model at this series and step. Both go into `checkpoint`, so each step gets its own entry id."""
        if series is None and step is None:
            return self
        checkpoint, folder = digest(repr((self.checkpoint, series, step)), 8), "" if series else self.training_folder
        return replace(self, series=series, step=step, checkpoint=checkpoint, training_folder=folder)

    def labelled(self, label: str) -> "Model":
        """Return the model with `label` in its variant, which makes it a separate entry. "" removes the label."""
        own = [part for part in (self.variant or "").split(", ") if part == THINKING or part.startswith(EFFORT)]
        return replace(self, variant=", ".join(filter(None, [*own, label])) or None)

    def renamed(self, name: str) -> "Model":
        name = clean(name)
        origin = None if self.anonymous else self.renamed_from or self.name
        return replace(self, name=name, anonymous=False, renamed_from=None if origin == name else origin)


IDENTITY = Identity.__struct_fields__
DESCRIPTION = tuple(field for field in Model.__struct_fields__ if field not in IDENTITY)
WHERE_KNOWN = (
    *("source_id", "effort", "organisation", "released", "open_weights"),
    *("price_input", "price_output", "context", "eci", "arena"),
    *("team", "link", "paper"),
)
"""The fields that few boards have. An export leaves out those that its board lacks."""


class Rerun(Record, frozen=True):
    """Metadata in a rerun command from the audit, so that the new results join the entry that was audited."""

    of: Model
    weights: str | None = None
    """The weights that the command loads. None if the command has a placeholder for the user to fill in."""


class Task(Record, frozen=True):
    """What a harness measured on one task."""

    name: str
    metrics: dict[str, float | None]
    """Values keyed by `metric,filter`, including standard errors. None stands for NaN."""
    shots: int | None = None
    original: int | None = None
    """How many questions the task has."""
    effective: int | None = None
    """How many questions were asked."""
    limited: bool = False
    printed: bool = False
    """Whether the values come from a printed table, which rounds them and gives no question counts."""
    group: str | None = None
    """The group that the task ran in. In a printed table, `name` may be a short alias within this group."""
    total: bool = False
    """This row is the harness's own total over other tasks."""
    choices: int | None = None
    scorer: tuple[str, ...] | None = None
    """The names of the functions that its `process_results` calls."""
    prompt: str | None = None
    """A digest of its prompt format."""
    tool: str | None = None
    """The name of the tool's reader. None for lm-eval, and for tasks that are scored like lm-eval's."""
    version: str | None = None
    dataset: str | None = None
    generation: dict[str, str] = {}
    """How replies were generated: sampling and the token budget."""
    folder: str | None = None
    """The folder of the task file. None for lm-eval's built-in tasks."""
    split: str | None = None
    """The split of the dataset that its questions came from."""
    failed: int | None = None
    unscored: int | None = None
    """`failed` counts the questions that crashed, and `unscored` those that got no mark. The score omits both."""
    sampled: bool = False
    """The questions that were asked are a random sample, and not the first ones."""
    listed_in: str | None = None
    """The lm-eval group that lists it."""
    alias: str | None = None
    """The name under which lm-eval prints it, if that differs from `name`."""
    output_type: str | None = None
    """How lm-eval asks the model, such as `multiple_choice` or `generate_until`."""
    option_count: int | None = None
    """The number of options, from a template or the sample log. `choices` counts options that are fixed labels."""
    limit: int | None = None
    """lm-eval's `--limit`, if it was a number of questions."""
    context: int | None = None
    """The number of tokens in each window of a perplexity."""
    lower_is_better: tuple[str, ...] = ()
    """The metrics for which the file says so."""
    config: dict[str, str] | None = None
    """A digest of each other setting that can change the score, by its name in lm-eval. None if there is no config."""

    def stderr(self, key: str) -> float | None:
        """Of the value under this `metric,filter`."""
        return self.metrics.get(key.replace(",", "_stderr,", 1))


_LATER_TASK_FIELDS = (
    *("version", "dataset", "generation", "folder", "split", "listed_in", "alias", "output_type"),
    *("option_count", "limit", "context", "lower_is_better", "config"),
)
_WITHOUT_LATER_FIELDS = {field: getattr(Task("", {}), field) for field in _LATER_TASK_FIELDS}
"""The first release did not read these fields. A run's id leaves them out, so that a file keeps its id."""


class ReportedScore(Record, frozen=True):
    """The score on a whole benchmark, as a table or another tool reports it."""

    raw: float | None = None
    normalized: float | None = None
    stderr: float | None = None
    low: float | None = None
    high: float | None = None
    """`low` and `high` are the tool's own 95% interval. Like `stderr`, they are in the unit of `raw`."""
    shots: int | None = None
    """The number of few-shot examples, if the table states it."""
    provenance: Provenance = SELF_REPORTED


class Run(Record, frozen=True):
    """One results file, or one row of a table."""

    model: Model
    tasks: tuple[Task, ...] = ()
    figures: dict[str, ReportedScore] = {}
    """Scores keyed by the slug of the benchmark's name."""
    average: float | None = None
    """The average that a published table gives."""
    date: str | None = None
    backend: str | None = None
    arguments: dict[str, str] = {}
    """The model arguments that are known to hold no secret."""
    settings: dict[str, str] = {}
    """Seeds, sampling and whatever else can differ between repeats."""
    provisional: bool = False
    """The table marks these figures as those of a shortened run."""
    notes: tuple[Finding, ...] = ()
    file: str = ""
    job: dict[str, str] = {}
    """For a run that `evaluate` made: digests of its model arguments, generation settings and task files."""
    member: str = ""
    """The run's seed or prompt format, if the run is a member of a set."""
    extra: bool = False
    """Whether the run is an extra member of a set, which does not count on the board."""
    origin: str = ""
    """The run's `original_id`, if masking or a date has made that impossible to work out."""

    @property
    def original_id(self) -> str:
        """The id that the run had before it got another name or a label. Call this on a run as it is stored."""
        model = self.model.labelled("") if self.tasks else self.model
        return self.origin or replace(self, model=replace(model, name=model.names[-1], renamed_from=None)).id

    @property
    def id(self) -> str:
        """A digest of the content. It stays the same if the file is renamed, or was read by an older release."""
        tasks = tuple(replace(task, **_WITHOUT_LATER_FIELDS) for task in self.tasks)
        figures = {name: replace(figure, provenance=SELF_REPORTED) for name, figure in self.figures.items()}
        content = replace(
            self,
            model=replace(self.model, training_folder=None),
            tasks=tasks,
            figures=figures,
            file="",
        )
        return digest(msgspec.json.encode(content, order="deterministic"))


class Runs(Record, frozen=True, tag="runs"):
    runs: tuple[Run, ...]


class CitedScore(Record, frozen=True):
    """A model's figure for one benchmark, as its source gives it."""

    model: Model
    benchmark: str
    value: float
    """A fraction or a percentage: the Hub does not say which."""
    provenance: Provenance
    file: str = ""
    """The file in the model's repository that holds the score."""
    lower_is_better: bool | None = None
    is_raw: bool = False
    """The value is known to be in the benchmark's own unit."""
    stderr: float | None = None


class PublishedRows(Record, frozen=True, tag="table"):
    """A snapshot of a source: either whole rows in `runs`, or single scores in `cited`.

    If `cited` has scores, `runs` only describes their models.
    """

    suite: str
    """The key of the suite that the rows belong to, or of a catalogue, which any suite may use."""
    runs: tuple[Run, ...]
    cited: tuple[CitedScore, ...] = ()


PRICES, SIZES, ARENA = CATALOGUES = ("catalogue/prices", "catalogue/sizes", "catalogue/arena")
"""The keys of the tables that describe models and have no scores. No suite can have such a key."""


class Ratings(Record, frozen=True, tag="ratings"):
    """Human preference ratings. They are shown in correlations, and are never part of an average."""

    ratings: tuple[tuple[str, float], ...]
    """Each model's Hub id, or its name where it has none, with its rating."""


class Questions(Record, frozen=True, tag="questions"):
    """The ids and hashes of the questions that were asked in a task. Their text is never stored."""

    task: str
    ids: tuple[int, ...]
    hashes: tuple[str, ...] | None = None


class Amounts(Record, frozen=True):
    """Per-question values of a metric that is not right/wrong. The metric is sum(values) / sum(weights)."""

    values: tuple[float, ...]
    weights: tuple[float, ...] | None = None
    """Each question's weight, such as its number of words. None gives every question a weight of 1."""
    is_log: bool = False
    """Whether the metric is the exponential of that ratio, as perplexity is."""

    @property
    def mean(self) -> float:
        return math.fsum(self.values) / (math.fsum(self.weights) if self.weights else len(self.values))

    @property
    def metric(self) -> float:
        return math.exp(min(self.mean, 700)) if self.is_log else self.mean


class Unanswered(Record, frozen=True):
    """How many wrong replies held no answer at all. Each is counted under the first reason that fits."""

    cut_off: int = 0
    empty: int = 0
    unextracted: int = 0

    @property
    def total(self) -> int:
        return self.cut_off + self.empty + self.unextracted


class Attempt(Record, frozen=True):
    """One model's answers to a set of Questions."""

    model: str
    stamp: str
    """The run's timestamp, in the format of lm-eval's file names."""
    marks: str
    """One character per question: `1` right, `0` wrong, `.` unknown."""
    entry: str | None = None
    amounts: Amounts | None = None
    """Numeric values for each question, used in place of right/wrong marks."""
    unanswered: Unanswered | None = None


class StoredAnswers(Record, frozen=True):
    questions: str
    """The id of the payload that holds the Questions. Models that were asked the same questions share it."""
    attempts: tuple[Attempt, ...]

    @property
    def id(self) -> str:
        return digest(msgspec.json.encode(self))


class AnswersPayload(Record, frozen=True, tag="answers"):
    answer_sets: tuple[StoredAnswers, ...] = msgspec.field(name="sheets")


class Answers(Record, frozen=True):
    """Questions together with the attempts at them."""

    questions: Questions
    attempts: tuple[Attempt, ...]


Payload = Runs | PublishedRows | Ratings | Questions | AnswersPayload

"""A model: what tells its entry from others, and what describes it. To add a column, add a field at the end of `Model`.

These types are part of the stored format, so records.py's rules for changing them apply.
"""

import re
from typing import Annotated, get_args

import msgspec
from msgspec.structs import replace

from leaderboard.columns import Limit, ModelColumn
from leaderboard.named_sizes import size_in_name
from leaderboard.text import clean, digest

HUB_ID = re.compile(r"(?:[A-Za-z0-9][\w.-]{0,95}/)?\w[\w.-]{0,95}", re.ASCII)
MODEL_TYPES = {
    "pretrained": "Pretrained",
    "continued": "Continued pretraining",
    "fine-tuned": "Fine-tuned",
    "chat": "Chat",
    "merge": "Merge",
    "multimodal": "Multimodal",
    "other": "Other",
}
THINKING = "thinking"
"""The variant of a model that was told to think before it answers."""
EFFORT = "effort "
"""The prefix of the reasoning effort in a variant, as in `thinking, effort high`."""
FIXED_ID = "id:"
_FIXED_ID = re.compile(FIXED_ID + "[0-9a-f]{12}")


class Record(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """The base of the stored types: immutable, and written without default values. A missing value is None, never 0.

    Records form no reference cycles, so the garbage collector need not track the millions in a long table.
    """


class Identity(Record, frozen=True):
    """The fields that distinguish one entry from another."""

    name: str
    revision: Annotated[str | None, ModelColumn("Revision", headers=("model_sha", "revision"))] = None
    precision: Annotated[
        str | None,
        ModelColumn(
            "Precision",
            place=11,
            heading="Precision",
            is_filter=True,
            search="precision",
            headers=("model_precision", "precision"),
        ),
    ] = None
    chat_template: Annotated[
        bool | None, ModelColumn("Chat template", is_filter=True, headers=("model_has_chat_template", "chat_template"))
    ] = None
    quantization: Annotated[
        str | None, ModelColumn("Quantization", headers=("quantization",), describe="quantization")
    ] = None
    """The sorted quantization arguments, such as `bnb_4bit_quant_type=nf4,load_in_4bit=True`."""
    checkpoint: Annotated[str | None, ModelColumn(headers=("checkpoint",))] = None
    """A digest of what the name leaves out: a local path, or the base under an adapter."""
    renamed_from: Annotated[str | None, ModelColumn("Ran as", headers=("renamed_from",))] = None
    variant: Annotated[str | None, ModelColumn(headers=("variant",))] = None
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

    type: Annotated[
        str | None,
        ModelColumn(
            "Type",
            place=10,
            heading="Type",
            width=160,
            is_filter=True,
            search="type",
            headers=("model_type", "type"),
            describe="type",
        ),
    ] = None
    """A key of MODEL_TYPES."""
    weight_type: Annotated[
        str | None, ModelColumn("Weight type", is_filter=True, headers=("model_weight_type", "weight_type"))
    ] = None
    architecture: Annotated[
        str | None,
        ModelColumn(
            "Architecture",
            place=12,
            heading="Architecture",
            width=190,
            search="architecture",
            headers=("model_architecture", "architecture"),
        ),
    ] = None
    base_model: Annotated[
        str | None,
        ModelColumn(
            "Base model",
            place=15,
            heading="Base model",
            width=340,
            search="base",
            headers=("metadata_base_model", "base_model"),
            describe="base",
        ),
    ] = None
    params: Annotated[
        float | None,
        ModelColumn(
            "Parameters (B)",
            place=5,
            heading="Size (B)",
            shown="always",
            hint="Billions of parameters",
            descending=True,
            search="params",
            headers=("metadata_params_billions", "params_b", "params"),
            describe="params",
        ),
    ] = None
    """In billions."""
    license: Annotated[
        str | None,
        ModelColumn(
            "Licence",
            place=13,
            heading="Licence",
            width=150,
            is_filter=True,
            search="license",
            headers=("metadata_hub_license", "hub_license", "license", "licence"),
            describe="license",
        ),
    ] = None
    likes: Annotated[
        int | None,
        ModelColumn(
            "Likes",
            heading="Likes",
            hint="On the Hub, as published",
            descending=True,
            search="likes",
            headers=("metadata_hub_hearts", "hub_hearts", "hub", "likes"),
        ),
    ] = None
    co2: Annotated[
        float | None,
        ModelColumn(
            "CO₂ (kg), as published",
            heading="CO₂ (kg)",
            hint="Of the evaluation, as published; most values doubled in February 2025",
            search="co2",
            headers=("metadata_co2_cost", "co2_cost_kg", "co2"),
        ),
    ] = None
    """Kilograms emitted by the evaluation."""
    moe: Annotated[
        bool | None, ModelColumn("Mixture of experts", is_filter=True, headers=("features_is_moe", "moe"))
    ] = None
    merged: Annotated[
        bool | None,
        ModelColumn("Tagged as a merge", is_filter=True, headers=("features_is_merged", "merged", "not_merged")),
    ] = None
    flagged: Annotated[
        bool | None, ModelColumn("Flagged", is_filter=True, headers=("features_is_flagged", "flagged"))
    ] = None
    official: Annotated[
        bool | None,
        ModelColumn(
            "Maintainer's choice",
            is_filter=True,
            headers=(
                "features_is_official_provider",
                "official_providers",
                "official_provider",
                "official",
                "maintainers_highlight",
                "maintainer_s_highlight",
                "maintainers_choice",
            ),
        ),
    ] = None
    # The original's API misnames this one: TRUE means that the model is available.
    available: Annotated[
        bool | None,
        ModelColumn(
            "Available on the Hub",
            is_filter=True,
            headers=("features_is_not_available_on_hub", "available_on_the_hub", "available"),
        ),
    ] = None
    uploaded: Annotated[
        str | None,
        ModelColumn(
            "Uploaded",
            heading="Uploaded",
            descending=True,
            is_date=True,
            headers=("metadata_upload_date", "upload_to_hub_date", "uploaded"),
        ),
    ] = None
    submitted: Annotated[
        str | None,
        ModelColumn(
            "Submitted",
            heading="Submitted",
            descending=True,
            is_date=True,
            headers=("metadata_submission_date", "submission_date", "submitted", "date"),
        ),
    ] = None
    generation: Annotated[int | None, ModelColumn("Generation", headers=("metadata_generation", "generation"))] = None
    series: Annotated[
        str | None,
        ModelColumn(
            "Series",
            heading="Series",
            hint="The training run that a checkpoint is of",
            width=240,
            is_filter=True,
            search="series",
            headers=("series",),
            describe="series",
        ),
    ] = None
    """The training run that this is a checkpoint of."""
    step: Annotated[
        int | None,
        ModelColumn(
            "Step",
            heading="Step",
            hint="Of training",
            width=92,
            search="step",
            headers=("step", "global_step", "train_global_step", "trainer_global_step", "training_step"),
            describe="step",
        ),
    ] = None
    note: Annotated[str | None, ModelColumn("Note", headers=("note",), describe="note")] = None
    reasoning: Annotated[bool | None, ModelColumn("Reasons first")] = None
    """Whether the model reasons at length before it answers."""
    training_folder: str | None = None
    """A digest of the local folders that `name` omits, to distinguish two series with the same name.

    It is empty if the series was given explicitly.
    """
    source_id: Annotated[str | None, ModelColumn("Id at the source", is_rare=True)] = None
    """The model's id in the source of its scores, such as `kimi-k3_max`."""
    effort: Annotated[str | None, ModelColumn("Reasoning effort", search="effort", is_rare=True)] = None
    """The reasoning effort: a level such as `high`, or a token budget such as `32K`."""
    organisation: Annotated[
        str | None,
        ModelColumn(
            "Organisation",
            place=14,
            heading="Organisation",
            width=160,
            is_filter=True,
            search="organisation",
            is_rare=True,
        ),
    ] = None
    released: Annotated[
        str | None,
        ModelColumn(
            "Released",
            place=8,
            heading="Released",
            shown="always",
            width=104,
            descending=True,
            limit=Limit("released_from", "Released since", ">=", "2026-01"),
            search="released",
            is_date=True,
            is_rare=True,
        ),
    ] = None
    open_weights: Annotated[
        bool | None,
        ModelColumn(
            "Open weights",
            place=2,
            heading="Open",
            shown="beside the average",
            hint="Whether its weights can be downloaded",
            descending=True,
            is_filter=True,
            search="weights",
            is_rare=True,
        ),
    ] = None
    price_input: Annotated[
        float | None,
        ModelColumn(
            "Input price ($ a million tokens)",
            place=1,
            heading="Input $",
            shown="beside the average",
            hint="The maker's price for a million input tokens",
            note="per million",
            limit=Limit("max_price", "Input price up to ($ per million tokens)", "<=", "1"),
            search="price_input",
            is_rare=True,
        ),
    ] = None
    price_output: Annotated[
        float | None,
        ModelColumn(
            "Output price ($ a million tokens)",
            place=6,
            heading="Output $",
            shown="always",
            hint="The maker's price for a million output tokens",
            note="per million",
            search="price_output",
            is_rare=True,
        ),
    ] = None
    """Both prices are the model maker's own, in dollars per million tokens."""
    context: Annotated[
        int | None,
        ModelColumn(
            "Context (tokens)",
            place=7,
            heading="Context",
            shown="always",
            hint="In tokens",
            width=96,
            descending=True,
            limit=Limit("min_context", "Context of at least", ">=", "200k"),
            search="context",
            is_rare=True,
        ),
    ] = None
    """The context length, in tokens."""
    eci: Annotated[
        float | None,
        ModelColumn(
            "Epoch's index",
            place=4,
            heading="Epoch index",
            shown="beside the average",
            hint="Epoch AI's Capabilities Index, one figure for all of a model's efforts",
            note="not averaged",
            descending=True,
            search="eci",
            is_rare=True,
        ),
    ] = None
    """Epoch AI's Capabilities Index."""
    arena: Annotated[
        float | None,
        ModelColumn(
            "Arena rating",
            place=3,
            heading="Arena",
            shown="beside the average",
            hint="Arena's rating by human preference, at the same effort",
            note="not averaged",
            width=92,
            descending=True,
            search="arena",
            decimals=0,
            is_rare=True,
        ),
    ] = None
    team: Annotated[
        str | None,
        ModelColumn(
            "Team",
            place=9,
            heading="Team",
            shown="always",
            width=160,
            search="team",
            headers=("team",),
            describe="team",
            is_rare=True,
        ),
    ] = None
    link: Annotated[str | None, ModelColumn("Link", headers=("link", "model_link"), describe="link", is_rare=True)] = (
        None
    )
    paper: Annotated[
        str | None, ModelColumn("Paper", headers=("paper", "paper_link"), describe="paper", is_rare=True)
    ] = None
    """`link` and `paper` are URLs."""
    size_from: Annotated[str | None, ModelColumn("Size taken from", is_rare=True)] = None
    """Where `params` is from, if not from the source of the scores: `the Hub` or `its name`."""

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

    def sized_by_name(self, *names: str) -> "Model":
        """Return the model with the size that the first of these names states, if any does."""
        for name in names:
            params = size_in_name(name)
            if params:
                return replace(self, params=params, size_from="its name")
        return self


IDENTITY = Identity.__struct_fields__
DESCRIPTION = tuple(field for field in Model.__struct_fields__ if field not in IDENTITY)


def _declared() -> tuple[dict[str, ModelColumn], dict[str, type]]:
    columns, kinds = {}, {}
    for field in msgspec.structs.fields(Model):
        kind = field.type
        if hasattr(kind, "__metadata__"):
            kind, columns[field.name] = get_args(kind)
        kinds[field.name] = (get_args(kind) or [kind])[0]
    return dict(sorted(columns.items(), key=lambda item: item[1].place)), kinds


COLUMNS, KINDS = _declared()
"""The column of each field that has one, in the order of their places; and each field's type, such as `float`."""
DESCRIBABLE = {column.describe: field for field, column in COLUMNS.items() if column.describe}
"""The field that each key of `describe` sets."""
RARE = tuple(field for field, column in COLUMNS.items() if column.is_rare)

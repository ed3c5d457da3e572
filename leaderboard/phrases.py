"""The sentences and small tables that the page, the CLI and Markdown exports have in common."""

import math
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import NamedTuple

from leaderboard.records import MODEL_TYPES, Finding
from leaderboard.report import Place, Placement, Report, RunReport
from leaderboard.scoring.difference import Gap
from leaderboard.scoring.normalize import Average, Score, average
from leaderboard.scoring.repeats import Repeats
from leaderboard.suites import Benchmark, Suite
from leaderboard.text import count, listing, markdown, markdown_table, points

NOISE = "Intervals are 95% and cover the sampling error of a finite set of questions, not differences of set-up."
_PROPERTIES = {
    "type": "Type",
    "params": "Parameters (B)",
    "precision": "Precision",
    "quantization": "Quantization",
    "weight_type": "Weights",
    "architecture": "Architecture",
    "base_model": "Base model",
    "chat_template": "Chat template",
    "license": "Licence",
    "revision": "Revision",
    "renamed_from": "Ran as",
    "moe": "Mixture of experts",
    "merged": "Tagged as a merge",
    "generation": "Generation",
    "official": "Maintainer's choice",
    "flagged": "Flagged",
    "flag_reason": "Flagged for",
    "flag_link": "Evidence",
    "available": "Available on the Hub",
    "likes": "Likes",
    "co2": "CO₂ (kg), as published",
    "uploaded": "Uploaded",
    "submitted": "Submitted",
}


class Cells(NamedTuple):
    """A small table of text. The first column names the rows."""

    header: list[str]
    rows: list[list[str]]


class Cause(NamedTuple):
    code: str
    level: str
    benchmarks: str
    messages: list[str]


def span(low: float | None, high: float | None, signed: bool = False) -> str:
    return "not known" if low is None else f"{points(low, signed)} to {points(high, signed)}"


def raw(benchmark: Benchmark, value: float | None) -> str:
    if value is None:
        return "–"
    return f"{value:.2%}" if benchmark.is_fraction else f"{value:.2f}"


def set_up(run: RunReport) -> str:
    template = {True: "chat template", False: "no chat template", None: None}[run.chat_template]
    return ", ".join(
        filter(None, (run.precision or "precision unknown", run.quantization, template, (run.revision or "")[:7]))
    )


def headline(placement: Placement) -> str:
    """A shortened run gets its range first: a single rank would look surer than it is."""
    rank = f"{placement.rank:,} of {placement.of:,}"
    if not placement.of:
        return "No model on the board to rank against yet"
    if placement.best is None:
        return f"{'Provisional rank' if placement.provisional else 'Rank'} {rank}"
    between = f"{placement.best:,} to {placement.worst:,}"
    if placement.provisional:
        return f"Provisional: rank {between} (about {rank})"
    return f"Rank {rank} (range {between})"


def scope(suite: Suite, placement: Placement) -> str | None:
    if not placement.partial:
        return None
    return (
        f"Partial: placed on {len(placement.benchmarks)} of {len(suite.benchmarks)} benchmarks "
        f"({suite.labels(placement.benchmarks)}), "
        "against the board re-averaged on just those."
    )


def findings(suite: Suite, found: Iterable[Finding]) -> list[Cause]:
    """Findings gathered by their code, in the order given."""
    by_code: dict[str, list[Finding]] = {}
    for finding in found:
        by_code.setdefault(finding.code, []).append(finding)
    return [
        Cause(
            code,
            same[0].level,
            suite.labels(list(dict.fromkeys(f.benchmark for f in same if f.benchmark))),
            list(dict.fromkeys(f.message for f in same)),
        )
        for code, same in by_code.items()
    ]


def rule(benchmark: Benchmark) -> str:
    """How a benchmark is scored, from its definition."""
    b = benchmark
    metric = (
        f"the mean of {listing(b.mean_of)}"
        if b.mean_of
        else b.metric_keys[0][0].removesuffix(",none").replace(",", " with the filter ")
    )
    source = (
        f"{metric}, {'at any number of shots' if b.shots is None else f'{b.shots}-shot'}"
        if b.task
        else "its own tool's figure"
    )
    pooling = "a mean weighted by questions" if b.pool == "questions" else "a plain mean"
    if b.subtasks and b.normalize == "subtasks":
        return (
            f"From {source}. Each of {len(b.subtasks)} subtasks is normalized from its own baseline, "
            f"and those scores get {pooling}."
        )
    pooled = f" {len(b.subtasks)} subtasks get {pooling}." if b.subtasks else ""
    return f"From {source}.{pooled} Score = {formula(b, 'raw', b.floor())}."


def formula(benchmark: Benchmark, value: str, floor: float) -> str:
    if (floor, benchmark.perfect) == (0, 1):
        return f"100 × {value}"
    if benchmark.lower_is_better:
        return f"100 × max(0, {floor:.4g} − {value}) / ({floor:.4g} − {benchmark.min:g})"
    return f"100 × max(0, {value} − {floor:.4g}) / ({benchmark.max:g} − {floor:.4g})"


def arithmetic(benchmark: Benchmark, score: Score) -> tuple[Cells, str]:
    """Each subtask's line, and how they add up."""
    rows = [
        [
            part.name or benchmark.label,
            f"{part.raw:.4f}",
            f"{part.questions:,}" if part.questions else "–",
            f"{part.baseline:.4f}",
            points(part.normalized) + (" (clamped)" if part.clamped else ""),
            f"{part.share:.2%}",
        ]
        for part in score.subtasks
    ]
    if score.raw is None or score.normalized is None or (benchmark.normalize == "subtasks" and not rows):
        total = "its subtasks are not known"
    elif benchmark.normalize == "subtasks":
        clamped = count(sum(part.clamped for part in score.subtasks), "subtask")
        total = f"sum of share × normalized = {score.normalized:.4f}, with {clamped} clamped to 0"
    else:
        pooled = (
            "raw = sum of share × raw; "
            if len(rows) > 1
            else f"raw = mean of {listing(benchmark.mean_of)}; "
            if benchmark.mean_of
            else ""
        )
        total = f"{pooled}{formula(benchmark, f'{score.raw:.6f}', benchmark.floor())} = {score.normalized:.4f}"
    return Cells(["Subtask", "Raw", "Questions", "Baseline", "Normalized", "Share"], rows), total


def average_arithmetic(suite: Suite, found: Mapping[str, Score]) -> str | None:
    mean = average(found, suite.weights).value
    if mean is None:
        return None
    terms = (f"{'' if w == 1 else f'{w:g} × '}{found[key].normalized:.4f}" for key, w in suite.weights.items() if w)
    return f"({' + '.join(terms)}) / {sum(suite.weights.values()):g} = {mean:.4f}"


def scores(suite: Suite, found: Mapping[str, Score], mean: Average, places: Mapping[str, Place]) -> Cells:
    """`places` has the rank on each benchmark and on the `average`, as far as there are any."""
    rows = {key: [benchmark.label, "–", "", ""] for key, benchmark in suite.benchmarks.items()}
    for key, score in found.items():
        interval = (
            ("≈ " if score.approximate else "") + span(score.low, score.high) if score.comparable else "not comparable"
        )
        rows[key][1:] = [
            points(score.normalized),
            interval + (", shortened" if score.limited else ""),
            raw(suite.benchmarks[key], score.raw),
        ]
    if mean.value is not None:
        rough = any(score.approximate for score in found.values())
        rows["average"] = [
            "Average",
            points(mean.value),
            ("≈ " if rough else "") + span(mean.low, mean.high),
            "",
        ]
    ranks = {key: f"{place.rank:,} of {place.of:,}" for key, place in places.items() if place.of}
    header = ["Benchmark", "Score", "95% interval", "Raw", *(["Rank"] if ranks else [])]
    return Cells(header, [[*row, *([ranks.get(key, "")] if ranks else [])] for key, row in rows.items()])


def run_scores(suite: Suite, run: RunReport) -> Cells:
    """A shortened run gets no rank on its benchmarks: they are far too noisy."""
    places: dict[str, Place] = {}
    if run.placement and not run.placement.provisional:
        places = run.placement.by_benchmark | {"average": Place(run.placement.rank, run.placement.of)}
    return scores(suite, run.benchmarks, Average(run.average, run.stderr, run.low, run.high), places)


def standing(placement: Placement) -> str | None:
    if placement.provisional or placement.percentile is None:
        return None
    peers = placement.peers
    among = (
        f"Rank {peers.rank:,} of {peers.of:,} among {peers.group}."
        if peers
        else "Its size and type are not known, so it has no rank among its kind."
    )
    return f"Percentile {math.floor(placement.percentile)}. {among}"


def metadata(values: Mapping[str, object]) -> list[tuple[str, str]]:
    """What is known of a model, with names for people."""
    found = []
    for key, label in _PROPERTIES.items():
        value = values.get(key)
        if isinstance(value, bool):
            value = "yes" if value else "no"
        elif isinstance(value, float):
            value = f"{value:,.2f}"
        if value is not None:
            found.append((label, MODEL_TYPES[str(value)] if key == "type" else str(value)))
    return found


def worker_seen(time: datetime | None) -> str:
    if time is None:
        return "No worker has been seen yet, so requests will wait until one runs `leaderboard queue work`."
    minutes = max(0, int((datetime.now(UTC) - time).total_seconds() // 60))
    ago = (
        count(minutes, "minute")
        if minutes < 120
        else count(minutes // 60, "hour")
        if minutes < 2880
        else count(minutes // 1440, "day")
    )
    return f"A worker was last seen {f'{ago} ago' if minutes else 'just now'} ({time:%Y-%m-%d %H:%M} UTC)."


def gaps(suite: Suite, benchmarks: Mapping[str, Gap], average: Gap | None, letters: str = "AB") -> Cells:
    rows = [
        [
            suite.label(key),
            *(
                points(gap.a),
                points(gap.b),
                points(gap.difference, signed=True),
                span(gap.low, gap.high, signed=True),
            ),
            gap.verdict + (" (paired)" if gap.method == "paired" else ""),
        ]
        for key, gap in {
            **benchmarks,
            **({"average": average} if average and len(benchmarks) > 1 else {}),
        }.items()
    ]
    return Cells(["Benchmark", *letters, "Difference", "95% interval", "Verdict"], rows)


def subtasks(benchmark: Benchmark) -> Cells:
    rows = [
        [name, f"{part.questions:,}" if part.questions else "–", f"{benchmark.floor(name):.4g}"]
        for name, part in benchmark.subtasks.items()
    ]
    return Cells(["Subtask", "Questions", "Baseline"], rows)


def paired(suite: Suite, benchmarks: Mapping[str, Gap], by_subtask: bool, letters: str = "AB") -> Cells:
    named = []
    for key, gap in benchmarks.items():
        if gap.paired:
            named.append((suite.label(key), gap.paired))
            named += [(f"· {name}", part) for name, part in gap.paired.subtasks.items() if by_subtask]
    rows = [
        [
            name,
            *(f"{n:,}" for n in (p.both, p.only_a, p.only_b, p.neither, p.left_out)),
            *(
                points(p.difference, signed=True),
                span(p.low, p.high, signed=True),
                "<0.001" if p.p < 0.001 else f"{p.p:.3f}",
            ),
        ]
        for name, p in named
    ]
    return Cells(
        [
            "Questions of",
            "Both right",
            f"Only {letters[0]}",
            f"Only {letters[1]}",
            "Neither",
            "Left out",
            "Difference",
            "95% interval",
            "McNemar p",
        ],
        rows,
    )


def flips(suite: Suite, benchmarks: Mapping[str, Gap]) -> str | None:
    found = {key: gap.paired for key, gap in benchmarks.items() if gap.paired}
    if not found:
        return None
    flipped = sum(p.only_a + p.only_b for p in found.values())
    shared = flipped + sum(p.both + p.neither for p in found.values())
    text = (
        f"{flipped:,} of {count(shared, 'shared question')} ({flipped / shared:.1%}) went differently; "
        f"{sum(p.left_out for p in found.values()):,} were left out, as only one side answered them."
    )
    if loose := [key for key in found if benchmarks[key].method != "paired"]:
        text += (
            f" For {suite.labels(loose)} the shared answers do not give both scores (another run, "
            "metric or set of questions), so the verdict is unpaired."
        )
    return text


def repeats(suite: Suite, found: Repeats) -> Cells:
    keys = [key for key in ("average", *suite.benchmarks) if any(key in run.scores for run in found.runs)]
    rows = [
        [
            run.file.rpartition("/")[2] + (f" ({run.date[:10]})" if run.date else ""),
            *(points(run.scores.get(key)) + (" (set aside)" if key in run.set_aside else "") for key in keys),
            ", ".join(f"{name}={value}" for name, value in run.settings.items() if value) or "none recorded",
        ]
        for run in found.runs
    ]
    for title, field in (("Mean", "mean"), ("Standard deviation", "sd")) if found.spread else ():
        rows.append([title, *(points(getattr(found.spread.get(key), field, None)) for key in keys), ""])
    return Cells(["Run", *map(suite.label, keys), "Settings that differ"], rows)


def side_by_side(suite: Suite, runs: list[RunReport]) -> Cells:
    def cell(score: Score | None) -> str:
        return "–" if score is None else points(score.normalized) + ("" if score.comparable else " (not comparable)")

    def place(run: RunReport) -> str:
        if not run.placement:
            return "–"
        return headline(run.placement).removeprefix("Rank ") + (
            f", on {suite.labels(run.placement.benchmarks)}" if run.placement.partial else ""
        )

    placed = any(run.placement for run in runs)
    rows = [
        [
            run_label(run, runs),
            points(run.average),
            *(cell(run.benchmarks.get(key)) for key in suite.benchmarks),
            *([place(run)] if placed else []),
        ]
        for run in runs
    ]
    return Cells(["Model", "Average", *map(suite.label, suite.benchmarks), *(["Rank"] if placed else [])], rows)


def run_label(run: RunReport, runs: list[RunReport]) -> str:
    namesakes = [other for other in runs if other.model == run.model]
    if len(namesakes) == 1:
        return run.model
    return f"{run.model} ({set_up(run) if len(set(map(set_up, namesakes))) == len(namesakes) else run.id})"


def as_markdown(suite: Suite, report: Report) -> str:
    """For a model card or a paper."""
    parts = [markdown_table(*side_by_side(suite, report.runs))] if len(report.runs) > 1 else []
    for run in report.runs:
        parts += [f"### {markdown(run_label(run, report.runs))}\n", markdown_table(*run_scores(suite, run))]
        sentences = [f"{suite.name}; {set_up(run)}."]
        if run.placement:
            sentences += [f"{headline(run.placement)}.", scope(suite, run.placement) or ""]
        if run.baseline:
            sentences += [f"Against {run.baseline.model}: {run.baseline.summary}", run.baseline.caveat or ""]
        parts.append(markdown(" ".join(filter(None, sentences))) + "\n")
        warnings = (f for f in run.findings if f.level != "note")
        parts.append("".join(f"- **{f.level.capitalize()}:** {markdown(f.message)}\n" for f in warnings))
    parts.append(
        markdown(
            f"Scores run from random guessing (0) to perfect (100). {NOISE}"
            + (f" Board: {report.board}." if report.board else "")
        )
        + "\n"
    )
    return "\n".join(filter(None, parts))

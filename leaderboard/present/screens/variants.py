"""The table of an experiment: a row for each variant, against one baseline."""

import csv
import io

from leaderboard.analysis.report import EntrySummary
from leaderboard.analysis.variants import Variant, Variants
from leaderboard.present import latex, phrases
from leaderboard.present.blocks import Block, Cell, Table, Text, row
from leaderboard.present.markdown import as_markdown
from leaderboard.scoring.difference import Gap
from leaderboard.scoring.limits import first_questions
from leaderboard.scoring.normalize import average
from leaderboard.scoring.rescale import on_scale
from leaderboard.suites import Suite
from leaderboard.text import guarded, points, slug

FORMATS = {"markdown": "md", "latex": "tex", "csv": "csv"}
"""The file extension for each format."""


def blocks(suite: Suite, result: Variants) -> list[Block]:
    verdicts = (Text(f"{variant.entry.model}: {variant.summary}") for variant in result.variants)
    return [table(suite, result), Text(caption(suite, result), "muted"), *verdicts]


def render(suite: Suite, result: Variants, format: str) -> str:
    if format == "latex":
        return latex.table(table(suite, result), caption(suite, result))
    return _csv(suite, result) if format == "csv" else as_markdown(blocks(suite, result))


def table(suite: Suite, result: Variants) -> Table:
    keys, variants = _compared(suite, result), result.variants
    shown = suite.overview if suite.is_folded and all(v.topics for v in variants) else keys
    has_flips, has_sets = any(v.paired_questions for v in variants), any(v.lead for v in variants)
    mean = average(on_scale(suite, result.baseline.benchmarks), {key: suite.weights[key] for key in keys}).value

    def cells(variant: Variant) -> list[str | Cell]:
        own = [_cell(variant.in_outline(suite).get(key), _score(suite, variant.entry, key)) for key in shown]
        is_on_all = all(key in variant.benchmarks for key in keys if suite.weights[key])
        more = [_cell(variant.average, points(variant.average.a)) if variant.average and is_on_all else Cell("–")]
        kept = "–" if variant.kept is None or not is_on_all else f"{variant.kept:.1%}"
        return [variant.entry.model, *own, *more, kept, *[_flips(variant)] * has_flips, *[_lead(variant)] * has_sets]

    scores = [_score(suite, result.baseline, key) for key in shown]
    first = row(f"{result.baseline.model} (baseline)", *scores, points(mean), "", *[""] * (has_flips + has_sets))
    is_whole = all(key in keys for key, weight in suite.weights.items() if weight)
    header = ["Model", *map(suite.label, shown), phrases.average_label(suite) if is_whole else "Mean of these", "Kept"]
    header += ["Flipped"] * has_flips + ["Across formats"] * has_sets
    return Table(header, [first, *(row(*cells(variant)) for variant in variants)])


def caption(suite: Suite, result: Variants) -> str:
    entries, variants = [result.baseline, *(v.entry for v in result.variants)], result.variants
    methods = {gap.method for variant in variants for gap in variant.benchmarks.values()}
    how = (
        "paired by question"
        if methods == {"paired"}
        else "unpaired"
        if methods == {"unpaired"}
        else "paired where both have answers"
    )
    sentences = [
        phrases.scale(suite) if suite.is_raw else f"Scores on {suite.name}, from random guessing (0) to perfect (100).",
        f"Each comes with its difference from the baseline, {how}, and a 95% interval. A * marks more than noise.",
        "Intervals are widened (Bonferroni): the average's for the number of variants, and the others' for the number "
        "of cells.",
        "Kept is the share of the baseline's average.",
    ]
    sentences += ["Flipped is the share of answers that changed."] * any(v.paired_questions for v in variants)
    if any(variant.lead for variant in variants):
        sentences.append(
            f"The last column is the range of the average's difference over formats and seeds. {phrases.NO_SPREAD}"
        )
    scores = [score for entry in entries for score in entry.benchmarks.values()]
    if any(score.sampled for score in scores):
        asked = sum(part.questions or 0 for score in result.baseline.benchmarks.values() for part in score.subtasks)
        size = f" The baseline answered {asked:,}." if asked else ""
        sentences.append(f"Scores are estimated from a random sample of the questions.{size}")
    gaps = [(key, gap, variant) for variant in variants for key, gap in variant.benchmarks.items()]
    for limit in sorted({gap.limit for _, gap, _ in gaps if gap.limit}):
        keys = list(dict.fromkeys(key for key, gap, _ in gaps if gap.limit == limit))
        subject = "Scores are" if len(keys) == len(_compared(suite, result)) else f"Scores on {suite.labels(keys)} are"
        sentences.append(f"{subject} on {first_questions(limit, [suite.benchmarks[key] for key in keys])}.")
    unlike = [entry.benchmarks[key] for key, gap, v in gaps if not gap.limit for entry in (v.entry, result.baseline)]
    sentences += ["Some runs are shortened, and so biased."] * any(s.limited and not s.sampled for s in unlike)
    sentences += ["Some figures are self-reported."] * any(entry.evidence == "self-reported" for entry in entries)
    return " ".join(sentences)


def _compared(suite: Suite, result: Variants) -> list[str]:
    return [key for key in suite.benchmarks if any(key in variant.benchmarks for variant in result.variants)]


def _score(suite: Suite, entry: EntrySummary, key: str) -> str:
    if key in suite.topics:
        return points(average(on_scale(suite, entry.benchmarks), suite.topics[key].weights).value)
    score = on_scale(suite, {key: entry.benchmarks[key]})[key] if key in entry.benchmarks else None
    return points(score.raw if score.normalized is None else score.normalized) if score and score.comparable else "–"


def _cell(gap: Gap | None, score: str) -> Cell:
    if gap is None:
        return Cell(score)
    margin = "" if gap.low is None or gap.high is None else f" ± {(gap.high - gap.low) / 2:.2f}"
    note = f"{points(gap.tested, signed=True)}{margin}{'*' if gap.beyond_noise else ''}"
    return Cell(score, beyond_noise=bool(gap.beyond_noise), note=note)


def _flips(variant: Variant) -> Cell:
    if variant.flipped is None or not variant.paired_questions:
        return Cell("–")
    return Cell(
        f"{variant.flipped / variant.paired_questions:.1%}", note=f"{variant.flipped:,} of {variant.paired_questions:,}"
    )


def _lead(variant: Variant) -> Cell:
    if not (lead := variant.lead):
        return Cell("–")
    values = lead.by_member.values()
    if not (lead.ahead or lead.behind):
        return Cell("+0.00", note=f"tied in all {len(values):,}")
    side = f"ahead in {lead.ahead:,}" if lead.ahead > lead.behind else f"behind in {lead.behind:,}"
    return Cell(phrases.span(min(values), max(values), signed=True), note=f"{side} of {len(values):,}")


def _csv(suite: Suite, result: Variants) -> str:
    """Return the table as CSV, with each value unrounded and in its own column."""
    base: dict[str, object] = {"model": result.baseline.model, "baseline": True}
    rows = [base]
    for variant in result.variants:
        own: dict[str, object] = {"model": variant.entry.model, "baseline": False}
        for key, gap in (variant.in_outline(suite) | {"average": variant.average}).items():
            if gap:
                base.setdefault(key, gap.b)
                own |= {key: gap.a, f"{key}_difference": gap.tested, f"{key}_difference_low": gap.low}
                own |= {f"{key}_difference_high": gap.high, f"{key}_beyond_noise": gap.beyond_noise}
        own |= {"kept": variant.kept, "flipped": variant.flipped, "paired_questions": variant.paired_questions}
        if lead := variant.lead:
            own |= {"members": len(lead.by_member), "members_ahead": lead.ahead, "members_behind": lead.behind}
            own |= {f"difference_under_{slug(member)}": value for member, value in lead.by_member.items()}
        rows.append(own)
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(key for own in rows[::-1] for key in own)), lineterminator="\n")
    writer.writeheader()
    writer.writerows({key: guarded(value) for key, value in own.items()} for own in rows)
    return text.getvalue()

"""Keeping apart the rows of one file that give one model differing scores."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from leaderboard.readers.tables.headers import Headers, is_average
from leaderboard.readers.tables.layouts import ModelScores
from leaderboard.records import Run
from leaderboard.text import clean

_STANDARD = re.compile(r" (standard|default|original)\b", re.IGNORECASE)


def kept_apart(runs: list[tuple[ModelScores, Run]], headers: Headers) -> Iterator[Run]:
    """Yield the runs, giving conflicting rows a variant each: their heading, a differing cell, or their line.

    Rows that differ by prompt or seed form a set. One member of it counts.
    """
    names = Counter(run.model.name.casefold() for _, run in runs)
    by_model: dict[tuple[str, str], list[int]] = defaultdict(list)
    for at, (scores, run) in enumerate(runs):
        if names[run.model.name.casefold()] > 1:
            by_model[run.model.id, scores.member].append(at)
    variants: dict[int, str] = {}
    for group in by_model.values():
        rows, own = [runs[at][0] for at in group], [runs[at][1] for at in group]
        if not _agree(own, [""] * len(own)):
            ways = ([row.heading for row in rows], _remarks(rows, headers))
            labels = next((way for way in ways if any(way) and _agree(own, way)), [f"line {row.line}" for row in rows])
            variants |= zip(group, labels, strict=True)
    # If a heading such as `Four bits` is the variant of most models under it, apply it to the others too.
    under, parted = Counter(row.heading for row, _ in runs), Counter(variants.values())
    standard = _standard_members(runs)
    for at, (scores, run) in enumerate(runs):
        if scores.member:
            run = replace(run, member=scores.member, extra=scores.member != standard[run.model.id])
        if label := variants.get(at) or (2 * parted[scores.heading] > under[scores.heading] and scores.heading):
            variant = clean(", ".join(filter(None, [run.model.variant, label])), 100)
            run = replace(run, model=replace(run.model, variant=variant))
        yield run


def _standard_members(runs: list[tuple[ModelScores, Run]]) -> dict[str, str]:
    """Return the member that counts for each model. As far as their rows allow, it is the same for all.

    That is the member called standard, or else the one that most models have, or else the first in the file.
    """
    members = dict.fromkeys((scores.member, run.model.id) for scores, run in runs)
    models = Counter(member for member, _ in members)
    order = {member: (not _STANDARD.search(member), -models[member], at) for at, member in enumerate(models)}
    standard: dict[str, str] = {}
    for member, model in sorted(members, key=lambda pair: order[pair[0]]):
        standard.setdefault(model, member)
    return standard


def _agree(runs: list[Run], labels: list[str]) -> bool:
    """Return whether the runs that share a label agree on every benchmark's score."""
    seen: dict[tuple[str, str], object] = {}
    figures = (
        ((label, key), (figure.raw, figure.normalized))
        for run, label in zip(runs, labels, strict=True)
        for key, figure in run.figures.items()
    )
    return all(seen.setdefault(key, values) == values for key, values in figures)


def _remarks(rows: list[ModelScores], headers: Headers) -> list[str]:
    """Return what each row has in the first other column in which the rows differ, such as `Bits 4`."""
    grid = rows[0].row.grid if rows[0].row else None
    for column in grid.columns if grid else ():
        texts, title = [scores.row[column] if scores.row else "" for scores in rows], grid.title(column) if grid else ""
        is_counter = column in ("id", "rank") or (column.startswith("unnamed") and "".join(texts).isdecimal())
        if len(set(texts)) == len(rows) and not (is_counter or headers.is_benchmark(title) or is_average(title)):
            return [text if column.startswith("unnamed") else f"{title} {text}".strip() for text in texts]
    return [""] * len(rows)

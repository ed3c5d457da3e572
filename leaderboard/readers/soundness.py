"""Checking records that come from outside, in a push or a cleaned file. Only what a reader could produce is taken."""

import re
from collections.abc import Iterator
from datetime import date, datetime

import msgspec
from msgspec.structs import replace

from leaderboard.model import MODEL_TYPES
from leaderboard.readers.locations import without_locations
from leaderboard.readers.model_args import safe_arguments
from leaderboard.records import LINK, TOOLS, Amounts, Answers, Attempt, Questions, Run
from leaderboard.text import clean

_LONGEST_TEXT = 2000
_HASH = re.compile("[0-9a-f]{12}")


def as_stored(run: Run) -> Run:
    """Return the run without paths, unknown arguments and the marks that only a maintainer may set."""
    model = replace(run.model, flagged=None, official=None)
    return without_locations(replace(run, model=model, arguments=safe_arguments(run.arguments)))


def faults(run: Run) -> Iterator[str]:
    """Yield the names of the fields whose values no reader could have produced."""
    for field in _out_of_bounds("run", msgspec.to_builtins(run)):
        yield clean(field, 40)
    model = run.model
    figures = run.figures.values()
    is_sound = {
        "name": model.name == clean(model.name) != "",
        "type": model.type is None or model.type in MODEL_TYPES,
        "params": model.params is None or model.params > 0,
        "link": all(LINK.fullmatch(link) for link in (model.link, model.paper) if link),
        "date": _is_written_as(datetime, run.date),
        "dates": _is_written_as(date, model.uploaded) and _is_written_as(date, model.submitted),
        "tool": all(task.tool is None or task.tool in TOOLS for task in run.tasks),
        "normalized score": all(0 <= (figure.normalized or 0) <= 100 for figure in figures),
        "standard error": all(0 <= (figure.stderr or 0) <= 1e12 for figure in figures),
    }
    yield from (field for field, sound in is_sound.items() if not sound)


def _out_of_bounds(field: str, value: object) -> Iterator[str]:
    """Yield the fields that hold an invalid string or integer. Checking by type also covers fields added later."""
    match value:
        case dict():
            for key, inner in value.items():
                if not _is_a_line(key):
                    yield field
                if inner is not None:
                    yield from _out_of_bounds(key, inner)
        case list() | tuple():
            for inner in value:
                yield from _out_of_bounds(field, inner)
        case str() if not _is_a_line(value):
            yield field
        case int() if not 0 <= value < (10**12 if field == "step" else 2**31):
            yield field


def is_well_formed(answer_set: Answers) -> bool:
    questions = answer_set.questions
    if not answer_set.attempts or not _are_well_formed_questions(questions):
        return False
    return all(_is_well_formed_attempt(attempt, len(questions.ids)) for attempt in answer_set.attempts)


def _are_well_formed_questions(questions: Questions) -> bool:
    ids = questions.ids
    if not _is_a_line(questions.task) or not ids or len(set(ids)) < len(ids):
        return False
    if min(ids) < 0 or max(ids) >= 2**31:
        return False
    if questions.hashes is None:
        return True
    return len(questions.hashes) == len(ids) and all(map(_HASH.fullmatch, questions.hashes))


def _is_well_formed_attempt(attempt: Attempt, size: int) -> bool:
    if attempt.amounts and not _has_amounts_for(attempt.amounts, size):
        return False
    has_a_mark_each = len(attempt.marks) == size and set(attempt.marks) <= set("01.")
    return has_a_mark_each and _is_a_line(attempt.model) and _is_a_line(attempt.stamp)


def _has_amounts_for(amounts: Amounts, size: int) -> bool:
    weights = (1.0,) * size if amounts.weights is None else amounts.weights
    if len(amounts.values) != size or len(weights) != size:
        return False
    largest = max(map(abs, (*amounts.values, *weights)))
    return largest < 1e100 and min(weights) >= 0 and sum(weights) > 0


def _is_a_line(text: str) -> bool:
    return clean(text, _LONGEST_TEXT) == text.strip(" ")


def _is_written_as(kind: type[date], text: str | None) -> bool:
    try:
        return text is None or kind.fromisoformat(text).isoformat()[:10] == text[:10]
    except ValueError:
        return False

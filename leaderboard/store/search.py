"""The search grammar, compiled to a parameterised SQL condition. docs/table.md has it for users.

Nothing typed is an error: a half-typed term is passed over, and one that cannot be read is text.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from leaderboard.suites import Suite
from leaderboard.text import clean, listing, slug

MAX_LENGTH = 500
FIELDS = {
    "license": "license",
    "architecture": "architecture",
    "precision": "precision",
    "type": "type",
    "base": "base_model",
}
_SPELLINGS = {"licence": "license", "arch": "architecture", "size": "params"}
_NUMBERS = ("params", "likes", "co2")

_TOKEN = re.compile(r";|-?/(?:\\.|[^/\\])+/(?=[\s;]|$)|[\w-]+\s*(?:[<>]=?|=)(?:\s*[\d.][^\s;]*|(?=\s|;|$))|[^\s;]+")
_COMPARISON = re.compile(r"([\w-]+)\s*([<>]=?|=)\s*(\S*)")


@dataclass
class Condition:
    sql: str = ""
    parameters: list[object] = field(default_factory=list)
    hints: list[str] = field(default_factory=list)


def parse(text: str, suite: Suite, weights: dict[str, float], is_regex: Callable[[str], bool]) -> Condition:
    condition = Condition()
    alternatives: list[list[str]] = [[]]
    for token in _TOKEN.findall(re.sub(r"(@\w+:)\s+(?![@-])", r"\1", clean(text, MAX_LENGTH))):
        if token == ";":
            alternatives.append([])
        elif sql := _term(token.removeprefix("-"), condition, suite, weights, is_regex):
            alternatives[-1].append(f"{'NOT ' if token.startswith('-') else ''}coalesce({sql}, false)")
    condition.sql = " OR ".join(f"({' AND '.join(terms)})" for terms in alternatives if terms)
    return condition


def _term(
    term: str, condition: Condition, suite: Suite, weights: dict[str, float], is_regex: Callable[[str], bool]
) -> str:
    column = "name"
    if term.startswith("@"):
        typed, colon, value = term[1:].partition(":")
        name = _SPELLINGS.get(typed.lower(), typed.lower())
        if name in FIELDS:
            column, term = f'lower("{FIELDS[name]}")', value
        elif not colon and any(known.startswith(name) for known in (*FIELDS, *_SPELLINGS)):
            return ""
        else:
            condition.hints.append(f"There is no field @{typed}; there are {listing(f'@{f}' for f in FIELDS)}.")
    elif found := _COMPARISON.fullmatch(term):
        number = _number(slug(found[1]), suite, weights)
        if number and found[3] in ("", ".", "-"):
            return ""
        if number and (bound := re.fullmatch(r"(-?(?:\d+\.?\d*|\.\d+))[bB%]?", found[3], re.ASCII)):
            condition.parameters.append(float(bound[1]))
            return f"{number} {found[2]} ?"
        condition.hints.append(
            f"To compare, use a number and one of {listing(['average', *suite.benchmarks, *_NUMBERS], 20)}."
        )
    elif (typed := term.partition(":")[0].lower()) in FIELDS and ":" in term:
        condition.hints.append(f"To search by {typed}, put @ first: @{term}")
    if not term:
        return ""
    slashed = len(term) > 2 and term[0] == term[-1] == "/"
    if slashed or re.search(r"[(|\[*^$]", term):
        pattern = term[1:-1] if slashed else term
        if is_regex(pattern):
            condition.parameters.append(pattern)
            return f"regexp_matches({column}, ?, 'i')"
        condition.hints.append(f"{term} is not a whole regular expression, so it is taken as text.")
    condition.parameters.append(term)
    return f"contains({column}, lower(?))"


def _number(name: str, suite: Suite, weights: dict[str, float]) -> str | None:
    name = _SPELLINGS.get(name, name)
    if name in _NUMBERS or (name == "average" and weights == suite.weights):
        return name
    if name == "average":
        total = sum(weights.values())
        return "(" + " + ".join(f'{w / total!r}::DOUBLE * "counted:{key}"' for key, w in weights.items() if w) + ")"
    benchmark = suite.find(name.removesuffix("_raw"))
    return f'"{"raw" if name.endswith("_raw") else "normalized"}:{benchmark.key}"' if benchmark else None

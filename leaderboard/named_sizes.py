"""The sizes that models' names state, in billions of parameters."""

import math
import re

_SIZE = re.compile(
    r"(?<![a-z0-9.])(?:(\d+)x)?((?<!_)\d_\d|\d+(?:\.\d+)?)([mbt])(?![a-z])",
    re.IGNORECASE | re.ASCII,
)
"""An underscore is a decimal point in `m-1_8B`, but only a separator in `m_v9_5_1B`."""
_PLAIN_SIZE = re.compile(r"(?<![a-z0-9.])(?<!\d_)(\d+(?:\.\d+)?)b(?![a-z])", re.IGNORECASE | re.ASCII)
_ACTIVE_ONLY = re.compile(r"\db-\d+e(?![a-z])", re.IGNORECASE | re.ASCII)
_BILLIONS = {"m": 0.001, "b": 1.0, "t": 1000.0}


def size_in_name(name: str) -> float | None:
    """Return the size that a name most likely states: 26 for `26B-A4B`, and 56 for `8x7B`.

    A name such as `17B-128E` gives only the active parameters of a mixture of experts, so it states no size.
    """
    name = name.rpartition("/")[2]
    if _ACTIVE_ONLY.search(name):
        return None
    figures = []
    for experts, number, unit in _SIZE.findall(name):
        figures.append(int(experts or 1) * float(number.replace("_", ".")) * _BILLIONS[unit.lower()])
    return _largest_size(figures)


def plain_size_in_name(name: str) -> float | None:
    """Return a size that is written as plainly as `7B`. Only that is sure enough to cast doubt on a listed size.

    `8x7B` may be the model that this one was cut from, and a lone `3T` is mostly a count of tokens.
    """
    return _largest_size([float(number) for number in _PLAIN_SIZE.findall(name.rpartition("/")[2])])


def _largest_size(figures: list[float]) -> float | None:
    """Return the largest figure that is no count of tokens, as one over ten times the first is in `1.1B-3T`.

    A figure under 100M does not count as the first, since it may be a count of examples.
    """
    first = next((figure for figure in figures if figure >= 0.1), math.inf)
    return max((figure for figure in figures if figure <= 10 * first), default=None)

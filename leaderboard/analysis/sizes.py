"""Which of a board's sizes can be trusted. Filters, searches and charts all follow this rule."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leaderboard.named_sizes import plain_size_in_name, size_in_name
from leaderboard.scoring.rank import Floats, Mask

BANDS = {"0-3B": (0, 3), "3-7B": (3, 7), "7-65B": (7, 65), "65B+": (65, np.inf)}
"""The size bands, in billions of parameters. Each includes its lower bound and excludes its upper bound."""
WHY_DOUBTFUL = (
    "listed at under 65% of the size in its own name, or has packed 4-bit weights and no size in its name, "
    "or beats all of 20 or more models that are 2 to 100 times as large"
)
_PACKED = re.compile(r"bnb-4bit|awq|gptq", re.IGNORECASE)


def size_bands(params: Floats) -> NDArray[np.object_]:
    bands = np.full(len(params), None, dtype=object)
    for band, (low, high) in BANDS.items():
        bands[(params >= low) & (params < high)] = band
    return bands


class Sizes:
    """The size of each row of a board, in billions of parameters."""

    def __init__(self, columns: Mapping[str, NDArray[Any]], labels: list[str], averages: Floats) -> None:
        self._listed: Floats = columns["params"]
        self._is_published = columns["source"] == "published"
        self._labels = labels
        self._averages = averages

    @cached_property
    def are_rounded_down(self) -> bool:
        """Whether the board's source cut every size to whole billions, as Open LLM v1 did."""
        listed = self._listed[self._is_published]
        return bool(np.count_nonzero(listed > 0) >= 100 and not np.nanmax(listed % 1))

    @cached_property
    def stated(self) -> Floats:
        """The listed sizes. If those were rounded down, a size is from the model's name, or else is rounded up.

        Open LLM v1 lists 0 for a size that is below 1 or unknown, so only the name can give it.
        """
        if not self.are_rounded_down:
            return self._listed
        named, floor = np.array(list(map(size_in_name, self._labels)), float), np.nan_to_num(self._listed)
        whole = np.where((floor <= named) & (named < floor + 1), named, self._listed + 1)
        return np.where(self._is_published, whole, self._listed)

    @cached_property
    def doubtful(self) -> Mask:
        """The implausible sizes, such as a count of packed quantized weights or a wrong unit."""
        in_name = np.array([plain_size_in_name(label) for label in self._labels], float)
        is_packed = np.array([bool(_PACKED.search(label)) for label in self._labels], dtype=bool)
        doubtful: Mask = (self.stated < 0.65 * in_name) | (np.isnan(in_name) & is_packed & (self.stated > 0))
        return doubtful | self._too_good_for_their_size()

    @cached_property
    def trusted(self) -> Floats:
        """The sizes that limits and filters go by. A doubtful one counts as unknown."""
        return np.where(self.doubtful, np.nan, self.stated)

    @cached_property
    def bands(self) -> NDArray[np.object_]:
        return size_bands(self.trusted)

    def _too_good_for_their_size(self) -> Mask:
        """Return the models that beat all far larger ones, on a board that has models over 100 times their size."""
        sizes, averages = self.stated, self._averages
        known = (sizes > 0) & ~np.isnan(averages)
        too_good = np.zeros(len(sizes), dtype=bool)
        for size in np.unique(sizes[known & (100 * sizes < sizes[known].max(initial=0))]).tolist():
            rivals = averages[known & (sizes >= 2 * size) & (sizes <= 100 * size)]
            if len(rivals) >= 20:
                too_good |= (sizes == size) & (averages > rivals.max())
        return too_good

"""The size that a model's name states, and the listed sizes that it casts doubt on."""

import numpy as np
import pytest

from leaderboard.analysis.sizes import Sizes
from leaderboard.named_sizes import size_in_name


@pytest.mark.parametrize(
    ("name", "billions"),
    [
        ("acme-70B/m-7B-Instruct-1M", 7),
        ("acme/m-26B-A4B", 26),
        ("acme/m-1B-7B", 7),
        ("acme/m-8x7B", 56),
        ("acme/m-17B-128E", None),
        ("acme/m-1.1B-step-1431k-3T", 1.1),
        ("acme/m-22B-token-500B", 22),
        ("acme/m-135M-100B", 0.135),
        ("acme/instruct-3M-70B", 70),
        ("acme/stories-3M", 0.003),
        ("acme/m-1_8B", 1.8),
        ("acme/m-1_70M", 0.07),
        ("acme/mini_v9_5_1B", 1),
        ("acme/max_2600_3B", 3),
        ("acme/m", None),
    ],
)
def test_a_name_states_a_size_and_not_a_count_of_tokens_or_a_version(name, billions):
    assert size_in_name(name) == pytest.approx(billions)


def test_a_listed_size_is_doubted_only_if_it_is_far_below_the_size_in_the_name():
    listed = {"acme/m-22B-token-500B": 21.8, "acme/cut-from-8x7B": 7.2, "acme/tiny-3T": 1.1, "acme/m-32B": 9.6}
    columns = {"params": np.array(list(listed.values())), "source": np.array(["published"] * 4)}
    assert Sizes(columns, list(listed), np.ones(4)).doubtful.tolist() == [False, False, False, True]

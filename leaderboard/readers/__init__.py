"""Parsing files into records. A file's format is detected from its content, with few exceptions such as entry.toml."""

from leaderboard.readers.batch import Batch
from leaderboard.readers.reading import Input, Inputs, Progress, names_an_entry, read_for, read_inputs

__all__ = ["Batch", "Input", "Inputs", "Progress", "names_an_entry", "read_for", "read_inputs"]

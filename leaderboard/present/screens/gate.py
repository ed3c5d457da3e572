"""The screen with the result of `check`."""

from leaderboard.analysis.gate import Check, Checked
from leaderboard.present.blocks import Block, Table, row, section, text
from leaderboard.text import listing, points

_WORDS = {"pass": "pass", "regression": "regression", "cannot-tell": "cannot tell"}
_HEADER = ["Benchmark", "Baseline", "This run", "Change", "Noise", "Verdict"]
_LEGEND = "Noise is the smallest drop that these questions could have shown, allowing for the number of benchmarks."


def check_screen(check: Check) -> list[Block]:
    others = (section(other.name or other.suite or "", *_table(other)) for other in check.other_suites)
    is_measured = any(checked.detectable is not None for checked in check.benchmarks.values())
    notes = dict.fromkeys(note for one in (check, *check.other_suites) for note in one.notes)
    return [
        section(
            f"{_WORDS[check.verdict].capitalize()}: {check.model}",
            text(check.summary, "strong"),
            *_table(check),
            *others,
            text(" ".join([_LEGEND] * is_measured + [*notes]), "muted"),
        )
    ]


def _table(check: Check) -> list[Block | None]:
    """Return the blocks for one suite: its baselines, the table of benchmarks, and the reasons for the verdicts."""
    rows = [row(*_row(key, checked)) for key, checked in check.benchmarks.items()]
    exceptions: dict[str, list[str]] = {}
    for key, checked in check.benchmarks.items():
        if checked.against and checked.against != check.baseline:
            exceptions.setdefault(checked.against, []).append(checked.label or key)
    others = "".join(f" For {listing(keys, 10)} it is {name}." for name, keys in exceptions.items())
    return [
        text(check.baseline and f"The baseline is {check.baseline}.{others}"),
        Table(_HEADER, rows, left=(0, 5)) if rows else None,
        *(text(f"{one.label or key}: {one.reason}", "notice") for key, one in check.benchmarks.items() if one.reason),
    ]


def _row(key: str, checked: Checked) -> list[str]:
    unit = "%" if checked.unbounded else ""
    return [
        (checked.label or key) + (" (raw)" if checked.unbounded else ""),
        points(checked.baseline),
        points(checked.score),
        "–" if checked.change is None else points(checked.change, signed=True) + unit,
        "–" if checked.detectable is None else points(checked.detectable) + unit,
        _WORDS[checked.verdict] + (" (paired)" if checked.paired else ""),
    ]

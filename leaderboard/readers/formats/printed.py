"""The table that lm-eval prints at the end of a run."""

import re

from msgspec.structs import replace

from leaderboard.errors import LeaderboardError
from leaderboard.readers import model_args
from leaderboard.readers.decode import finite, natural
from leaderboard.readers.formats import lm_eval_results
from leaderboard.readers.grid import Grid
from leaderboard.records import Finding, Run, Task
from leaderboard.text import clean

# hf (pretrained=org/name,dtype=float16), gen_kwargs: (None), limit: None, num_fewshot: 5, batch_size: 8
_HEADING = re.compile(
    r"^([\w-]+) \((.*?)\), (?:gen_kwargs: \((.*)\), )?limit: ([^,]+),.*num_fewshot: (\w+)", re.MULTILINE
)
_HAS_AN_ERROR = re.compile(r"acc(_norm)?|exact_match|prompt_level_\w+")
"""Metrics whose standard error is N/A only when a single question was asked."""
_ROUNDED = Finding(
    "rounded-values",
    "note",
    None,
    "A printed table has four decimals, so scores can be off by 0.01. The results file gives exact ones.",
)


def is_printed(grid: Grid) -> bool:
    return bool(grid.first("tasks", "task", "groups")) and {"metric", "value"} <= grid.columns.keys()


def read(grid: Grid, file: str) -> Run:
    backend, given, generation, limit, all_shots = (_HEADING.findall(grid.preamble) or [("",) * 5])[-1]
    arguments, sampling = model_args.safe_arguments(_pairs(given)), lm_eval_results.sampling(_pairs(generation))
    name_column = grid.first("tasks", "task", "groups")
    tasks: dict[tuple[str, int | None], Task] = {}
    name, group, shots = "", None, None
    for row in grid.rows():
        if row["value"].lower() == "value":  # the header of the groups' table, or of the next run's
            continue
        if cell := row[name_column]:
            name, shots = clean(cell.lstrip("- ")), natural(row["n_shot"] or all_shots)
            group = group if cell.startswith("-") else name
        if not (name and row["metric"]):
            continue
        new = Task(name, {}, shots, limited=bool(finite(limit)), printed=True, group=group, generation=sampling)
        new = replace(new, version=lm_eval_results.version(row["version"]), limit=lm_eval_results.whole_limit(limit))
        task = tasks.setdefault((name, shots), new)
        if row["stderr"].upper() == "N/A" and _HAS_AN_ERROR.fullmatch(row["metric"].lower()):
            task = tasks[name, shots] = replace(task, limited=True)
        for suffix, column in (("", "value"), ("_stderr", "stderr")):
            value = row.number(column)
            value = value / 100 if value is not None and "%" in row[column] else value
            key = clean(f"{row['metric']}{suffix},{row['filter'] or 'none'}").lower()
            if task.metrics.setdefault(key, value) != value and not suffix:
                raise row.mistake(column, f"is a second value for {name}. Give each run's table on its own")
    model = model_args.describe(arguments, None, file)
    if not tasks:
        raise LeaderboardError("lm-eval's table has a header and no rows. Copy the whole table.")
    return Run(
        model=model,
        tasks=tuple(
            replace(task, context=lm_eval_results.context_length(task.metrics, None, arguments))
            for task in tasks.values()
        ),
        backend=backend or None,
        arguments=arguments,
        notes=(_ROUNDED,),
        file=file,
    )


def _pairs(printed: str) -> object:
    """Parse arguments that are printed as a dict, as since lm-eval 0.4.10. Older text is returned unchanged."""
    return dict(re.findall(r"'(\w+)': '?([^',}]*)", printed)) or printed

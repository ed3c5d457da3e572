"""`leaderboard --help`: the commands, grouped by what people come to do."""

from typing import Any

from typer.core import TyperGroup

TASKS = {
    "Choose a model": {
        "serve": "Open the board in a browser.",
        "list": "Search, filter and sort the board.",
        "show": "One entry in full.",
        "compare": "Is one model's lead more than noise?",
        "correlate": "Which benchmarks agree?",
    },
    "Rank your own": {
        "evaluate": "Run the benchmarks, here or on Slurm.",
        "rank": "Score and audit results, and place them on the board.",
        "score": "Score and audit results, without ranking them.",
        "check": "Fail a CI job if a score dropped.",
        "card": "Write scores for a model card, or a badge.",
    },
    "Keep a board": {
        "init": "Start a board of your own, as a repository.",
        "suite": "List suites, or draft one from your results.",
        "import": "Add results.",
        "sync": "Fetch published scores from the Hub.",
        "describe": "Give an entry its base, size, series, team or link.",
        "alias": "Say that two names are one model.",
        "choose": "Mark a maintainer's choice.",
        "flag": "Flag a model, with a reason.",
        "remove": "Take an entry off.",
        "questions": "Fetch, export and study per-question results.",
    },
    "Share it": {
        "site": "Write a static site, for any free host.",
        "deploy": "Publish to a Hugging Face Space.",
        "release": "Freeze the standings, for a paper to cite.",
        "review": "Judge a pull request on a board's repository.",
        "push": "Send results to a served board.",
        "token": "Make and revoke the tokens for push.",
        "queue": "Take submissions, and evaluate them.",
    },
}


class Overview(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for task, summaries in TASKS.items():
            with formatter.section(task):
                formatter.write_dl([(name.ljust(width), summary) for name, summary in summaries.items()])

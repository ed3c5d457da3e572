"""A report as Markdown."""

from leaderboard.phrases.sentences import NOISE, headline, run_label, scope, set_up
from leaderboard.phrases.tables import run_scores, side_by_side
from leaderboard.report import Report
from leaderboard.suites import Suite
from leaderboard.text import markdown, markdown_table


def as_markdown(suite: Suite, report: Report) -> str:
    """For a model card or a paper."""
    parts = [markdown_table(*side_by_side(suite, report.runs))] if len(report.runs) > 1 else []
    for run in report.runs:
        parts += [f"### {markdown(run_label(run, report.runs))}\n", markdown_table(*run_scores(suite, run))]
        sentences = [f"{suite.name}; {set_up(run)}."]
        if run.placement:
            sentences += [f"{headline(run.placement)}.", scope(suite, run.placement) or ""]
        if run.baseline:
            sentences += [f"Against {run.baseline.model}: {run.baseline.summary}", run.baseline.caveat or ""]
        parts.append(markdown(" ".join(filter(None, sentences))) + "\n")
        warnings = (f for f in run.findings if f.level != "note")
        parts.append("".join(f"- **{f.level.capitalize()}:** {markdown(f.message)}\n" for f in warnings))
    parts.append(
        markdown(
            f"Scores run from random guessing (0) to perfect (100). {NOISE}"
            + (f" Board: {report.board}." if report.board else "")
        )
        + "\n"
    )
    return "\n".join(filter(None, parts))

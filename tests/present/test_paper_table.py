"""The table for a paper: its differences, labels, scale, equivalence test and notes."""

import csv
import io
import json
import random

import numpy as np
import pytest
from builders import PERPLEXITY, output_folder, results, save
from harness import ROOT, compile_latex
from in_process import run

from leaderboard import LeaderboardError
from leaderboard.analysis.query.columns import columns
from leaderboard.page.context import PageContext
from leaderboard.page.tabs import compare
from leaderboard.records import MEMBER_KEY, SAMPLE_KEY, Answers, Attempt, Questions
from leaderboard.scoring.gap import gap_between, with_equivalence
from leaderboard.scoring.normalize import Measured, from_subtasks
from leaderboard.suites import Benchmark

CASES = ROOT / "tests/cases"
BASE, INT4 = (CASES / "everyday/01-plain-tasks" / name for name in ("base", "int4"))
A, B = "Qwen/Qwen2.5-7B-Instruct", "Qwen/Qwen2-7B-Instruct"


def musr(name, murder, others):
    return results(name, lambda task: murder if "murder" in task else others, only=["musr"])


def with_metadata(data, **metadata):
    for config in data["configs"].values():
        config["metadata"] = metadata
    return data


def test_a_difference_is_that_of_the_printed_scores_even_where_clamping_turns_its_sign(board):
    baseline, variant = musr("acme/base", 0.5, 0.4), musr("acme/variant", 0.05, 0.44)
    result = board.compare(variant, against=baseline)
    gap = result.variants[0].benchmarks["musr"]
    assert gap.before_clamp < 0 < gap.difference == gap.a - gap.b
    assert (gap.low + gap.high) / 2 == pytest.approx(gap.difference)
    assert result.to_frame()["musr_difference"][1] == gap.difference
    assert f"{gap.difference:+.2f} $\\pm$ {gap.margin:.2f}$\\dagger$" in result.to_latex()
    assert f"MuSR, acme/variant: $-${-gap.before_clamp:.2f}" in result.to_latex()
    figure = board.figure("differences", compare=[variant], against=baseline)
    assert list(figure.data[0].x) == [gap.difference]


def test_labels_raw_scores_and_a_margin_on_the_command_line(home):
    options = ("--raw", "--label", "Qwen 2.5", "--label", "Qwen 2", "--within", "2", "--format", "csv")
    first, second = csv.DictReader(io.StringIO(run(home, "compare", A, B, *options).stdout))
    published = json.loads(run(home, "show", A, "--format", "json").stdout)["benchmarks"]
    assert (first["model"], second["model"], second["scale"]) == ("Qwen 2.5", "Qwen 2", "raw")
    assert {key: float(first[key]) for key in published} == pytest.approx(
        {k: 100 * s["raw"] for k, s in published.items()}
    )
    assert float(first["average"]) == pytest.approx(sum(100 * score["raw"] for score in published.values()) / 6)
    assert second["average_within"] == "worse"
    assert "B is over 2 points worse than A" in run(home, "compare", A, B, "--within", "2").stdout
    assert "3 labels for 2 rows" in run(home, "compare", A, B, *["--label", "x"] * 3, status=1).stderr
    assert "above 0" in run(home, "compare", A, B, "--within", "0", status=1).stderr


def test_a_dict_names_the_rows_of_a_table_and_of_a_figure(board):
    rows = {"INT4": INT4, "FP16": json.loads((BASE / "results.json").read_text())}
    assert board.compare(rows).to_frame()["model"].tolist() == ["INT4", "FP16"]
    result = board.compare(rows, against="FP16")
    assert result.to_frame()["model"].tolist() == ["FP16", "INT4"]
    figure = board.figure("differences", compare=rows, against="FP16", within=1)
    assert (figure.layout.title.text, figure.data[0].name) == ("Differences from FP16", "INT4")
    assert figure.data[0].x[0] == result.variants[0].average.difference
    with pytest.raises(LeaderboardError, match="not colour"):
        board.figure("differences", compare=rows, colour="red")


def test_a_lossless_variant_keeps_its_row_and_is_shown_equivalent(board, tmp_path):
    for name in ("base", "lossless"):
        output_folder(tmp_path / name, "acme/m", 1)
    [variant] = board.compare(tmp_path / "lossless", against=tmp_path / "base", within=2).variants
    assert (variant.average.difference, variant.average.within) == (0, "equivalent")
    [unpaired] = board.compare(results("acme/a"), against=results("acme/b"), within=1).variants
    assert (unpaired.average.beyond_noise, unpaired.average.within) == (False, "not shown")


def test_two_scores_of_0_are_not_equivalent_if_one_is_far_below_chance(board):
    at_chance, far_below = (results(f"acme/{value}", value, only=["mmlu_pro"]) for value in (0.1, 0.01))
    assert board.compare(far_below, against=at_chance, within=3).variants[0].average.within == "not shown"


@pytest.mark.parametrize(
    ("questions", "flips", "is_paired"), [(4000, 0.04, True), (500, 0.02, True), (10**5, 0.3, False)]
)
def test_at_its_margin_equivalence_is_declared_at_most_one_time_in_twenty(questions, flips, is_paired):
    """The variant is truly one point worse, so each declaration is wrong."""
    benchmark, draw = Benchmark(key="t", label="t", task="t", questions=questions), np.random.default_rng(0)
    asked, shares = Questions("t", tuple(range(questions))), [0.6, flips / 2 + 0.005, flips / 2 - 0.005, 0.4 - flips]
    declared = 0
    for both, lost, gained, neither in draw.multinomial(questions, shares, trials := 400).tolist():
        scores = [
            from_subtasks(benchmark, {"": Measured((both + own) / questions, questions)}) for own in (gained, lost)
        ]
        answers = [{}, {}]
        if is_paired:
            marks = ["1" * both + a * lost + b * gained + "0" * neither for a, b in ("01", "10")]
            answers = [{"": Answers(asked, (Attempt("m", "", own),))} for own in marks]
        declared += with_equivalence(gap_between(benchmark, *scores, *answers), 1).within in ("equivalent", "no worse")
    print(f"{questions} questions: {declared / trials:.1%}")
    assert 0 < declared / trials <= 0.05


def test_a_visitors_weights_are_named_in_the_table_and_in_every_file(board):
    ids = ",".join(board.show(name).id for name in (A, B))
    tab = compare.tab(PageContext(board.snapshot(), {"compare": ids, "weights": "bbh=2,musr=0"}))
    assert tab.variants[0].header[-3:] == ["Your average", "Kept", "MuSR"]
    for name in ("comparison.md", "comparison.tex"):
        assert "custom weights: IFEval 1, BBH 2" in tab.files[name]
    assert "bbh=2" in tab.files["comparison.csv"]
    assert "BBH 2" in tab.differences.caption


def test_a_perplexity_and_an_error_rate_are_in_their_own_unit_and_outside_the_mean(board, home, tmp_path):
    save(home / "suites/own.toml", f"{PERPLEXITY}[benchmarks.errors]\nlower_is_better = true\nquestions = 500\n")
    table = "model,quiz raw,text,errors raw\nacme/a,60,8.5,10\nacme/b,50,9.5,20\n"
    board.import_(save(tmp_path / "t.csv", table), suite="own")
    said = run(home, "compare", "acme/a", "acme/b", "--suite", "own", "--raw", "--format", "markdown").stdout
    assert "| text ↓ | errors ↓ |" in said
    assert "| acme/a (baseline) | 60.00 | 60.00 |  | 8.50 | 10.00 |" in said
    assert "text and errors are in their own unit; ↓ means that lower is better" in said
    listed = run(home, "list", "--suite", "own", "--raw", "--format", "latex").stdout
    assert r"Average (normalized) & quiz & text $\downarrow$ & errors $\downarrow$" in listed
    assert columns(board.suite("own"))["text"].note == "lower is better"


def test_saved_tables_and_figures_keep_the_repeats_and_the_warnings(board):
    board.import_([results("acme/base", 0.5, date=1.7e9), results("acme/base", 0.51, date=1.8e9)])
    zero = results("acme/variant", lambda task: 0 if "math" in task else 0.5)
    caption = board.figure("differences", compare=[zero], against="acme/base").layout.title.subtitle.text
    for text in (board.compare(zero, against="acme/base").to_latex(), caption.replace("<br>", " ")):
        assert "acme/base was run 2 times" in text
        assert "The audit warns of acme/variant: zero-generative-score (MATH)." in text


def test_the_latex_compiles_with_every_mark(board, tmp_path):
    rows = {"FP16 & co_1": musr("acme/base", 0.5, 0.4), "4-bit, 50%": musr("acme/variant", 0.05, 0.44)}
    compile_latex(board.compare(rows, within=40).to_latex(), tmp_path)


def test_the_same_prompt_counts_for_every_model(home, tmp_path):
    run(home, "init", tmp_path / "board", CASES / "figures/prompts-in-another-order.csv")
    result = json.loads(run(tmp_path / "board", "compare", "B", "A", "--format", "json").stdout)
    assert result["average"]["difference"] == pytest.approx(10)
    assert list(result["pairs"][0]["lead"]["by_member"].values()) == pytest.approx([10, 10])


def test_models_that_share_no_prompt_are_compared_with_a_warning(board, tmp_path):
    board.import_(save(tmp_path / "t.csv", "model,prompt,IFEval raw\na/a,cot,70\na/b,plain,50\n"))
    assert "The prompts differ" in board.compare("a/a", "a/b").summary


def test_formats_stay_on_their_sample_when_only_the_standard_run_is_extended(board):
    def sample(name, value, date, **member):
        data = results(name, value, only=["mmlu_pro"], limit=100, date=date)
        return with_metadata(data, **{SAMPLE_KEY: True}, **member)

    for name, values in (("acme/a", (0.5, 0.6, 0.55)), ("acme/b", (0.4, 0.4, 0.45))):
        board.import_([sample(name, values[0], 1.7e9), sample(name, values[1], 1.71e9, **{MEMBER_KEY: "spacing"})])
        board.import_(results(name, values[2], only=["mmlu_pro"], date=1.8e9))
    lead = board.compare("acme/a", "acme/b").pairs[0].lead
    assert lead.by_member == pytest.approx({"standard": 100 / 9, "spacing": 200 / 9})
    assert board.show("acme/a").repeats.is_sample


def test_a_sample_does_not_claim_that_a_full_run_would_show_nothing(board):
    draw = random.Random(0)
    for _ in range(10):
        sides = (results(f"acme/{n}", draw.uniform(0.4, 0.6), only=["ifeval"], limit=20) for n in "ab")
        summary = board.compare(*(with_metadata(side, **{SAMPLE_KEY: True}) for side in sides)).summary
        assert "even on all" not in summary


def test_the_figure_of_very_many_benchmarks_keeps_the_average_and_the_largest_differences(board):
    def run_with(name, drops):
        tasks = {f"task{number}": {"acc,none": 0.8 - drop} for number, drop in enumerate(drops)}
        return {"results": tasks, "config": {"model_args": f"pretrained={name}"}}

    baseline = run_with("acme/base", [0] * 100)
    variant = run_with("acme/variant", [number / 200 for number in range(100)])
    figure = board.figure("differences", compare=[variant], against=baseline)
    first, *others = figure.layout.yaxis.ticktext
    assert "verage" in first
    assert others == [f"task{number}" for number in range(99, 40, -1)]
    assert figure.layout.title.subtitle.text.startswith("This shows 60 of 101 rows")

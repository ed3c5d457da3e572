import json
import subprocess
import sys

from builders import HOSTILE, KEYS, results, save
from harness import ROOT, run

EXAMPLE = ROOT / "data/example.json"


def test_score_needs_no_board_and_none_of_the_heavy_libraries(home):
    code = f"import leaderboard, leaderboard.cli, sys; leaderboard.score({str(EXAMPLE)!r}); print(*sys.modules)"
    loaded = set(
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    )
    assert "leaderboard.analysis.report" in loaded and not loaded & {"duckdb", "pandas", "numpy", "scipy", "gradio"}
    [scored] = json.loads(run(home, "score", EXAMPLE, "--format", "json").stdout)["runs"]
    assert scored.keys() >= {"id", "model", "precision", "suite", "average", "benchmarks", "findings"}
    assert scored["benchmarks"]["bbh"].keys() >= {"raw", "normalized", "stderr", "comparable"}
    assert scored["findings"][0].keys() == {"code", "level", "benchmark", "message"}
    assert "placement" not in scored and not home.exists()


def test_explain_shows_each_subtask(home):
    lines = [" ".join(line.split()) for line in run(home, "score", EXAMPLE, "--explain").stdout.splitlines()]
    assert "temporal_sequences 0.0720 250 0.2500 0.00 (clamped) 4.17%" in lines
    assert any(line.startswith("Average: (25.1894 + ") and line.endswith("/ 6 = 8.7182") for line in lines)


def test_rank_says_what_it_is_out_of(home):
    ranked = run(home, "rank", EXAMPLE)
    assert " of 64 (range " in ranked.stdout and "leaderboard sync" in ranked.stderr
    place = json.loads(run(home, "rank", EXAMPLE, "--format", "json").stdout)["runs"][0]["placement"]
    assert place.keys() >= {"benchmarks", "average", "rank", "of", "best", "worst", "provisional"}


def test_the_audit_says_that_all_is_well_only_of_a_run_without_findings(home, tmp_path):
    assert "Every check passed" in run(home, "score", save(tmp_path / "whole.json", results())).stdout
    assert "Every check passed" not in run(home, "score", save(tmp_path / "short.json", results(limit=10))).stdout


def test_exit_statuses(home, tmp_path):
    blocked = save(tmp_path / "blocked.json", results(value=45.0))
    assert json.loads(run(home, "rank", blocked, "--format", "json").stdout)["runs"][0]["placement"] is None
    assert "out-of-range" in run(home, "score", blocked, "--strict", status=1).stdout
    missing = run(home, "import", tmp_path / "absent.json", status=1)
    assert (missing.stdout, "absent.json: No such file" in missing.stderr) == ("", True)
    assert "8.72" in run(home, "score", EXAMPLE, tmp_path / "absent.json", status=1).stdout
    assert "--format" in run(home, "list", "--format", "xml", status=2).stderr


def test_names_stay_text_in_a_terminal_and_in_markdown(home, tmp_path):
    path = save(tmp_path / "r.json", results(model_name=f"[bold]\x1b[2J{HOSTILE}|x"))
    assert f"[bold] [2J{HOSTILE}|x" in run(home, "score", path).stdout
    assert (
        r"\[bold\] \[2J\<img src=x onerror=window.hacked=1\>" in run(home, "rank", path, "--format", "markdown").stdout
    )


def test_import_list_show_compare_correlate_curate_and_remove(home, tmp_path):
    path = save(tmp_path / "r.json", results(value=0.9))
    assert "1 local entry added" in run(home, "import", path, "--name", "me/best").stderr
    rows = json.loads(run(home, "list", "--format", "json").stdout)
    assert len(rows) == 65 and (rows[0]["rank"], rows[0]["model"], rows[0]["source"]) == (1, "me/best", "local")
    assert list(rows[0]["benchmarks"]) == KEYS and len(run(home, "list").stdout.splitlines()) == 22
    assert (
        len(
            run(
                home, "list", "--search", "gemma", "--weights", "bbh=2", "--limit", 3, "--format", "csv"
            ).stdout.splitlines()
        )
        == 4
    )
    run(home, "flag", rows[0]["id"], "--reason", "Too good")
    run(home, "choose", "me")
    shown = run(home, "show", "me/best", "--explain").stdout
    assert "Rank 1 of 65" in shown and "Too good" in shown and "lm_eval --model hf" in shown
    gap = json.loads(run(home, "compare", path, "phi-4", "--format", "json").stdout)["benchmarks"]["musr"]
    assert gap["low"] < gap["difference"] < gap["high"] and gap["paired"] is None
    assert "beyond noise" in run(home, "compare", "me/best", "phi-4").stdout
    assert 0.9 < json.loads(run(home, "correlate", "--format", "json").stdout)["bbh"]["mmlu_pro"] < 1
    assert "Too few models" in run(home, "correlate", "--suite", "instruct", "--intervals").stderr
    run(home, "remove", "me/best")
    assert "No entry" in run(home, "show", "me/best", status=1).stderr

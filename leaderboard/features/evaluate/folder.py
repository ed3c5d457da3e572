"""A job's folder, and the code that runs a job on its node. The node and the coordinator share only that folder."""

import json
import os
import re
import select
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, cast

import filelock
from msgspec.structs import replace
from submitit.core.utils import UncompletedJobError

from leaderboard.features.evaluate.guard import CUT_FILE, Order
from leaderboard.harness.calls import Call
from leaderboard.store.journal import write_durably
from leaderboard.text import clean

OFFLINE = {"HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1"}
_GUARDED = "leaderboard.features.evaluate.guard"


@dataclass(frozen=True)
class JobFolder:
    path: Path

    @property
    def log(self) -> Path:
        return self.path / "log.txt"

    @property
    def results(self) -> Path:
        """The results folder. It is moved into place atomically once lm-eval has succeeded."""
        return self.path / "results"

    @property
    def read(self) -> Path:
        """A marker file that exists once the results have been read."""
        return self.path / "read"

    @property
    def failure(self) -> Path:
        return self.path / "failure.txt"

    @property
    def has_unread_results(self) -> bool:
        return self.results.exists() and not self.read.exists()

    @property
    def prompts_cut(self) -> int:
        file = self.results / CUT_FILE
        return int(file.read_bytes()) if file.exists() else 0

    def clear(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)

    def reason(self) -> str:
        """Return the reason for the failure that the job recorded, or "" if it recorded none."""
        with suppress(FileNotFoundError):
            return self.failure.read_text(encoding="utf-8")
        return ""

    def percent(self) -> int | None:
        """Return the percentage that lm-eval's progress bar last showed, or None."""
        with suppress(OSError):
            if shown := re.findall(r"(?:Running \w+ requests|Requesting API|Processed prompts): +(\d+)%", self.tail()):
                return int(shown[-1])
        return None

    def tail(self) -> str:
        """Return the end of the latest attempt's log."""
        with self.log.open("rb") as log:
            log.seek(max(0, self.log.stat().st_size - 20_000))
            return log.read().decode(errors="replace").rpartition("\n$ ")[2]


class Harness(ExitStack):
    """Runs lm-eval without a shell. The process is reused between calls, so that the model stays loaded."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        super().__init__()
        self._environment = {**os.environ, "HF_DATASETS_TRUST_REMOTE_CODE": "0", **environment}
        self._process: subprocess.Popen[bytes] | None = None

    def call(self, call: Call, log_file: Path) -> int:
        """Run one call of lm-eval, and return its exit status."""
        with log_file.open("ab", buffering=0) as log:
            log.write(f"\n$ {shlex.join(call.words)}\n".encode())
            if not self._process or self._process.poll() is not None:
                command, pipe = [sys.executable, "-m", _GUARDED], subprocess.PIPE
                self._process = subprocess.Popen(command, env=self._environment, stdin=pipe, stdout=pipe, stderr=log)
                self.callback(_end, self._process)
        orders, replies = cast("tuple[IO[bytes], IO[bytes]]", (self._process.stdin, self._process.stdout))
        with suppress(BrokenPipeError):
            order = Order(call.options, str(log_file), call.may_cut, call.module != "lm_eval")
            orders.write(json.dumps(order).encode() + b"\n")
            orders.flush()
        # Poll the process too: its children, such as vLLM's, may outlive it and keep the pipe open.
        while not select.select([replies], [], [], 1)[0]:
            if self._process.poll() is not None:
                return self._process.returncode
        return 0 if replies.readline() else self._process.wait()


def _end(process: subprocess.Popen[bytes]) -> None:
    process.terminate()  # before killing it, so that vLLM can end its own processes
    with suppress(subprocess.TimeoutExpired):
        process.wait(10)
    process.kill()


def run(jobs: Sequence[tuple[JobFolder, Call]], environment: Mapping[str, str]) -> None:
    """Run jobs of one model in turn. If any failed, raise at the end, so that the engine's own record says so too."""
    with Harness(environment) as harness:
        failures = [folder for folder, call in jobs if not _attempt(harness, folder, call)]
    if failures:
        raise RuntimeError(failures[0].reason())


def run_in_slot(slot: Path, jobs: Sequence[tuple[JobFolder, Call]], environment: Mapping[str, str]) -> None:
    """Run jobs on this machine while holding their slot's lock.

    This is not in local.py because the jobs' process imports only this module.
    """
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # submitit would ignore it
    with filelock.FileLock(slot / "lock"):
        write_durably(slot / "pid", str(os.getpid()).encode(), flush=False)
        if (slot / "claim.json").exists() and not (slot / "cancelled").exists():
            run(jobs, environment)


def _attempt(harness: Harness, folder: JobFolder, call: Call) -> bool:
    folder.path.mkdir(parents=True, exist_ok=True)
    folder.failure.unlink(missing_ok=True)
    if folder.results.exists():  # the job was requeued after it had finished
        return True
    with tempfile.TemporaryDirectory(prefix="attempt-", dir=folder.path) as attempt:
        call = replace(call, output=f"{attempt}/results", task_file=f"{attempt}/{call.task_file}")
        if call.task_settings:
            Path(call.task_file).write_text(call.task_file_content, encoding="utf-8")
        try:
            status = harness.call(call, folder.log)
        except UncompletedJobError:
            folder.failure.write_text("It reached its time limit. Give more with --time.", encoding="utf-8")
            raise
        if status or not Path(call.output).exists():
            write_durably(folder.failure, explained(status, folder).encode(), flush=False)
            return False
        Path(call.output).rename(folder.results)
    return True


def explained(status: int, folder: JobFolder) -> str:
    if status < 0:
        return (
            "lm-eval was killed, perhaps for lack of memory." if status == -signal.SIGKILL else "lm-eval was stopped."
        )
    lines = folder.tail().strip().splitlines()
    errors = (line for line in reversed(lines) if re.match(r"[\w.]*(Error|Exception)\b", line))
    ending = f"ended with status {status}" if status else "wrote no results"
    return f"lm-eval {ending}. {clean(next(errors, lines[-1]), 500).removeprefix('PromptCutError: ')}"

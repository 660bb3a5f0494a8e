"""Runs topics of the suite, each in a process of its own, and reads what became of their tests."""

from __future__ import annotations

import contextlib
import os
import re
import signal
import subprocess
import tempfile
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path

VIOLATION = re.compile(r"violation: .*")
NOT_RUN = 77  # the suite's status where it could test nothing
DRIVER_ABORT = "Abort was called"


@dataclass
class Outcome:
    seconds: float = 0
    passed: int = 0
    unsupported: int = 0
    skipped: int = 0
    failed: list[str] = field(default_factory=list)  # their names
    open_test: str = ""
    mishap: str = ""  # what went wrong with the process itself
    is_refused: bool = False  # the driver has no device, or gave up before the suite began


def list_topics(suite: Path) -> list[str]:
    listed = subprocess.run([suite, "--list"], check=True, stdout=subprocess.PIPE, text=True).stdout
    return re.findall(r"^(\S+)(?: \(only for the adapter level_zero\))?$", listed, re.MULTILINE)


def read_results(path: Path) -> Outcome:
    outcome = Outcome()
    for line in path.read_text().splitlines():
        _, result, test, _ = line.split("\t")
        outcome.open_test = test if result == "started" else ""
        if test == "*":  # the topic did not start
            outcome.is_refused = True
        elif result == "passed":
            outcome.passed += 1
        elif result == "unsupported":
            outcome.unsupported += 1
        elif result == "skipped":
            outcome.skipped += 1
        elif result == "failed":
            outcome.failed.append(test)
    return outcome


def find_mishap(outcome: Outcome, output: str, status: int | None) -> str:
    # A violation counts even in a child whose end no test looks at.
    violation = VIOLATION.search(output)
    if violation:
        return violation.group()
    if status is None:
        return "passed the time limit"
    if status < 0:
        return f"died of signal {-status} ({signal.strsignal(-status)})"
    if outcome.open_test or status not in ((1,) if outcome.failed else (0, NOT_RUN)):
        return f"exited with status {status}"
    return "" if outcome.passed or outcome.unsupported or outcome.skipped or outcome.failed else "ran no test"


def kill_group(leader: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(leader, signal.SIGKILL)


def await_exit(process: subprocess.Popen[bytes], deadline: float, stop: threading.Event) -> int | None:
    """Its status, or None if it is late. It is reaped last, so that its group's number stays its own."""
    has_exited = False
    while not has_exited and time.monotonic() < deadline and not stop.wait(0.02):
        has_exited = os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None
    kill_group(process.pid)
    status = process.wait()
    return status if has_exited else None


def run_topic(
    suite: Path, topic: str, environment: dict[str, str], log: Path, seconds: int, stop: threading.Event
) -> Outcome:
    start = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="memquay-topic-") as folder, open(log, "wb") as output:
        os.chmod(folder, 0o711)  # a test that root runs enters it as another user
        results = Path(folder, "results")
        results.touch()
        process = subprocess.Popen(
            [suite, "--device", "level_zero:0", "--results", results, topic],
            env={**environment, "TMPDIR": folder},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        status = await_exit(process, start + seconds, stop)
        outcome = read_results(results)
    text = log.read_text(errors="replace")
    outcome.seconds = time.monotonic() - start
    outcome.mishap = find_mishap(outcome, text, status)
    outcome.is_refused |= text.startswith(DRIVER_ABORT)
    return outcome

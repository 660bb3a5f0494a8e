#!/usr/bin/env python3
"""Measures sleeping and waking on cuda:0 beside torch_memory_saver, and checks the data.

It needs PyTorch and the package torch_memory_saver. Memquay's figures are the sleep rows of `memquay bench`.
"""

from __future__ import annotations

import argparse
import json
import statistics
import subprocess
import time
from collections.abc import Callable
from importlib import metadata
from pathlib import Path

import torch
from torch_memory_saver import torch_memory_saver

GIB = 1 << 30
ROWS = ("changed data leaves", "unchanged data leaves", "it returns to its addresses")


def seconds_for(work: Callable[[], None]) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    work()
    torch.cuda.synchronize()
    return time.perf_counter() - start


def time_peer(gibibytes: int, tag: str) -> tuple[float, float, float]:
    """One run of each row, on new memory, so that nothing is pinned beforehand."""
    with torch_memory_saver.region(tag=tag, enable_cpu_backup=True):
        data = torch.empty((gibibytes, GIB // 8), dtype=torch.int64, device="cuda")
    counting = torch.arange(GIB // 8, device="cuda")
    for index, part in enumerate(data):
        torch.add(counting, index << 40, out=part)
    changed = seconds_for(lambda: torch_memory_saver.pause(tag))
    returns = seconds_for(lambda: torch_memory_saver.resume(tag))
    if not all(torch.equal(part, counting + (index << 40)) for index, part in enumerate(data)):
        raise SystemExit("torch_memory_saver has brought back wrong bytes")
    unchanged = seconds_for(lambda: torch_memory_saver.pause(tag))
    torch_memory_saver.resume(tag)
    return changed, unchanged, returns


def time_ours(build: Path, gibibytes: int, runs: int) -> dict[str, float]:
    options = ["--device=cuda:0", "--only=sleep", f"--size={gibibytes * GIB // 4}", f"--runs={runs}"]
    command = [str(build / "bin/memquay"), "bench", "--json", *options]
    report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    return {row["name"]: row["bytes"] / row["gb_per_second"] / 1e9 for row in report["rows"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=16, metavar="GIB", help="default: 16")
    parser.add_argument("--runs", type=int, default=3, help="the peer keeps each run's memory; default: 3")
    parser.add_argument("--build", type=Path, default=Path(__file__).resolve().parents[1] / "build/release")
    given = parser.parse_args()
    if given.size < 1 or given.runs < 1:
        parser.error("--size and --runs must be positive")

    ours = time_ours(given.build, given.size, given.runs)
    torch_memory_saver.hook_mode = "torch"
    runs = [time_peer(given.size, f"run {run}") for run in range(given.runs)]
    print(f"{given.size} GiB, median of {given.runs}; the peer is {metadata.version('torch_memory_saver')}")
    print(f"{'':30}{'Memquay':>10}{'peer':>10}{'ratio':>8}")
    for name, times in zip(ROWS, zip(*runs)):
        theirs = statistics.median(times)
        print(f"{name:30}{ours[name]:8.3f} s{theirs:8.3f} s{theirs / ours[name]:8.1f}")


if __name__ == "__main__":
    main()

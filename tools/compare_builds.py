#!/usr/bin/env python3
"""Runs `memquay bench` of two builds in turn, and gives each row's speed over the older build's."""

import argparse
import json
import statistics
import subprocess
from collections import defaultdict
from pathlib import Path

WORST_RATIO = 0.9


def rates(command: Path, arguments: list[str]) -> dict[str, float]:
    printed = subprocess.run(
        [command, "bench", "--json", *arguments], check=True, stdout=subprocess.PIPE
    ).stdout
    return {row["name"]: row["gb_per_second"] for row in json.loads(printed)["rows"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to `memquay bench`.")
    parser.add_argument("old", type=Path, help="the older build's memquay command")
    parser.add_argument("new", type=Path, help="the newer build's")
    parser.add_argument("--rounds", type=int, default=1, help="runs of each build, whose median counts")
    given, for_bench = parser.parse_known_args()

    old: dict[str, list[float]] = defaultdict(list)
    new: dict[str, list[float]] = defaultdict(list)
    builds = [(given.old, old), (given.new, new)]
    for _ in range(given.rounds):
        for command, measured in builds:
            for name, rate in rates(command, for_bench).items():
                measured[name].append(rate)
        builds.reverse()  # so that neither always meets the warmer machine

    print(f"{'GB/s':48} {'old':>10} {'new':>10} {'ratio':>6}")
    for name in (name for name in new if name in old):
        before, after = statistics.median(old[name]), statistics.median(new[name])
        mark = "  slower" if after < WORST_RATIO * before else ""
        print(f"{name:48} {before:10.4g} {after:10.4g} {after / before:6.2f}{mark}")


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Measures Memquay's file I/O beside the link, KvikIO, safetensors, fastsafetensors and InstantTensor.

It needs PyTorch, and the peers' packages: kvikio-cu13, safetensors (0.9 for its prefetch), fastsafetensors
and instanttensor. A peer that is missing, crashes or hangs is reported as not run. The status is 1 only if
Memquay could not run a row.
"""

from __future__ import annotations

import argparse
import json
import os
import sys
import tempfile
import time
from dataclasses import asdict
from importlib import metadata
from pathlib import Path
from typing import Any

from peers import chart, table
from peers.results import MIB, OURS, Figure, Plan
from peers.targets import PEERS, ROWS, standings

PACKAGES = ("torch", "kvikio-cu13", "safetensors", "fastsafetensors", "instanttensor")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--only", action="append", choices=ROWS, metavar="ROW", help="one of %(choices)s; may be repeated")
    add("--peer", action="append", choices=PEERS, metavar="PEER", help="likewise, one of %(choices)s")
    add("--stream", choices=("adopted", "own"), default="adopted", help="Memquay's; default: adopted")
    add("--runs", type=int, default=3, help="timed runs of each row; default: 3")
    add("--size", type=int, default=4096, metavar="MIB", help="of the file; default: 4096")
    add("--out", type=Path, help="where peers.json, peers.md and peers.svg go; default: BUILD/peers")
    add("--folder", type=Path, help="where the test files go, on the disk to measure; default: TMPDIR")
    add("--build", type=Path, default=Path(__file__).resolve().parents[1] / "build/release")
    add("--device", choices=("cuda:0", "host:0"), default="cuda:0", help="host:0 only tries the script out")
    add(
        "--timeout",
        type=float,
        default=15,
        metavar="SECONDS",
        help="after which one run has hung; default: 15",
    )
    add("--redraw", type=Path, metavar="JSON", help="measure nothing, and make the table and chart from this")
    given = parser.parse_args()
    if not 1 <= given.runs <= 99 or given.size < 1 or given.timeout <= 0:
        parser.error("--runs takes 1 to 99, and --size and --timeout must be positive")
    return given


def installed_versions() -> dict[str, str]:
    versions = {}
    for package in PACKAGES:
        try:
            versions[package] = metadata.version(package)
        except metadata.PackageNotFoundError:
            versions[package] = "not installed"
    return versions


def publish(report: dict[str, Any], out: Path) -> str:
    """Writes the three files, and returns the table."""
    figures = [Figure(**figure) for figure in report["figures"]]
    verdicts = {name: ROWS[name].verdict(standing) for name, standing in standings(figures).items()}
    caption = f"{report['device']}, {report['cpus']} CPUs; median of {report['runs']}."
    if "stream" in report:
        caption += " Memquay is on " + (
            "an adopted stream." if report["stream"] == "adopted" else "its own stream."
        )
    if report["settings"]:
        caption += " With " + " ".join(f"{name}={value}" for name, value in report["settings"].items()) + "."
    text = table.markdown(caption, figures)
    (out / "peers.json").write_text(json.dumps({**report, "verdicts": verdicts}, indent=2) + "\n")
    (out / "peers.md").write_text(text)
    (out / "peers.svg").write_text(chart.svg(caption, figures))
    return text


def measure(plan: Plan, out: Path) -> dict[str, Any]:
    start = time.monotonic()
    from peers import schedule  # only now, since it imports PyTorch

    report: dict[str, Any] = {
        "device": schedule.prepare(plan),
        "cpus": len(os.sched_getaffinity(0)),
        "runs": plan.runs,
        "stream": plan.stream,
        "settings": {name: value for name, value in os.environ.items() if name.startswith("MQY_")},
        "versions": installed_versions(),
        "figures": [],
    }
    print(f"{time.monotonic() - start:3.0f} s  {report['device']}: the sample is written", flush=True)
    for figure in schedule.figures(plan):
        print(f"{time.monotonic() - start:3.0f} s  {figure}", flush=True)
        report["figures"].append(asdict(figure))
        publish(report, out)  # so that a run that is cut short leaves what it has
    return report


def main() -> None:
    given = parse_arguments()
    out = given.out or given.build / "peers"
    out.mkdir(parents=True, exist_ok=True)
    if given.redraw:
        print(publish(json.loads(given.redraw.read_text()), out), end="")
        return
    with tempfile.TemporaryDirectory(prefix="memquay-peers-", dir=given.folder) as folder:
        rows = tuple(given.only or ROWS)
        peers = tuple(who for name in given.peer or PEERS for who in PEERS[name])
        plan = Plan(
            given.build,
            given.device,
            Path(folder),
            given.size * MIB,
            given.runs,
            rows,
            given.timeout,
            peers,
            given.stream,
        )
        report = measure(plan, out)
    print(f"\n{publish(report, out)}", end="")
    sys.exit(any(figure["who"].startswith(OURS) and figure["rate"] is None for figure in report["figures"]))


if __name__ == "__main__":
    main()

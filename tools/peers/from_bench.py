"""The figures that `memquay bench` has: its rows beside the probe, and beside the disk."""

from __future__ import annotations

import json
import subprocess
from collections.abc import Iterator
from typing import Any

from .results import OURS, Figure, Plan, describe
from .targets import BESIDE_PROBE, DISK, PROBE

# For each of our rows: the benchmark's group and row, and our names for its two sides.
SOURCES = {
    "cached": ("probe", "cached file, beside the probe", BESIDE_PROBE, PROBE),
    "uncached": ("disk", "uncached file", OURS, DISK),
    "synced": ("disk", "device to a new file, synced", OURS, DISK),
}


def run_bench(plan: Plan, groups: set[str]) -> Any:
    options = {"device": plan.device, "size": plan.size, "runs": plan.runs, "folder": plan.folder}
    options["stream"] = plan.stream
    command = [str(plan.build / "bin/memquay"), "bench", "--json", *(f"--only={group}" for group in groups)]
    command += [f"--{name}={value}" for name, value in options.items()]
    done = subprocess.run(command, capture_output=True, text=True, timeout=plan.patience * (3 + plan.runs))
    if done.returncode != 0:
        raise RuntimeError(done.stderr or f"memquay bench ended with status {done.returncode}")
    return json.loads(done.stdout)


def figures(plan: Plan) -> Iterator[Figure]:
    chosen = {row: source for row, source in SOURCES.items() if row in plan.rows}
    if PROBE not in plan.peers:
        chosen.pop("cached", None)
    if not chosen:
        return
    try:
        report = run_bench(plan, {source[0] for source in chosen.values()})
    except (OSError, RuntimeError, subprocess.TimeoutExpired) as error:
        skipped = [{"name": source[1], "reason": describe(error)} for source in chosen.values()]
        report = {"rows": [], "skipped": skipped}
    entries = {entry["name"]: entry for entry in report["rows"] + report["skipped"]}
    for row, (_, name, ours, baseline) in chosen.items():
        entry = entries[name]
        if "reason" in entry:
            yield from (Figure(row, who, note=entry["reason"]) for who in (ours, baseline))
            continue
        size, link = entry["bytes"], entry.get("link_gb_per_second")
        yield Figure(row, ours, size, entry["gb_per_second"], link, entry.get("route", ""))
        method = entry["baseline"].removeprefix(f"{DISK}: ")
        yield Figure(row, baseline, size, entry["baseline_gb_per_second"], link, method)

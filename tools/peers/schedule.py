"""Who runs which row, in which process, and in what order."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

import torch

from . import from_bench, loaders, ours, with_kvikio
from .results import OURS, OURS_AGAIN, Figure, Plan
from .rig import Rig
from .sample import write_file
from .targets import KVIKIO
from .workers import Job, Workers

Methods = Mapping[str, Callable[[Rig, Figure], None]]

WHOLE_FILE = ("cached", "widen", "narrow")
OUR_METHODS: Methods = {
    **dict.fromkeys((*WHOLE_FILE, "scattered"), ours.read),
    "checkpoint": ours.load,
    "unsynced": ours.write,
}
KVIKIO_METHODS: Methods = {
    **dict.fromkeys(WHOLE_FILE, with_kvikio.read),
    "scattered": with_kvikio.read_scattered,
    "unsynced": with_kvikio.write,
    "uncached": with_kvikio.read_uncached,
    "synced": with_kvikio.write,
}


def write_sample(rig: Rig, figure: Figure) -> None:
    write_file(rig.sample.path, rig.image)
    figure.size = rig.sample.path.stat().st_size
    figure.note = torch.cuda.get_device_name() if rig.on_gpu else "host"


def prepare(plan: Plan) -> str:
    """Writes the sample, and returns the device's name."""
    patient = replace(plan, patience=10 * plan.patience)  # the driver and the libraries may be cold
    (figure,) = Workers(patient).run([Job("sample", "PyTorch", write_sample)])
    if figure.size == 0:
        raise SystemExit(f"cannot make the sample on {plan.device}: {figure.note}")
    return figure.note


def middle_of(figures: list[Figure]) -> Figure:
    """Of single runs, each in a process of its own. One failure spoils them all."""
    for figure in figures:
        if figure.rate is None:
            return figure
    middle = sorted(figures, key=lambda figure: figure.rates)[(len(figures) - 1) // 2]
    return replace(middle, rates=[figure.rates[0] for figure in figures])


def figures(plan: Plan) -> Iterator[Figure]:
    workers = Workers(plan)

    def jobs(who: str, methods: Methods) -> list[Job]:
        is_chosen = who in (OURS, OURS_AGAIN, *plan.peers)
        return [Job(row, who, method) for row, method in methods.items() if is_chosen and row in plan.rows]

    def run(who: str, methods: Methods, cpus: int | None = None) -> Iterator[Figure]:
        return workers.run(jobs(who, methods), cpus)

    yield from workers.run(jobs(OURS, OUR_METHODS) + jobs(OURS_AGAIN, {"cached": ours.read}))
    yield from run(KVIKIO, KVIKIO_METHODS)
    on_two_cores = {"two-cores": ours.read}
    yield from workers.run(jobs(OURS, on_two_cores) + jobs(OURS_AGAIN, on_two_cores), cpus=2)
    yield from run(KVIKIO, {"two-cores": with_kvikio.read}, cpus=2)
    if "first" in plan.rows:
        yield middle_of([each for _ in range(plan.runs) for each in run(OURS, {"first": ours.first_load})])
    for who in loaders.LOADERS:
        yield from run(who, {"first": loaders.load, "checkpoint": loaders.load})
    yield from from_bench.figures(plan)

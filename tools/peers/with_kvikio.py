"""KvikIO's side of the rows, at the best of a small grid of its settings."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from threading import Barrier
from typing import Any

import torch

from .results import KIB, MIB, Figure
from .rig import CONVERSIONS, SPOILED, Rig, Trial, sync
from .sample import CONVERTED_FROM, SCATTERED_SIZE, write_file


@dataclass(frozen=True)
class Setting:
    threads: int
    task_size: int = 4 * MIB
    mapped: bool = False  # kvikio.Mmap, in place of CuFile
    direct: bool = False
    own_threads: bool = False  # the caller's threads each make blocking reads, which skip KvikIO's pool

    def __str__(self) -> str:
        ways = {"Mmap": self.mapped, "O_DIRECT": self.direct, "the caller's threads": self.own_threads}
        size = f"{self.task_size / MIB:g} MiB" if self.task_size >= MIB else f"{self.task_size // KIB} KiB"
        return ", ".join(
            [f"{self.threads} thread{'s' * (self.threads > 1)}", size, *(way for way in ways if ways[way])]
        )


def library() -> Any:
    # Without GPUDirect Storage cuFile has nothing to add, and opening its driver can spin for ever.
    if not Path("/proc/driver/nvidia-fs").exists():
        os.environ.setdefault("KVIKIO_COMPAT_MODE", "ON")
    import kvikio
    import kvikio.defaults

    return kvikio


def configure(setting: Setting) -> Callable[..., Any]:
    """Returns the class that opens a file."""
    kvikio = library()
    if kvikio.defaults.get("num_threads") != setting.threads:  # setting it replaces the pool's threads
        kvikio.defaults.set("num_threads", setting.threads)
    kvikio.defaults.set(
        {
            "task_size": setting.task_size,
            "gds_threshold": MIB if setting.own_threads else 1,  # smaller reads run on the calling thread
            "auto_direct_io_read": setting.direct,
            "auto_direct_io_write": setting.direct,
        }
    )
    opener: Callable[..., Any] = kvikio.Mmap if setting.mapped else kvikio.CuFile
    return opener


def prepared(tensor: torch.Tensor) -> Any:
    """Else each call would ask PyTorch for the address, which is slow."""
    from kvikio._lib.arr import asarray

    return asarray(tensor if tensor.is_cuda else tensor.numpy())


def trials(time_one: Callable[[Setting, bool], float], settings: Iterable[Setting]) -> dict[str, Trial]:
    return {str(setting): partial(time_one, setting) for setting in settings}


def cached_settings(rig: Rig, row: str) -> list[Setting]:
    """The most threads come first, so that the warm-up allocates every bounce buffer."""
    if row in CONVERSIONS:
        return [Setting(rig.cpus, size) for size in (4 * MIB, MIB, 16 * MIB)]
    counts = [2 * rig.cpus, rig.cpus] + ([rig.cpus // 2] if rig.cpus > 2 else [])
    sizes = (4 * MIB, MIB, 16 * MIB if rig.cpus > 2 else 256 * KIB)
    return [*(Setting(count, size) for count in counts for size in sizes), Setting(rig.cpus, mapped=True)]


def read(rig: Rig, figure: Figure) -> None:
    """KvikIO does not convert, so PyTorch does that afterwards."""
    library()
    figure.size = rig.plan.size
    expected = rig.expected(figure.row)
    types = CONVERSIONS.get(figure.row)
    landed = rig.empty(figure.size)
    got = rig.empty(len(expected)) if types else landed
    destination = prepared(landed)

    def time_one(setting: Setting, check: bool) -> float:
        opener = configure(setting)
        if check:
            landed.fill_(SPOILED)
        start = rig.now()
        with closing(opener(rig.sample.path, "r")) as file:
            file.pread(destination, figure.size, CONVERTED_FROM if types else 0, setting.task_size).get()
            if types:
                got.view(types[1]).copy_(landed.view(types[0]))
            seconds = rig.now() - start
        if check:
            rig.check(got, expected)
        return seconds

    rig.measure_best(figure, trials(time_one, cached_settings(rig, figure.row)), finalists=1 if types else 2)


def read_scattered(rig: Rig, figure: Figure) -> None:
    library()
    expected = rig.expected(figure.row)
    figure.size = len(expected)
    got = rig.empty(figure.size)
    reads = [(prepared(part), at) for part, at in zip(got.split(SCATTERED_SIZE), rig.sample.scattered)]

    def read_share(file: Any, shares: int, share: int) -> None:
        for destination, at in reads[share::shares]:
            file.read(destination, SCATTERED_SIZE, at)

    def time_one(setting: Setting, check: bool) -> float:
        opener = configure(setting)
        if check:
            got.fill_(SPOILED)
        # rig.now makes the device's context current on a new thread, and the barrier starts them all.
        with ThreadPoolExecutor(setting.threads, initializer=rig.now) as pool:
            list(pool.map(Barrier.wait, [Barrier(setting.threads)] * setting.threads))
            start = rig.now()
            with closing(opener(rig.sample.path, "r")) as file:
                if setting.own_threads:
                    list(pool.map(partial(read_share, file, setting.threads), range(setting.threads)))
                else:
                    for future in [file.pread(to, SCATTERED_SIZE, at) for to, at in reads]:
                        future.get()
                seconds = rig.now() - start
        if check:
            rig.check(got, expected)
        return seconds

    counts = [max(rig.cpus // share, 1) for share in (1, 2, 4)]
    settings = [Setting(count, SCATTERED_SIZE) for count in counts]
    settings += [Setting(count, SCATTERED_SIZE, own_threads=True) for count in counts]
    settings += [Setting(count, SCATTERED_SIZE, mapped=True) for count in counts[:2]]
    rig.measure_best(figure, trials(time_one, settings), finalists=2)


def read_uncached(rig: Rig, figure: Figure) -> None:
    kvikio = library()
    expected = rig.expected(figure.row)
    figure.size = len(expected)
    got = rig.empty(figure.size)
    destination = prepared(got)

    def time_one(path: Path, setting: Setting, check: bool) -> float:
        opener = configure(setting)
        got.fill_(SPOILED)
        kvikio.drop_file_page_cache(path)
        if kvikio.get_page_cache_info(path)[0] > 0:
            raise RuntimeError("the file stays in the page cache; give a --folder on a disk")
        start = rig.now()
        with opener(path, "r") as file:
            file.read(destination, figure.size)
            seconds = rig.now() - start
        if check:
            rig.check(got, expected)
        return seconds

    with rig.new_file(check=False) as path:
        write_file(path, expected)
        settings = [Setting(16, direct=True), Setting(4, 16 * MIB, direct=True)]
        rig.measure_best(figure, trials(partial(time_one, path), settings))


def write(rig: Rig, figure: Figure) -> None:
    library()
    figure.size = rig.disk_size
    source = prepared(rig.image[: figure.size])
    syncs = figure.row == "synced"

    def time_one(setting: Setting, check: bool) -> float:
        opener = configure(setting)
        with rig.new_file(check) as path:
            start = rig.now()
            with opener(path, "w") as file:
                file.write(source, figure.size)
                if syncs:
                    sync(path)
                return rig.now() - start

    if syncs:
        settings = [Setting(16, direct=True), Setting(4, 16 * MIB, direct=True), Setting(4)]
    else:
        settings = [Setting(16), Setting(4), Setting(2), Setting(2, MIB), Setting(16, direct=True)]
    rig.measure_best(figure, trials(time_one, settings), finalists=1 if syncs else 2)

"""The rows, what Memquay aims at in each, and whether a run got there."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from .results import OURS, OURS_AGAIN, Figure

KVIKIO = "KvikIO"
PROBE = "the probe"
BESIDE_PROBE = "Memquay, beside the probe"
DISK = "the disk"
# By their names on the command line. The disk's own rate comes with Memquay's in its rows.
PEERS = {
    "probe": (PROBE,),
    "kvikio": (KVIKIO,),
    "prefetch": ("safetensors prefetch",),
    "safetensors": ("safetensors",),
    "fastsafetensors": ("fastsafetensors", "fastsafetensors, one buffer"),
    "instanttensor": ("InstantTensor",),
}


@dataclass(frozen=True)
class Standing:
    """One row's figures, by contender. A test gives None where a figure that would decide it is missing."""

    figures: dict[str, Figure]

    def rate(self, who: str) -> float | None:
        return self.figures[who].rate if who in self.figures else None

    def repeated(self) -> list[Figure]:
        """Ours again, if the row has that. No target counts it."""
        return [self.figures[OURS_AGAIN]] if OURS_AGAIN in self.figures else []

    def peers(self) -> list[Figure]:
        return [figure for who, figure in self.figures.items() if who not in (OURS, OURS_AGAIN, BESIDE_PROBE)]

    def of_link(self, share: float) -> bool | None:
        ours = self.figures.get(OURS)
        return ours.rate >= share * ours.link if ours and ours.rate and ours.link else None

    def times(self, factor: float, who: str, us: str = OURS) -> bool | None:
        ours, theirs = self.rate(us), self.rate(who)
        return ours >= factor * theirs if ours and theirs else None

    def times_each_peer(self, factor: float) -> bool | None:
        return all_of(*(self.times(factor, peer.who) for peer in self.peers())) if self.peers() else None


def all_of(*tests: bool | None) -> bool | None:
    return False if False in tests else None if None in tests else True


def any_of(*tests: bool | None) -> bool | None:
    return True if True in tests else None if None in tests else False


@dataclass(frozen=True)
class Row:
    work: str
    target: str
    test: Callable[[Standing], bool | None]

    def verdict(self, standing: Standing) -> str:
        return {True: "held", False: "missed", None: "undecided"}[self.test(standing)]


ROWS = {
    "cached": Row(
        "cached file",
        "93% of the link or 98% of the probe, and no slower than KvikIO",
        lambda got: all_of(
            any_of(got.of_link(0.93), got.times(0.98, PROBE, BESIDE_PROBE)), got.times(1, KVIKIO)
        ),
    ),
    "two-cores": Row(
        "cached file, on 2 cores",
        "60% of the link, and twice KvikIO",
        lambda got: all_of(got.of_link(0.6), got.times(2, KVIKIO)),
    ),
    "widen": Row("cached file, BF16 to F32", "90% of the link", lambda got: got.of_link(0.9)),
    "narrow": Row("cached file, F32 to BF16", "90% of the link", lambda got: got.of_link(0.9)),
    "checkpoint": Row(
        "cached checkpoint, open to ready",
        "80% of the link, and twice the best peer",
        lambda got: all_of(got.of_link(0.8), got.times_each_peer(2)),
    ),
    "first": Row("the first load in a process", "60% of the link", lambda got: got.of_link(0.6)),
    "scattered": Row("scattered 64 KiB reads", "3 times KvikIO", lambda got: got.times(3, KVIKIO)),
    "uncached": Row("uncached file", "90% of the disk", lambda got: got.times(0.9, DISK)),
    "synced": Row("device to a new file, synced", "90% of the disk", lambda got: got.times(0.9, DISK)),
    "unsynced": Row(
        "device to a new file, not synced", "no slower than KvikIO", lambda got: got.times(1, KVIKIO)
    ),
}


def standings(figures: Iterable[Figure]) -> dict[str, Standing]:
    """Of the rows that have figures, in the order of ROWS."""
    by_row: dict[str, dict[str, Figure]] = {name: {} for name in ROWS}
    for figure in figures:
        by_row[figure.row][figure.who] = figure
    return {name: Standing(row) for name, row in by_row.items() if row}

"""What a comparison is asked, and what it finds."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

KIB = 1 << 10
MIB = 1 << 20
GIB = 1 << 30
OURS = "Memquay"
OURS_AGAIN = "Memquay, read again"  # in the same context, which may have kept the file's pages pinned


@dataclass(frozen=True)
class Plan:
    build: Path
    device: str  # cuda:0 or host:0
    folder: Path
    size: int
    runs: int
    rows: tuple[str, ...]
    patience: float  # seconds for which a worker may be silent
    peers: tuple[str, ...]
    stream: str  # adopted or own, as for `memquay bench`


@dataclass
class Figure:
    """One contender's result in one row. Rates are in GB/s, of file bytes."""

    row: str
    who: str
    size: int = 0
    rate: float | None = None  # the median; None: not run, and the note says why
    link: float | None = None  # measured in turn with it
    note: str = ""  # its route, or its best setting
    rates: list[float] = field(default_factory=list)  # of each timed run
    tried: dict[str, float | str] = field(default_factory=dict)  # each setting's rate, or its failure

    def __str__(self) -> str:
        if self.rate is None:
            return f"{self.row:10} {self.who:28} not run: {self.note}"
        share = f"{self.rate / self.link:4.0%} of {self.link:.1f}" if self.link else ""
        return f"{self.row:10} {self.who:28} {self.rate:6.2f} GB/s {share:13} {self.note}"


def describe(error: BaseException) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split())[:300]

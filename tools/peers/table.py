"""The results as a Markdown table."""

from __future__ import annotations

from collections.abc import Iterable

from .results import GIB, MIB, OURS, Figure
from .targets import BESIDE_PROBE, PROBE, ROWS, Standing, standings

HEADINGS = ("Work", "Size", "Memquay, GB/s", "Of the link", "Others, GB/s", "Target", "Result")


def size_text(size: int) -> str:
    if size % GIB == 0:
        return f"{size // GIB} GiB"
    return f"{size // MIB} MiB" if size % MIB == 0 else f"{size / 1e9:.3g} GB"


def rate_text(rate: float) -> str:
    return f"{rate:.{1 if rate >= 10 else 2}f}"


def figure_text(figure: Figure) -> str:
    text = rate_text(figure.rate) if figure.rate else "not run"
    return f"{text} ({figure.note})" if figure.note else text


def peer_text(standing: Standing, peer: Figure) -> str:
    ours = standing.rate(BESIDE_PROBE if peer.who == PROBE else OURS)
    ratio = f", Memquay {ours / peer.rate:.2f}x" if ours and peer.rate else ""
    return f"{peer.who}: {figure_text(peer)}{ratio}"


def line(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |\n"


def markdown(caption: str, figures: list[Figure]) -> str:
    text = f"{caption}\n\n{line(HEADINGS)}{'|---' * len(HEADINGS)}|\n"
    for name, standing in standings(figures).items():
        row, ours = ROWS[name], standing.figures.get(OURS, Figure(name, OURS))
        size = size_text(ours.size) if ours.size else ""
        share = f"{ours.rate / ours.link:.1%} of {ours.link:.1f}" if ours.rate and ours.link else ""
        others = "<br>".join(peer_text(standing, peer) for peer in standing.peers())
        mine = "<br>".join(
            [figure_text(ours), *(f"read again: {figure_text(each)}" for each in standing.repeated())]
        )
        text += line([row.work, size, mine, share, others, row.target, row.verdict(standing)])
    return text

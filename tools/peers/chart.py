"""The results as an SVG bar chart, on one scale."""

from __future__ import annotations

from html import escape

from .results import OURS, Figure
from .table import rate_text
from .targets import DISK, PROBE, ROWS, standings

WIDTH, MARGIN, BARS_LEFT, BARS_WIDTH, LINE = 760, 16, 210, 490, 17
INK, FAINT, OUR_COLOUR, PEER_COLOUR, LIMIT_COLOUR = "#1f2328", "#656d76", "#0969da", "#8c959f", "#d0d7de"


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{escape(words)}</text>'


def bar(y: int, who: str, rate: float | None, scale: float) -> list[str]:
    colour = (
        OUR_COLOUR
        if who.startswith(OURS)
        else LIMIT_COLOUR
        if who in ("the link", PROBE, DISK)
        else PEER_COLOUR
    )
    length = (rate or 0) * scale
    return [
        text(BARS_LEFT - 8, y, who, 'text-anchor="end"'),
        f'<rect x="{BARS_LEFT}" y="{y - 11}" width="{length:.1f}" height="{LINE - 4}" fill="{colour}"/>',
        text(BARS_LEFT + length + 5, y, rate_text(rate) if rate else "not run"),
    ]


def svg(caption: str, figures: list[Figure]) -> str:
    fastest = max((rate or 0 for figure in figures for rate in (figure.rate, figure.link)), default=0)
    scale = BARS_WIDTH / (fastest or 1)
    y = MARGIN + 10
    parts = [text(MARGIN, y, f"GB/s. {caption}", f'fill="{FAINT}"')]
    for name, standing in standings(figures).items():
        row, ours = ROWS[name], standing.figures.get(OURS, Figure(name, OURS))
        y += LINE + 10
        parts.append(text(MARGIN, y, row.work, 'font-weight="bold"'))
        bars = [(figure.who, figure.rate) for figure in (ours, *standing.repeated(), *standing.peers())]
        if ours.link and "link" in row.target:
            bars.append(("the link", ours.link))
        for who, rate in bars:
            y += LINE
            parts += bar(y, who, rate, scale)
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + MARGIN}" '
        f'viewBox="0 0 {WIDTH} {y + MARGIN}" font-family="sans-serif" font-size="12" fill="{INK}">'
    )
    return "\n".join([opening, '<rect width="100%" height="100%" fill="#fff"/>', *parts, "</svg>\n"])

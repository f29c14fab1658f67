"""Throughput as an SVG bar chart."""

from html import escape

from .figures import OURS, REDIS, VALKEY, Figures
from .tables import amount

# Middle tones on no background, which show on a light page and on a dark one.
COLOURS = {OURS: "#2f81f7", REDIS: "#d9622b", VALKEY: "#8c959f"}
INK = "#737b85"
WIDTH, LEFT, LONGEST, TOP, BAR, GROUP = 760, 210, 390, 62, 12, 50
TITLE = "Requests a second, over the better of Redis and Valkey"


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'


def bar(x: float, y: float, width: float, name: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.0f}" height="{BAR - 1}" fill="{COLOURS[name]}"/>'


def chart(cases: Figures) -> str:
    height = TOP + GROUP * len(cases)
    unit = LONGEST / max(row[name]["per_second_lead"] for row in cases.values() for name in COLOURS)
    shapes = [text(LEFT, 18, TITLE, 'font-weight="bold"')]
    for place, name in enumerate(COLOURS):
        shapes += [bar(LEFT + 110 * place, 32, BAR, name), text(LEFT + 110 * place + 18, 42, name)]
    for group, (label, row) in enumerate(cases.items()):
        top = TOP + GROUP * group
        shapes.append(text(LEFT - 10, top + 22, label, 'text-anchor="end"'))
        for place, name in enumerate(COLOURS):
            lead, y = row[name]["per_second_lead"], top + BAR * place
            shapes.append(bar(LEFT, y, unit * lead, name))
            if name == OURS:
                words = f"{lead:.2f}\N{MULTIPLICATION SIGN} ({amount(row[name]['per_second'], 'per_second')})"
                shapes.append(text(LEFT + unit * max(lead, 1) + 6, y + 10, words))
    shapes.append(f'<path d="M{LEFT + unit:.0f} {TOP - 6}V{height - 8}" stroke="{INK}" stroke-dasharray="3"/>')
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        f'viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="13" fill="{INK}">'
    )
    return "\n".join([opening, f"<title>{TITLE}</title>", *shapes, "</svg>\n"])

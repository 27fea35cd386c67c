"""The routes on a map: as SVG, and in characters for a terminal."""

import re
from collections.abc import Callable
from html import escape
from itertools import cycle, pairwise

from branchwise.problems.inputs import Given, Point, clock
from branchwise.problems.routes.audit import audit
from branchwise.problems.routes.day import Day, Routes

SIDE, MARGIN, LINE = 640, 60, 20  # pixels
SKETCH_SIDE = 44  # columns
PENS = ".+*o~^"
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")  # Okabe and Ito's
KEY = "Square: the depot. Diamond: cold. Hollow: not served. Times are when service begins."
NOT_IN_XML = re.compile(r"[\x00-\x1f\ufffe\uffff]")
PAGE = """<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" font-family="sans-serif" \
font-size="12">
<title>{title}</title>
<style>text {{ paint-order: stroke; stroke: white; stroke-width: 3px }}</style>
<marker id="arrow" viewBox="-5 -5 10 10" markerWidth="6" markerHeight="6" orient="auto">\
<path d="M-4 -4L4 0L-4 4z" fill="#444"/></marker>
<rect width="100%" height="100%" fill="white"/>
{shapes}
</svg>
"""


def draw(day: Day | Given, routes: Routes) -> str:
    """Return a map of the routes as SVG."""
    day = Day.read(day)
    found, on_page = audit(day, routes), _projection(day, SIDE, MARGIN)
    places = {stop.id: on_page(stop.at) for stop in day.stops}
    depot = on_page(day.depot)
    shapes, legend, fills = [], [], dict[str, str]()
    for (van, stops), colour in zip(routes.items(), cycle(COLOURS)):
        if path := [places[stop] for stop in stops if stop in places]:
            shapes += [_arrow(*leg, colour) for leg in pairwise([depot, *path, depot])]
            legend.append((f"Van {van}: {', '.join(stops)}", colour))
            fills |= dict.fromkeys(stops, colour)
    shapes.append(f'<rect x="{depot[0] - 7}" y="{depot[1] - 7}" width="14" height="14"/>')
    for stop in day.stops:
        x, y = places[stop.id]
        outline = "m0 -8l8 8l-8 8l-8 -8z" if stop.cold else "m-5 0a5 5 0 1 0 10 0a5 5 0 1 0 -10 0"
        shapes.append(f'<path d="M{x} {y}{outline}" fill="{fills.get(stop.id, "white")}" stroke="black"/>')
        begins = f" {clock(found.begins[stop.id])}" if stop.id in found.begins else ""
        shapes.append(_text(x + 8, y - 8, stop.id + begins))
    title = f"{day.id}: {found.km:.1f} km"
    lines = [(title, "black"), *legend, (KEY, "#555")]
    shapes += [_text(LINE, SIDE + LINE * row, *line) for row, line in enumerate(lines)]
    height = SIDE + LINE * len(lines)
    return PAGE.format(width=SIDE + MARGIN, height=height, title=_as_text(title), shapes="\n".join(shapes))


def sketch(day: Day, routes: Routes) -> str:
    """Return a map of the routes in characters. A row spans twice the distance of a column."""
    on_page = _projection(day, SKETCH_SIDE, 0)
    places = {stop.id: on_page(stop.at) for stop in day.stops}
    depot, cells = on_page(day.depot), dict[tuple[int, int], str]()
    pens = dict(zip((van for van, stops in routes.items() if stops), cycle(PENS)))
    for van, pen in pens.items():
        for (x, y), (to_x, to_y) in pairwise([depot, *(places[stop] for stop in routes[van]), depot]):
            steps = max(abs(to_x - x) // 2, abs(to_y - y) // 2, 1)
            for share in (step / steps for step in range(steps)):
                cells[round(y + share * (to_y - y)) // 2, round(x + share * (to_x - x))] = pen
    labelled: set[tuple[int, int]] = set()
    for name, (x, y) in [("@", depot), *places.items()]:
        label = {(y // 2, x + offset): letter for offset, letter in enumerate(f" {name[:8]} ", -1)}
        if labelled.isdisjoint(label):  # one that would overwrite another is left out
            cells |= label
            labelled |= {cell for cell, letter in label.items() if letter != " "}
    rows = range(1 + max(row for row, _ in cells))
    lines = ("".join(cells.get((row, x), " ") for x in range(SKETCH_SIDE + 9)).rstrip() for row in rows)
    return "\n".join([*lines, "", ", ".join(["@ depot", *(f"{pen} van {van}" for van, pen in pens.items())])])


def _projection(day: Day, side: int, margin: int) -> Callable[[Point], tuple[int, int]]:
    """Return a function from map to page coordinates, with north up and equal scales."""
    xs, ys = zip(day.depot, *(stop.at for stop in day.stops), strict=True)
    left, top = min(xs), max(ys)
    scale = (side - 2 * margin) / max(max(xs) - left, top - min(ys), 1e-3)
    return lambda at: (round(margin + (at[0] - left) * scale), round(margin + (top - at[1]) * scale))


def _arrow(start: Point, end: Point, colour: str) -> str:
    middle = (start[0] + end[0]) / 2, (start[1] + end[1]) / 2
    points = " ".join(f"{x},{y}" for x, y in (start, middle, end))
    return f'<polyline points="{points}" stroke="{colour}" stroke-width="2" marker-mid="url(#arrow)"/>'


def _text(x: float, y: float, words: str, colour: str = "black") -> str:
    return f'<text x="{x}" y="{y}" fill="{colour}">{_as_text(words)}</text>'


def _as_text(words: str) -> str:
    return escape(NOT_IN_XML.sub("\N{REPLACEMENT CHARACTER}", words))

"""Draws a report's plots as SVG element trees, which escape users' text when they are serialised."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple, get_args
from xml.etree.ElementTree import Element, SubElement

from branchwise.evaluation.confidence_intervals import Estimate
from branchwise.evaluation.marking import Miss
from branchwise.evaluation.report_data import ReportData
from branchwise.evaluation.summaries import Comparison, Distribution, Summary
from branchwise.evaluation.sweeps import Sweep

WIDTH, LEFT, RIGHT, ROW, TOP = 520, 130, 30, 28, 8
TALL = 220  # of a plot that has no rows
# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#888888")
VERDICT_COLOURS = {"ahead": COLOURS[2], "behind": COLOURS[5], "unclear": COLOURS[6]}
SHARES = (0, 0.25, 0.5, 0.75, 1)


class Plot(NamedTuple):
    caption: str
    drawing: Element
    legend: Sequence[str] = ()  # in the order of COLOURS


class Canvas:
    """An SVG drawing with an x axis and a grid, and methods to place shapes by value."""

    def __init__(self, height: int, ticks: Sequence[float], label: Callable[[float], str], left: int = LEFT):
        self.svg = Element("svg", viewBox=f"0 0 {WIDTH} {height + TOP + 24}", role="img")
        self._low, self._high, self._left = min(ticks), max(ticks), left
        self.bottom = height + TOP
        for tick in ticks:
            self.add("line", "grid", x1=self.x(tick), x2=self.x(tick), y1=TOP, y2=self.bottom)
            self.text(label(tick), self.x(tick), self.bottom + 14, "middle")

    def x(self, value: float) -> float:
        return self._left + (WIDTH - self._left - RIGHT) * (value - self._low) / (self._high - self._low or 1)

    def y(self, share: float) -> float:
        return self.bottom - (self.bottom - TOP) * share

    def row(self, place: float, name: str) -> float:
        """Label a row, and return its y coordinate."""
        self.text(name, self._left - 10, y := TOP + ROW * (place + 0.5), "end")
        return y

    def share_axis(self) -> None:
        for share in SHARES:
            self.add("line", "grid", x1=self._left, x2=WIDTH - RIGHT, y1=self.y(share), y2=self.y(share))
            self.text(f"{share:.0%}", self._left - 10, self.y(share), "end")

    def point(self, x: float, score: Estimate, colour: str) -> None:
        """Draw a score with a vertical error bar."""
        self.add("line", "reach", x1=x, x2=x, y1=self.y(score.low), y2=self.y(score.high), stroke=colour)
        self.add("circle", cx=x, cy=self.y(score.mean), r=5, fill=colour)

    def span(self, y: float, low: float, middle: float, high: float, colour: str) -> None:
        """Draw a horizontal interval with a dot at `middle`."""
        self.add("line", "reach", x1=self.x(low), x2=self.x(high), y1=y, y2=y, stroke=colour)
        self.add("circle", cx=self.x(middle), cy=y, r=5, fill=colour)

    def text(self, words: str, x: float, y: float, anchor: str) -> None:
        self.add("text", anchor, x=x, y=y).text = words

    def add(self, tag: str, style: str = "", **values: float | str) -> Element:
        written = {name: each if isinstance(each, str) else f"{each:.1f}" for name, each in values.items()}
        return SubElement(self.svg, tag, written | ({"class": style} if style else {}))


def plots(report: ReportData) -> Iterator[Plot]:
    """Yield the plots for which the report has data."""
    overall = report.overall
    yield _scores(overall)
    yield from _gains(overall)
    yield from _value_for_tokens(overall)
    yield _outcomes(overall.methods)
    yield from _pruned_and_kept(overall.methods)
    for name, sweep in report.sweeps.items():
        yield _sweep(name, sweep, overall.metric)


def _scores(group: Comparison) -> Plot:
    canvas = Canvas(ROW * len(group.methods), SHARES, "{:.0%}".format)
    for place, (method, each) in enumerate(group.methods.items()):
        canvas.span(canvas.row(place, method), each.score.low, each.score.mean, each.score.high, COLOURS[0])
    return Plot(f"Score ({group.metric}), with its 95% interval", canvas.svg)


def _gains(group: Comparison) -> Iterator[Plot]:
    if gains := group.gains:
        furthest = max(max(-gain.low, gain.high) for gain in gains.values())
        reach = next(each for each in (0.1, 0.2, 0.5, 1) if each >= furthest)
        ticks = [reach * step / 2 for step in range(-2, 3)]
        canvas = Canvas(ROW * len(gains), ticks, lambda tick: f"{100 * tick:+.0f}" if tick else "0")
        canvas.add("line", "zero", x1=canvas.x(0), x2=canvas.x(0), y1=TOP, y2=canvas.bottom)
        for place, (method, gain) in enumerate(gains.items()):
            colour = VERDICT_COLOURS[gain.verdict]
            canvas.span(canvas.row(place, method), gain.low, gain.mean, gain.high, colour)
        yield Plot("Points over plain RAG on the same cases; grey is unclear", canvas.svg)


def _value_for_tokens(group: Comparison) -> Iterator[Plot]:
    if most := max(each.tokens for each in group.methods.values()):
        canvas = Canvas(TALL, _ticks(0, most), "{:,.0f}".format, left=50)
        canvas.share_axis()
        for each, colour in zip(group.methods.values(), COLOURS * 2, strict=False):
            canvas.point(canvas.x(each.tokens), each.score, colour)
        yield Plot(
            "Score against tokens a case: up and to the left is better", canvas.svg, list(group.methods)
        )


def _outcomes(summaries: Mapping[str, Summary]) -> Plot:
    canvas = Canvas(ROW * len(summaries), SHARES, "{:.0%}".format)
    for place, (method, each) in enumerate(summaries.items()):
        y, start = canvas.row(place, method), 0.0
        for count, colour in zip(each.misses.values(), COLOURS, strict=False):
            left, start = canvas.x(start), start + count / each.cases
            canvas.add("rect", x=left, y=y - 9, width=canvas.x(start) - left, height=18, fill=colour)
    return Plot("Misses by cause, as a share of all cases", canvas.svg, get_args(Miss))


def _pruned_and_kept(summaries: Mapping[str, Summary]) -> Iterator[Plot]:
    pairs = {
        name: (each.kept_scores, each.pruned_scores) for name, each in summaries.items() if each.pruned_scores
    }
    spreads: list[Distribution] = [spread for pair in pairs.values() for spread in pair if spread]
    if values := [value for spread in spreads for value in spread.quartiles]:
        canvas = Canvas(2 * ROW * len(pairs), _ticks(min(0, *values), max(values)), "{:g}".format)
        for place, (method, pair) in enumerate(pairs.items()):
            y = canvas.row(2 * place + 0.5, method)
            for spread, offset, colour in zip(pair, (-7, 7), COLOURS, strict=False):
                if spread:
                    canvas.span(y + offset, *spread.quartiles, colour)
        yield Plot("Scores of branches: median and quartiles", canvas.svg, ("kept", "pruned"))


def _sweep(name: str, sweep: Sweep, metric: str) -> Plot:
    canvas = Canvas(TALL, [point.value for point in sweep.points], "{:g}".format, left=50)
    canvas.share_axis()
    line = " ".join(
        f"{canvas.x(each.value):.1f},{canvas.y(each.summary.score.mean):.1f}" for each in sweep.points
    )
    canvas.add("polyline", "reach", points=line, stroke=COLOURS[0], fill="none")
    for each in sweep.points:
        canvas.point(canvas.x(each.value), each.summary.score, COLOURS[each.value == sweep.enough])
    return Plot(f"Score ({metric}) by {name}", canvas.svg, ("tried", "enough"))


def _ticks(low: float, high: float) -> list[float]:
    """Return round tick values that span `low` to `high`."""
    rough = (high - low or 1) / 5
    unit = 10.0 ** int(f"{rough:e}".partition("e")[2])
    step = next(unit * each for each in (1, 2, 5, 10) if unit * each >= rough)
    return [step * count for count in range(int(low // step), int(high // step) + 2)]

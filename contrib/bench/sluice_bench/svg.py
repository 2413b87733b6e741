"""The few shapes that the charts are made of."""
import math
from dataclasses import dataclass
from xml.etree import ElementTree

INK = "#24292f"
MUTED = "#656d76"
GRID = "#e3e6ea"


@dataclass(frozen=True)
class LogScale:
    """Maps the values low .. high onto the pixels start .. end."""
    low: float
    high: float
    start: float
    end: float

    def __call__(self, value: float) -> float:
        share = math.log(value / self.low) / math.log(self.high / self.low)
        return self.start + share * (self.end - self.start)

    def decades(self) -> list[float]:
        powers = range(math.ceil(math.log10(self.low)), math.floor(math.log10(self.high)) + 1)
        return [10.0 ** power for power in powers]


class Canvas:
    def __init__(self, width: int, height: int, title: str, subtitle: str) -> None:
        self._root = ElementTree.Element("svg", {
            "xmlns": "http://www.w3.org/2000/svg", "viewBox": f"0 0 {width} {height}",
            "width": str(width), "height": str(height), "role": "img",
            "font-family": "Helvetica, Arial, sans-serif", "font-size": "12"})
        self.add("title").text = title
        self.add("rect", width=width, height=height, rx=6, fill="white")  # readable on dark pages
        self.add("text", x=16, y=26, font_size=15, font_weight="bold", fill=INK).text = title
        self.text(16, 44, subtitle, colour=MUTED)

    def add(self, tag: str, **attributes: float | str) -> ElementTree.Element:
        return ElementTree.SubElement(self._root, tag, {
            name.replace("_", "-"): value if isinstance(value, str) else f"{round(value, 1):g}"
            for name, value in attributes.items()})

    def text(self, x: float, y: float, words: str, anchor: str = "start",
             colour: str = INK) -> None:
        self.add("text", x=x, y=y, text_anchor=anchor, fill=colour).text = words

    def line(self, points: list[tuple[float, float]], colour: str = GRID, width: float = 1) -> None:
        self.add("polyline", points=" ".join(f"{x:.1f},{y:.1f}" for x, y in points), fill="none",
                 stroke=colour, stroke_width=width)

    def __str__(self) -> str:
        ElementTree.indent(self._root, "")
        return ElementTree.tostring(self._root, encoding="unicode") + "\n"

"""Text becomes `Html` only by being escaped, in `_tag`."""

import html
import math
from collections.abc import Iterable
from importlib import resources
from typing import Any

from .._base.text import cell_text, printable

STYLE = resources.files(__package__) / "report.css"
# A browser slows down with more, and nobody reads them.
_MAX_ROWS = 2000
_PLOT_WIDTH, _PLOT_HEIGHT, _MARGIN = 240, 16, 5
_SIDE, _GUTTER = 260, 48


class Html(str):
    pass


def _tag(name: str, *children: str, **attributes: object) -> Html:
    given = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{html.escape(str(value))}"'
        for key, value in attributes.items()
    )
    inner = (each if isinstance(each, Html) else html.escape(printable(each)) for each in children)
    return Html(f"<{name}{given}>{''.join(inner)}</{name}>")


def paragraph(text: str) -> Html:
    return _tag("p", text)


def bullets(lines: Iterable[str]) -> Html:
    return _tag("ul", *(_tag("li", line) for line in lines))


def section(title: str, *parts: Html) -> Html:
    """Sections within it move one level of heading down."""
    lowered = (Html(part.replace("<h2>", "<h3>").replace("</h2>", "</h3>")) for part in parts)
    return _tag("section", _tag("h2", title), *lowered)


def page(title: str, parts: Iterable[Html]) -> str:
    head = Html(
        '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
        '<meta http-equiv="Content-Security-Policy" '
        "content=\"default-src 'none'; style-src 'unsafe-inline'\">"
    )
    style = _tag("style", Html(STYLE.read_text("utf-8")))
    body = _tag("body", _tag("main", _tag("h1", title), *parts))
    whole = _tag("html", _tag("head", head, _tag("title", title), style), body, lang="en")
    return f"<!doctype html>\n{whole}\n"


def table(frame: Any, caption: str, *, plotted: str) -> Html:
    """A DataFrame, with a plot of one column, and of `low` and `high` if it has them."""
    shown = frame.head(_MAX_ROWS)
    kinds = ["number" if dtype.kind in "if" else "text" for dtype in shown.dtypes]
    names = [str(name).replace("_", " ") for name in shown.columns]
    heads = [
        _tag("th", name, scope="col", class_=kind)
        for name, kind in zip([*names, "plot"], [*kinds, "text"], strict=True)
    ]
    ends = [shown.get(name, shown[plotted]).tolist() for name in ("low", plotted, "high")]
    rows = [
        _tag(
            "tr",
            *(_tag("td", _text(cell), class_=kind) for cell, kind in zip(row, kinds, strict=True)),
            _tag("td", plot),
        )
        for row, plot in zip(shown.itertuples(index=False), _plots(*ends), strict=True)
    ]
    more = f": the first {len(shown):,} of {len(frame):,} rows" * (len(frame) > len(shown))
    head, title = _tag("thead", _tag("tr", *heads)), _tag("caption", caption + more)
    whole = _tag("table", title, head, _tag("tbody", *rows))
    return _tag("div", whole, class_="scrolls", tabindex=0, role="group", aria_label=caption)


def _text(cell: Any) -> str:
    return ("yes" if cell else "") if isinstance(cell, bool) else cell_text(cell)


def _plots(lows: list[float], means: list[float], highs: list[float]) -> list[Html]:
    """A dot and a bar for each row, all on one scale, with a line at 0 if that is near."""
    finite = [each for each in (*lows, *highs) if math.isfinite(each)] or [0.0]
    start, end, middle = min(finite), max(finite), _PLOT_HEIGHT / 2
    start = min(start, 0) if start < end - start else start

    def across(value: float) -> float:
        share = min(max((value - start) / (end - start), 0), 1) if end > start else 0.5
        return round(_MARGIN + share * (_PLOT_WIDTH - 2 * _MARGIN), 1)

    zero = _tag("line", x1=across(0), x2=across(0), y1=0, y2=_PLOT_HEIGHT, class_="zero")
    return [
        _tag(
            "svg",
            *[zero] * (start <= 0 <= end),
            _tag("line", x1=across(low), x2=across(high), y1=middle, y2=middle),
            _tag("circle", cx=across(mean), cy=middle, r=3.5),
            width=_PLOT_WIDTH,
            height=_PLOT_HEIGHT,
            aria_hidden="true",
        )
        for low, mean, high in zip(lows, means, highs, strict=True)
    ]


def shares_against(*columns: Iterable[float], names: tuple[str, str]) -> Html:
    """A square plot of points, from columns of shares: across, up, and the ends of a bar."""

    def place(across: float, up: float) -> tuple[float, float]:
        return round(_GUTTER + across * _SIDE, 1), round(_PLOT_HEIGHT + (1 - up) * _SIDE, 1)

    def line(start: tuple[float, float], end: tuple[float, float], **attributes: str) -> Html:
        (x1, y1), (x2, y2) = place(*start), place(*end)
        return _tag("line", x1=x1, y1=y1, x2=x2, y2=y2, **attributes)

    def label(text: str, across: float, up: float, turn: int = 0) -> Html:
        x, y = place(across, up)
        return _tag("text", text, x=x, y=y, transform=f"rotate({turn} {x} {y})")

    parts = [line((0, 0), end, class_="zero") for end in ((1, 0), (1, 1), (0, 1))]
    for share in (0, 0.5, 1):
        parts += [label(f"{share:.0%}", share, -0.07), label(f"{share:.0%}", -0.03, share, -90)]
    parts += [label(names[0], 0.5, -0.15), label(names[1], -0.11, 0.5, -90)]
    points = list(zip(*columns, strict=True))
    for across, up, low, high in points:
        x, y = place(across, up)
        parts += [line((across, low), (across, high)), _tag("circle", cx=x, cy=y, r=3.5)]
    said = "; ".join(f"{names[0]} {each[0]:.0%}, {names[1]} {each[1]:.0%}" for each in points)
    size = _SIDE + _GUTTER + 2 * _PLOT_HEIGHT
    return _tag("svg", *parts, width=size, height=size, role="img", aria_label=said.lower())

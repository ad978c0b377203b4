"""Runs inside a job, never in the service: `python3 harness.py` with `plot.py`, `picture.py` or `diagram.svg`.

It saves the figure that the code leaves open, and writes what that figure really shows to `drawn.json`.
"""

import json
import math
import re
import runpy
import sys
from pathlib import Path
from typing import Any

import matplotlib

matplotlib.use("Agg")

import matplotlib.pyplot as plt
from matplotlib import collections, container, patches

OKABE_ITO = ["#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#000000"]
STYLE: Any = {
    "axes.prop_cycle": f"cycler('color', {OKABE_ITO})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "figure.figsize": (4.8, 2.7),
    "figure.constrained_layout.use": True,
    "font.size": 9,
    "legend.frameon": False,
    "pdf.fonttype": 42,
}


def tick_names(axis: Any) -> dict[float, str]:
    """The labels of an axis that names things. Ticks that only give their own position are a scale."""
    if type(axis.get_major_locator()).__name__ not in ("FixedLocator", "StrCategoryLocator"):
        return {}
    labels = [label.get_text() for label in axis.get_ticklabels()]
    ticks = dict(zip(map(float, axis.get_ticklocs()), labels, strict=False))
    stated = [(at, re.fullmatch(r"([-−]?[\d,]*\.?\d+)[%x×]?|\$.*mathdefault.*", label)) for at, label in ticks.items()]
    is_scale = all(found and (not found[1] or math.isclose(at, number(found[1]), abs_tol=1e-9)) for at, found in stated)
    return {} if is_scale else ticks


def number(text: str) -> float:
    return float(text.replace(",", "").replace("−", "-"))


def series(axes: Any, kind: str, artist: Any, points: Any) -> dict[str, Any]:
    pairs = [(float(x), float(y)) for x, y in points if math.isfinite(x) and math.isfinite(y)]
    ticks, along = (tick_names(axes.xaxis), 0) if tick_names(axes.xaxis) else (tick_names(axes.yaxis), 1)
    names = [next((name for at, name in ticks.items() if abs(at - pair[along]) < 0.5), "") for pair in pairs]
    label = str(artist.get_label() or "")
    return {
        "kind": kind,
        "label": "" if label.startswith("_") else label,
        "x": [x for x, _ in pairs],
        "y": [y for _, y in pairs],
        "names": names if ticks else [],
    }


def bar_end(bar: Any, orientation: str | None) -> tuple[float, float]:
    x, y = bar.get_center()
    return (bar.get_width(), y) if orientation == "horizontal" else (x, bar.get_height())


def line_series(axes: Any, line: Any) -> dict[str, Any]:
    kind = "line"
    if line.get_transform() == axes.get_yaxis_transform(which="grid"):
        kind = "level_y"
    elif line.get_transform() == axes.get_xaxis_transform(which="grid"):
        kind = "level_x"
    return series(axes, kind, line, line.get_xydata())


def collection_series(axes: Any, drawn: Any) -> dict[str, Any]:
    if isinstance(drawn, collections.PathCollection):
        return series(axes, "points", drawn, drawn.get_offsets())
    if isinstance(drawn, collections.LineCollection):
        return series(axes, "interval", drawn, [point for segment in drawn.get_segments() for point in segment])
    if isinstance(drawn, collections.PolyCollection):
        paths: Any = drawn.get_paths()
        return series(axes, "band", drawn, [point for path in paths for point in path.vertices])
    return {"kind": f"unchecked {type(drawn).__name__}"}


def panel(axes: Any) -> dict[str, Any]:
    groups = [group for group in axes.containers if isinstance(group, container.BarContainer)]
    bars = {bar for group in groups for bar in group}
    found = [series(axes, "bars", group, [bar_end(bar, group.orientation) for bar in group]) for group in groups]
    found += [line_series(axes, line) for line in axes.lines]
    found += [collection_series(axes, drawn) for drawn in axes.collections]
    loose = [shape for shape in axes.patches if shape not in bars and not isinstance(shape, patches.FancyArrowPatch)]
    found += [{"kind": f"unchecked {type(shape).__name__}"} for shape in [*loose, *axes.images, *axes.tables]]
    return {
        "x_label": axes.get_xlabel(),
        "y_label": axes.get_ylabel(),
        "x_is_named": bool(tick_names(axes.xaxis)),
        "y_is_named": bool(tick_names(axes.yaxis)),
        "series": [one for one in found if one.get("x") or one["kind"].startswith("unchecked")],
    }


def words(figure: Any) -> list[str]:
    """All text but the numbers along the axes."""
    texts = [text.get_text() for text in figure.texts]
    for axes in figure.axes:
        texts += [axes.get_title(place) for place in ("left", "center", "right")]
        texts += [axes.get_xlabel(), axes.get_ylabel(), *(text.get_text() for text in axes.texts)]
        texts += [*tick_names(axes.xaxis).values(), *tick_names(axes.yaxis).values()]
    legends = filter(None, [*figure.legends, *(axes.get_legend() for axes in figure.axes)])
    return [text for text in texts + [text.get_text() for legend in legends for text in legend.get_texts()] if text]


def draw_picture(source: str) -> None:
    """Nothing checks its shapes, so it must come from the run's files, and has no scale to read a result from."""
    opened: list[str] = []
    sys.addaudithook(lambda event, arguments: opened.append(str(arguments[0])) if event == "open" else None)
    runpy.run_path(source, run_name="__main__")
    if not any(Path(name).resolve().is_relative_to(Path("output").resolve()) for name in list(opened)):
        sys.exit("a picture must be drawn from a file in output/")
    for axes in plt.gcf().axes if plt.get_fignums() else ():
        for axis in (axes.xaxis, axes.yaxis, getattr(axes, "zaxis", axes.xaxis)):
            axis.set_ticks([])
            axis.set_ticks([], minor=True)


def main(source: str) -> None:
    matplotlib.rcParams.update(STYLE)
    close, plt.close = plt.close, lambda *args, **kwargs: None  # code that tidies up must still leave its figure
    if source.endswith(".svg"):
        runpy.run_path("diagram.py")["draw"](Path(source).read_text(encoding="utf-8"))
    elif source == "picture.py":
        draw_picture(source)
    else:
        runpy.run_path(source, {"data": json.loads(Path("data.json").read_bytes())}, "__main__")
    if not plt.get_fignums():
        sys.exit("the code drew no figure")
    figure = plt.figure(plt.get_fignums()[-1])
    figure.savefig("figure.pdf", bbox_inches="tight", metadata={"CreationDate": None})
    figure.savefig("figure.png", bbox_inches="tight", dpi=200)
    panels = [panel(axes) for axes in figure.axes if source == "plot.py"]
    Path("drawn.json").write_text(json.dumps({"panels": panels, "words": words(figure)}))
    close(figure)


if __name__ == "__main__":
    main(sys.argv[1])

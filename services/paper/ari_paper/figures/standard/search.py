"""The one measurement of each configuration, in the order in which the search made them."""

import json
from pathlib import Path

import matplotlib.pyplot as plt
from matplotlib import ticker

data = json.loads(Path("data.json").read_bytes())
tried = data["configurations"]
values = [one["measurements"][data["metric"]] for one in tried]
roles = [
    "baseline" if one["id"] == data["baseline"] else "selected" if one["id"] == data["best"] else "other"
    for one in tried
]
figure, axes = plt.subplots()
for role, marker, colour in (("baseline", "s", "C1"), ("selected", "D", "C0"), ("other", "o", "0.5")):
    if places := [at for at in range(len(tried)) if roles[at] == role]:
        axes.scatter(places, [values[at] for at in places], s=28, marker=marker, color=colour, label=role, zorder=3)
axes.axhline(values[roles.index("baseline")], color="C1", linewidth=0.8, linestyle="--")
crowded = len(tried) > 9
axes.set_xticks(range(len(tried)), [one["id"] for one in tried], rotation=90 if crowded else 0)
axes.tick_params(axis="x", labelsize=max(4, min(9, 260 / len(tried))))
axes.set(xlim=(-0.6, len(tried) - 0.4), xlabel="Configuration, in order of creation", ylabel=data["axis_label"])
if min(values) > 0 and max(values) > 8 * min(values):
    axes.set(yscale="log", ylabel=f"{data['axis_label']}, log scale")
    axes.yaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if max(values) < 300 * min(values) else (1,)))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter(ticker.NullFormatter())
axes.margins(y=0.1)
axes.grid(axis="y", color="0.92")
axes.set_axisbelow(True)
figure.legend(loc="outside upper center", ncols=3)

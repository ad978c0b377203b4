"""The reruns of the baseline and the finalists, with each mean and its 95% interval."""

import json
from pathlib import Path

import matplotlib.pyplot as plt
from matplotlib import ticker

data = json.loads(Path("data.json").read_bytes())
arms = [one for one in data["configurations"] if one["confirmed"]]
arms.sort(key=lambda one: one["id"] != data["baseline"])
figure, axes = plt.subplots()
for at, arm in enumerate(arms):
    estimate, reruns = arm["confirmed"], arm["reruns"]
    beside = [at - 0.08 - 0.2 * run / len(reruns) for run in range(len(reruns), 0, -1)]
    axes.scatter(beside, reruns, s=12, color="0.55", linewidths=0, label=None if at else "one rerun")
    below, above = estimate["mean"] - estimate["low"], estimate["high"] - estimate["mean"]
    label = None if at else "mean and 95% interval"
    axes.errorbar(
        [at + 0.08], [estimate["mean"]], [[below], [above]], fmt="D", ms=4, color="C0", capsize=4, label=label
    )
names = [arm["id"] + ("\n(baseline)" if arm["id"] == data["baseline"] else "") for arm in arms]
axes.set_xticks(range(len(arms)), names)
axes.set(xlim=(-0.6, len(arms) - 0.4), xlabel="Configuration", ylabel=data["axis_label"])
values = [value for arm in arms for value in (arm["confirmed"]["low"], arm["confirmed"]["high"], *arm["reruns"])]
if min(values) > 0 and max(values) > 8 * min(values):
    axes.set(yscale="log", ylabel=f"{data['axis_label']}, log scale")
    axes.yaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if max(values) < 300 * min(values) else (1,)))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter(ticker.NullFormatter())
axes.grid(axis="y", color="0.92")
axes.set_axisbelow(True)
figure.legend(loc="outside upper center", ncols=2)

"""Drawing figures in a job."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ari_paper.figures.charts import Plot, Words
from ari_paper.figures.check import Drawn, axis_labels, problems_in
from ari_paper.figures.placing import sizes
from ari_paper.science.context import Configuration, Context
from ari_shared.base.errors import BadInput
from ari_shared.contracts.jobs import PLOTTING, RUN_JOB, JobRequest, Receipt
from ari_shared.contracts.paper import FigureKind, Page
from ari_shared.runtime.task import Task
from ari_shared.store.results import job_output
from ari_shared.store.snapshots import Entry
from ari_shared.store.workspace import digest

HERE = Path(__file__).parent
SOURCE_NAMES = {"plot": "plot.py", "picture": "picture.py", "svg": "diagram.svg"}


@dataclass(frozen=True)
class Plan:
    kind: FigureKind
    source: str
    caption: str
    name: str = ""
    """Of a plot of the system's, whose source is a chart."""


@dataclass(frozen=True)
class Drawing:
    plan: Plan
    receipt: Receipt
    path: Path
    """Of its source in the job. The figure lies beside that."""
    drawn: Drawn
    problems: list[str]


def figure_data(context: Context) -> dict[str, Any]:
    """`data.json`, which a model's plotting code reads."""
    key, words = context.metric.key, Words(context)
    fields = {"id", "parent", "label", "params", "measurements", "reruns"}
    return {
        "metric": key,
        "axis_label": words.axis(key),
        "labels": axis_labels(context),
        "higher_is_better": context.metric.higher_is_better,
        "baseline": context.baseline,
        "best": context.best,
        "configurations": [
            one.model_dump(include=fields)
            | {"name": words.name(one.id)}
            | {"confirmed": one.estimates[key].model_dump() if key in one.estimates else None}
            | {"others_confirmed": _other_estimates(one, key)}
            for one in context.configurations
        ],
    }


def _other_estimates(one: Configuration, key: str) -> dict[str, dict[str, float]]:
    fields = {"mean", "sd", "low", "high"}
    return {name: estimate.model_dump(include=fields) for name, estimate in one.estimates.items() if name != key}


async def draw(task: Task, step: str, plan: Plan, context: Context, page: Page) -> Drawing:
    """A model's figure, which is checked."""
    name = SOURCE_NAMES[plan.kind]
    outputs = {f"output/{path}": entry for path, entry in context.outputs.items() if plan.kind == "picture"}
    data = outputs | {"data.json": json.dumps(figure_data(context)).encode()}
    (drawing,) = await _draw_all(task, step, {name: plan}, page, data)
    if not drawing.problems:
        drawing.problems.extend(problems_in(drawing.drawn, context, is_diagram=plan.kind != "plot"))
    return drawing


async def draw_plots(task: Task, plots: Sequence[Plot], page: Page) -> list[Drawing]:
    """The system's own, in one job."""
    plans = [Plan("plot", plot.chart.model_dump_json(), plot.caption, plot.name) for plot in plots]
    named = {f"{at}/chart.json": plan for at, plan in enumerate(plans)}
    return await _draw_all(task, f"plots-{digest(repr(plans))}", named, page, {}) if plans else []


async def _draw_all(
    task: Task, step: str, plans: dict[str, Plan], page: Page, data: Mapping[str, bytes | Entry]
) -> list[Drawing]:
    contents = {helper: (HERE / helper).read_bytes() for helper in ("harness.py", "diagram.py", "chart.py")}
    contents |= {name: plan.source.encode(errors="replace") for name, plan in plans.items()}
    request = JobRequest(
        command=f"python3 harness.py {' '.join(plans)}",
        snapshot=task.run.snapshots.put(None, {**contents, **data, "sizes.json": json.dumps(sizes(page)).encode()}),
        environment=PLOTTING,
        seconds=180,
        purpose="paper",
    )
    receipt = await task.call(step, RUN_JOB, request)
    return [_drawing(task, plan, receipt, Path(name)) for name, plan in plans.items()]


def _drawing(task: Task, plan: Plan, receipt: Receipt, path: Path) -> Drawing:
    try:
        written = task.run.snapshots.read(receipt.output, str(path.with_name("drawn.json")), limit=2**21)
        return Drawing(plan, receipt, path, Drawn.model_validate_json(written), [])
    except (BadInput, ValidationError):
        problem = "it ended early, or drew too many points to check"
    if receipt.state != "completed":
        errors = job_output(task.run, receipt.job_id, "stderr").strip().splitlines()
        problem = f"it failed: {' '.join(errors[-3:])[-500:] or receipt.reason}"
    return Drawing(plan, receipt, path, Drawn(panels=[], words=[]), [problem])

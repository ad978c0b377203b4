"""The figure operations: the system's plots of the designs, and a model's own figures where they pass the check."""

import asyncio
import json
import logging
from collections.abc import Sequence
from functools import partial
from itertools import count

from pydantic import Field

from ari_paper.build.editing import edited_files
from ari_paper.build.latexmk import measure_page
from ari_paper.figures.charts import Plot, Words
from ari_paper.figures.draw import Drawing, Plan, draw, draw_plots, figure_data
from ari_paper.figures.placing import share_and_span
from ari_paper.figures.plots import declared
from ari_paper.figures.usual import search_plot, usual_plots
from ari_paper.science.context import Context
from ari_paper.science.data import context_of
from ari_paper.science.numbers import Settings
from ari_paper.science.queries import SEARCH
from ari_paper.strategy import strategy
from ari_paper.writing.naming import ReadableNames, named_context, with_names
from ari_paper.writing.phrases import phrase
from ari_paper.writing.venues import document, find_venue, venue_of
from ari_shared.base import files
from ari_shared.base.errors import BadReply, BudgetSpent
from ari_shared.base.operations import Data
from ari_shared.base.prompts import templates
from ari_shared.base.text import read_text
from ari_shared.config.paper import STYLE_SUFFIXES
from ari_shared.contracts.paper import (
    GENERATE_FIGURES,
    GENERATE_FIGURES_LLM,
    Figure,
    FigureKind,
    FiguresMade,
    FiguresManifest,
    FiguresRequest,
    Page,
)
from ari_shared.runtime.service import handles
from ari_shared.runtime.task import Task
from ari_shared.store import layout, node_files
from ari_shared.store.study import Study
from ari_shared.store.workspace import Run, digest

log = logging.getLogger(__name__)
render = templates(__file__, "figures/prompts")
REPAIRS = 2
MAX_OWN = 2


class FigureCode(Data):
    kind: FigureKind = "plot"
    caption: str = Field(min_length=1)
    source: str = Field(min_length=1)
    """Python for a plot or a picture, or the SVG of a diagram."""


class FigureSet(Data):
    figures: list[FigureCode]


def read_manifest(run: Run) -> FiguresManifest:
    return run.read_optional(layout.FIGURES, FiguresManifest) or FiguresManifest()


@handles(GENERATE_FIGURES)
async def generate_figures(task: Task, request: FiguresRequest) -> FiguresMade:
    """With the names that the paper has, if it has any yet. No model is asked."""
    saved = task.run.read_optional(layout.PAPER_NAMES, ReadableNames)
    context = with_names(context_of(task.run), task.config.paper.language, saved.names if saved else [])
    return await _generate(task, request, context, use_model=False)


@handles(GENERATE_FIGURES_LLM)
async def generate_figures_llm(task: Task, request: FiguresRequest) -> FiguresMade:
    return await _generate(task, request, await named_context(task), use_model=True)


async def add_plots(task: Task, plots: Sequence[Plot], *, instead: bool = False) -> list[Figure]:
    """All the paper's figures, after drawing those of these plots that it lacks, `instead` of the designs' others."""
    manifest, wanted = read_manifest(task.run), {plot.name: plot for plot in plots}
    if wanted:
        if instead:
            manifest.figures = [one for one in manifest.figures if one.name in ("", SEARCH, *wanted)]
        lacking = [plot for plot in wanted.values() if plot.name not in {one.name for one in manifest.figures}]
        page = manifest.page or find_venue(task.config.paper.venue).page
        _add(task.run, manifest, await draw_plots(task, lacking, page), page)
    return manifest.figures


async def _generate(task: Task, request: FiguresRequest, context: Context, *, use_model: bool) -> FiguresMade:
    """The designs' plots come first. A model may fill the room that is left, and otherwise the search's course does."""
    run, most = task.run, request.n_figures or task.config.paper.figures
    manifest = FiguresManifest(page=await _page_of_style(task))
    page = manifest.page or find_venue(task.config.paper.venue).page
    analyses, words = Study(run).results, Words(context, task.config.paper.language)
    plots = [declared(spec, analyses, words) for spec in request.plots]
    plots = plots or usual_plots(analyses, words)[:most]
    has_search = bool(context.configurations) and context.outcome != "study"
    if is_only_plot := has_search and not plots:
        plots.append(search_plot(words))
    own: list[Drawing] = []
    if use_model and has_search and (room := min(most - len(plots), MAX_OWN)) > 0:
        own = await _of_the_model(task, _prompt(task, request, context, plots, room), context, page, manifest, room)
    good = [one for one in own if not one.problems]
    has_room = len(plots) + len(good) < most and not any(one.plan.kind == "plot" for one in good)
    if has_search and has_room and not (request.plots or is_only_plot) and len(context.configurations) > 1:
        plots.append(search_plot(words))
    # As in the paper, the method's diagram comes first.
    drawings = sorted([*await draw_plots(task, plots, page), *own], key=lambda one: one.plan.kind != "svg")
    _add(run, manifest, drawings, page)
    for notice in manifest.notices:
        log.info("%s", notice)
    _keep_sources(run, manifest, context)
    return FiguresMade(figures=[one.id for one in manifest.figures], notices=manifest.notices)


async def _page_of_style(task: Task) -> Page | None:
    if not task.config.paper.style:
        return None
    styles = {name: data for name, data in edited_files(task.run).items() if name.endswith(STYLE_SUFFIXES)}
    venue = venue_of(task.run, task.config.paper.venue)
    unmeasured = venue.model_copy(update={"page": find_venue(venue.id).page})
    return await measure_page(task, partial(document, unmeasured, "en", "Title", "ARI"), styles)


async def _of_the_model(
    task: Task, prompt: str, context: Context, page: Page, manifest: FiguresManifest, room: int
) -> list[Drawing]:
    if strategy(task).no_plots:
        manifest.notices.append(strategy(task).no_plots)
        return []
    try:
        proposed = await task.once("proposed", FigureSet, lambda: _proposed(task, prompt))
    except (BadReply, BudgetSpent) as error:
        manifest.notices.append(f"the model proposed no figure: {error}")
        return []
    manifest.asked = digest(prompt)
    codes = enumerate(proposed.figures[:room], 1)
    return await asyncio.gather(
        *(_until_right(task.part(f"figure{at}"), one, prompt, context, page) for at, one in codes)
    )


async def _proposed(task: Task, prompt: str) -> FigureSet:
    """A review's experiments change nothing that the model is shown, so its earlier figures stand."""
    if (earlier := read_manifest(task.run)).asked != digest(prompt):
        return await task.model("paper").ask("figures", prompt, FigureSet, max_tokens=8192)
    own = (one for one in earlier.figures if one.origin == "model")
    return FigureSet(
        figures=[
            FigureCode(kind=one.kind, caption=one.caption, source=read_text(task.run.file(one.source))) for one in own
        ]
    )


def _prompt(task: Task, request: FiguresRequest, context: Context, plots: list[Plot], room: int) -> str:
    earlier = [one for one in read_manifest(task.run).figures if one.origin == "model" and request.feedback.strip()]
    return render(
        "figures.md",
        context=context,
        data=json.dumps(figure_data(context), ensure_ascii=False, separators=(",", ":")),
        outputs={name: node_files.text_of(task.run.snapshots, entry) for name, entry in context.outputs.items()},
        room=task.model("paper").room,
        count=room,
        plots=[plot.caption for plot in plots],
        language=phrase(task.config.paper.language, "language"),
        feedback=request.feedback.strip(),
        earlier=[(one.id, task.run.file(one.source).read_text(errors="replace")) for one in earlier],
    )


async def _until_right(task: Task, code: FigureCode, prompt: str, context: Context, page: Page) -> Drawing:
    for attempt in range(REPAIRS + 1):
        caption = Settings(context).without_unsupported(code.caption) or phrase(task.config.paper.language, "figure")
        source = phrase(task.config.paper.language, "picture_figure", c=context)
        if code.kind == "picture" and source not in caption:
            caption += f" {source}"
        drawing = await draw(task, f"draw{attempt}", Plan(code.kind, code.source, caption), context, page)
        if not drawing.problems or attempt == REPAIRS:
            break
        again = render("repair.md", prompt=prompt, code=code, problems=drawing.problems)
        try:
            code = await task.model("paper").ask(f"repair{attempt}", again, FigureCode)
        except (BadReply, BudgetSpent) as error:
            log.warning("a figure was not repaired: %s", error)
            break
    return drawing


def _add(run: Run, manifest: FiguresManifest, drawings: list[Drawing], page: Page) -> None:
    """A figure that is there keeps its id. The files of any that is not there go."""
    taken = {one.id for one in manifest.figures}
    ids = (id for number in count(1) if (id := f"fig_{number}") not in taken)
    for drawing in drawings:
        if drawing.problems:
            manifest.notices.append(f"a figure was left out because {'; '.join(drawing.problems)}")
        else:
            manifest.figures.append(_save(run, next(ids), drawing, page))
    files.write_json(run.file(layout.FIGURES), manifest)
    kept = {run.file(name) for one in manifest.figures for name in (one.pdf, one.png, one.source)}
    for pattern in ("fig_[0-9]*.pdf", "fig_[0-9]*.png", f"{layout.FIGURE_SOURCES}/fig_[0-9]*.*"):
        for stale in set(run.checkpoint.glob(pattern)) - kept:
            stale.unlink()


def _save(run: Run, id: str, drawing: Drawing, page: Page) -> Figure:
    plan, inches = drawing.plan, drawing.drawn.inches
    share, wide = share_and_span(page, inches) if inches else (None, False)
    figure = Figure(
        id=id,
        kind=plan.kind,
        origin="standard" if plan.name else "model",
        name=plan.name,
        caption=plan.caption,
        pdf=f"{id}.pdf",
        png=f"{id}.png",
        source=f"{layout.FIGURE_SOURCES}/{id}{drawing.path.suffix}",
        job_id=drawing.receipt.job_id,
        panels=drawing.drawn.panels,
        share=share,
        wide=wide,
    )
    for target, made in ((figure.pdf, "figure.pdf"), (figure.png, "figure.png")):
        files.write(run.file(target), run.snapshots.read(drawing.receipt.output, str(drawing.path.with_name(made))))
    files.write(run.file(figure.source), plan.source.encode(errors="replace"))
    return figure


def _keep_sources(run: Run, manifest: FiguresManifest, context: Context) -> None:
    """What a model's figures were drawn from."""
    files.write_json(run.file(f"{layout.FIGURE_SOURCES}/data.json"), figure_data(context))
    for name, entry in context.outputs.items() if any(one.kind == "picture" for one in manifest.figures) else ():
        data = run.snapshots.object_path(entry.sha256).read_bytes()
        files.write(run.file(f"{layout.FIGURE_SOURCES}/output/{name}"), data)

"""The system's plots, and the pages that they stand on."""

import math
import statistics
import subprocess
import zipfile
from types import SimpleNamespace

import pytest

from ari_orchestrator.runs.finding import Finder
from ari_orchestrator.runs.style import find_styles, keep_styles
from ari_paper import illustrate
from ari_paper.figures.charts import Words
from ari_paper.figures.plots import declared
from ari_paper.figures.usual import usual_plots
from ari_paper.illustrate import add_plots, read_manifest
from ari_paper.writing.naming import with_names
from ari_shared.base.errors import BadInput
from ari_shared.base.operations import Nothing
from ari_shared.base.pdf import opened_pdf
from ari_shared.contracts.paper import (
    CHECK_FORMAT,
    COMPILE_PAPER,
    EXPORT_LATEX,
    GENERATE_FIGURES,
    CompilePaper,
    FiguresRequest,
    Page,
    PlotSpec,
    VenueRequest,
)
from tests.paper import designs
from tests.paper.studies import invented_run, pdf_text
from tests.paper.test_build import with_paper
from tests.support.system import task_in

T_OF_FIVE = 2.776445
STYLE = r"""\ProvidesPackage{ourconf}
\DeclareOption{final}{\AtBeginDocument{\renewcommand{\abstractname}{Our Summary}}}\ProcessOptions
\RequirePackage[textwidth=500pt,columnsep=20pt]{geometry}\RequirePackage[font=footnotesize]{caption}
\twocolumn
"""


@pytest.fixture
def results(monkeypatch):
    found = {"study": designs.grid(), "threads": designs.scaling(), "ablate": designs.ablation()}
    monkeypatch.setattr(illustrate, "Study", lambda run: SimpleNamespace(results=list(found.values())))
    return found


@pytest.fixture
def words(layout):
    return Words(with_names(layout.context, "en"))


def test_plots_show_what_the_trials_say(words, results):
    found = {plot.name.rpartition(".")[0]: plot for plot in usual_plots(list(results.values()), words)}
    of_study = ["study.mean.error", "study.difference.error", "study.curve.loss"]
    assert list(found) == [*of_study, "threads.speedup.wall_time", "ablate.difference.wall_time"]

    def values(design, metric, **levels):
        return results[design].table.values(metric, levels)

    chart = found["study.difference.error"].chart
    assert (chart.rows, [one.label for one in chart.panes[0].traces]) == (["Rivers", "Lakes"], ["Pruned", "Noisy"])
    pruned, plain = (values("study", "error", method=one, dataset="lakes") for one in ("pruned", "plain"))
    harm = [one - other for one, other in zip(pruned, plain, strict=True)]
    mark, half = chart.panes[0].traces[0].marks[1], T_OF_FIVE * statistics.stdev(harm) / math.sqrt(5)
    assert (mark.low, mark.high) == pytest.approx((statistics.mean(harm) - half, statistics.mean(harm) + half))
    assert found["study.mean.error"].chart.panes[1].traces[0].marks[1].trials == pruned

    ends = [
        one.rows["curve"][-1]["loss"] for one in results["study"].table.trials({"method": "noisy", "dataset": "rivers"})
    ]
    last = found["study.curve.loss"].chart.panes[0].traces[2].marks[-1]
    assert (last.at, last.value) == (20, pytest.approx(statistics.mean(ends)))

    _, speedup, efficiency = found["threads.speedup.wall_time"].chart.panes
    one, many = (
        statistics.geometric_mean(values("threads", "wall_time", threads=n, schedule="dynamic")) for n in ("1", "16")
    )
    assert speedup.traces[1].marks[-1].value == pytest.approx(one / many)
    assert efficiency.traces[1].marks[-1].value == pytest.approx(one / many / 16)
    assert found["ablate.difference.wall_time"].chart.panes[0].traces[0].marks[1].value == pytest.approx(1.9, rel=0.1)


def test_what_does_not_fit_on_a_page_is_averaged_and_the_caption_says_so(words):
    large = [designs.grid(designs.factor("site", *"abcdefghijklmnop"))]
    assert ["averaged over every site" in plot.caption for plot in usual_plots(large, words)] == [True] * 3
    with pytest.raises(BadInput, match="16 panels would not fit"):
        declared(PlotSpec(experiment="study", show="mean", panels=["site"]), large, words)


def test_a_declared_plot_has_its_panels_and_never_averages_over_the_treatment(words):
    study = designs.grid(designs.factor("share", "25%", "100%", "50%"))
    plot = declared(PlotSpec(experiment="study", show="mean", x="share", panels=["dataset"]), [study], words)
    assert "against share, in one panel for each dataset." in plot.caption
    _, lakes = plot.chart.panes
    assert [one.label for one in lakes.traces] == ["Plain", "Pruned", "Noisy"] and lakes.ticks == [25, 50, 100]
    cell = study.table.values("error", {"method": "pruned", "dataset": "lakes", "share": "50%"})
    assert lakes.traces[1].marks[1].value == pytest.approx(statistics.mean(cell))


def test_a_reliability_diagram_weighs_its_bins_and_marks_those_that_few_seeds_reach(words):
    def measure(cell, noise):
        count, right = {"rivers": (30, 0.5), "lakes": (10, 0.9)}[cell["dataset"]]
        rows = [{"stated": at / 10, "bin": at, "right": right, "count": count} for at in range(7 + (noise > 1), 10)]
        return {"measurements": {"error": noise}, "rows": {"bins": [{"bin": one["bin"]} | one for one in rows]}}

    factors = designs.factor("method", "plain", "pruned"), designs.factor("dataset", "rivers", "lakes")
    study = designs.concluded("study", measure, *factors, metrics=["error"])
    spec = PlotSpec(experiment="study", show="curve", x="stated", y="right", weight="count", diagonal=True)
    last = declared(spec, [study], words).chart.panes[0].traces[0].marks[-1]
    assert (last.at, last.value, last.hollow) == (pytest.approx(0.9), pytest.approx(0.6), False)
    plot = declared(spec.model_copy(update={"where": ["rivers"]}), [study], words)
    first = plot.chart.panes[0].traces[0].marks[0]
    assert (first.hollow, first.low) == (True, None) and "only some seeds" in plot.caption


async def test_plots_are_declared_and_sized_by_the_users_style(runtime, results, words, tmp_path):
    (tmp_path / "ourconf.sty").write_text(STYLE)
    with pytest.raises(BadInput, match="not among the uploaded"):
        find_styles(str(tmp_path / "ourconf.sty"), Finder(tmp_path / "uploads", confined=True))
    run = invented_run(runtime, paper={"style": "ourconf.sty", "style_options": "final"})
    keep_styles(run, find_styles("ourconf.sty", Finder(tmp_path)))
    specs = [
        PlotSpec(experiment="study", show="difference", panels=["dataset"]),
        PlotSpec(experiment="threads", show="speedup", series="schedule"),
        PlotSpec(experiment="study", show="curve", y="loss", panels=["dataset"], diagonal=True),
    ]
    sizes = designs.concluded(
        "sizes", lambda cell, noise: {"measurements": {"wall_time": noise}}, designs.factor("rows", "5", "100"),
        metrics=["wall_time"], times=["wall_time"],
    )  # fmt: skip
    with pytest.raises(BadInput, match="to compare programs"):  # rows are no processors, so there is no ideal line
        declared(PlotSpec(experiment="sizes", show="speedup"), [sizes], words)
    with pytest.raises(BadInput, match="did you mean error"):
        wrong = FiguresRequest(plots=[specs[0].model_copy(update={"y": "eror"})])
        await runtime.call(GENERATE_FIGURES, wrong, run_id=run.id)
    assert (await runtime.call(GENERATE_FIGURES, FiguresRequest(plots=specs), run_id=run.id)).notices == []
    figures = await add_plots(task_in(runtime, run), usual_plots([results["ablate"]], words))
    assert read_manifest(run).page == Page(text_width=500, column_width=240, caption_size=8)
    for figure, points in zip(figures, (500, 500, 500, 240), strict=True):
        with opened_pdf(run.file(figure.pdf).read_bytes()) as opened:
            assert opened[0].get_width() == pytest.approx(points, rel=0.01)
        assert (figure.share, figure.wide) == (1, points == 500)
    kept = await add_plots(task_in(runtime, run), [declared(specs[1], [results["threads"]], words)], instead=True)
    assert kept == figures[1:2] and not run.file("fig_1.pdf").exists()
    await runtime.call(COMPILE_PAPER, CompilePaper(phase="draft"), run_id=with_paper(run).id)
    assert "Our Summary" in pdf_text(run.file("draft/full_paper.pdf"))


@pytest.mark.parametrize(("venue", "name"), [("acm", "acmart"), ("ieee", "IEEEtran"), ("lncs", "llncs")])
async def test_a_venue_has_its_real_class_and_its_sources_compile_alone(runtime, tmp_path, venue, name):
    run = with_paper(invented_run(runtime, paper={"venue": venue}), venue=venue)
    await runtime.call(COMPILE_PAPER, CompilePaper(), run_id=run.id)
    assert f"Document Class: {name}" in run.file("draft/final.log").read_text()
    assert (await runtime.call(CHECK_FORMAT, VenueRequest(), run_id=run.id)).problems == []
    packed = await runtime.call(EXPORT_LATEX, Nothing(), run_id=run.id)
    assert "full_paper.bbl" in packed.files
    if venue == "ieee":
        zipfile.ZipFile(run.file(packed.zip_path)).extractall(tmp_path / "alone")
        subprocess.run(["latexmk"], cwd=tmp_path / "alone", check=True, capture_output=True, stdin=subprocess.DEVNULL)
        assert pdf_text(tmp_path / "alone/full_paper.pdf") == pdf_text(run.file("full_paper.pdf"))

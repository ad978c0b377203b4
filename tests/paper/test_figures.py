import pytest
from PIL import Image

from ari_paper.figures.check import Drawn, problems_in
from ari_paper.illustrate import read_manifest
from ari_paper.science.data import write_science_data
from ari_paper.writing.naming import Name, with_names
from ari_shared.base import files
from ari_shared.contracts.paper import GENERATE_FIGURES_LLM, FiguresRequest, Panel, Series
from tests.paper.studies import invented_run
from tests.scripted.paper import PLOT

DIAGRAM = """<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 600 100">
<g stroke="black" fill="#eef"><rect x="20" y="25" width="180" height="50" rx="8"/><circle cx="450" cy="50" r="40"/></g>
<line x1="200" y1="50" x2="410" y2="50" stroke="black" marker-end="url(#a)"/>
<text x="110" y="55" text-anchor="middle">Odd numbers</text></svg>"""


@pytest.fixture
def context(layout):
    context = with_names(layout.context, "en", [Name(key="cfg4", name="the odd sieve")]).model_copy(deep=True)
    context.by_id["cfg4"].measurements |= {"wall_time_sd": 0.002, "cold_time": [0.07, 0.09]}
    context.by_id["cfg1"].measurements |= {"wall_time_sd": 0.01, "cold_time": 0.6}
    return context


def bars(values, names=("Baseline", "Odd sieve"), *, y_label="Wall time (s)", words=(), kind="bars", label=""):
    series = Series(kind=kind, label=label, x=[0, 1], y=values, names=list(names))
    return Drawn(panels=[Panel(x_is_named=True, y_label=y_label, series=[series])], words=list(words))


@pytest.mark.parametrize(
    "drawn",
    [
        bars([0.4132, 0.0287], words=["0.413 s", "95% interval"]),
        bars([1, 0.4132 / 0.0287], y_label="Wall time, factor\nbelow baseline"),
        bars([0.4188, 0.0301], names=("cfg1", "cfg4")),
        bars([0.4132 + 0.01, 0.0287 - 0.002], kind="interval"),
        bars([0.6, 0.09], y_label="Value", label="Cold time"),
        bars([0.4132, 0.6], names=("Wall time (s)", "Cold time"), y_label="Value", label="Baseline"),
    ],
)
def test_measured_values_pass(context, drawn):
    assert problems_in(drawn, context) == []


@pytest.mark.parametrize(
    ("drawn", "problem"),
    [
        (bars([0.4132, 0.02]), "is no measurement of cfg4"),
        (bars([0.0287, 0.4132]), "is no measurement of cfg1"),
        (bars([0.0287, 0.4132], names=("Plain", "Odd")), "names no configuration"),
        (bars([348513, 348513]), "is no measurement"),
        (bars([348513, 348513], y_label="Seconds"), "none of data['labels']"),
        (bars([348513, 348513], y_label="Value"), "none of data['labels']"),
        (bars([413.2, 28.7]), "is no measurement"),
        (bars([0.4132, 0.09], y_label="Value", label="Cold time"), "is no measurement of cfg1"),
        (bars([0.6, 0.4132], names=("Wall time (s)", "Cold time"), y_label="Value"), "is no measurement"),
        (bars([0.4132 + 0.01, 0.0287 - 0.002]), "is no measurement"),
        (bars([0.4132 + 0.003, 0.0287], kind="interval"), "is no measurement"),
        (bars([0.4132, 0.0287], y_label=""), "none of data['labels']"),
        (bars([0.4132, 0.0287], words=["94.2% faster"]), "94.2, which was not measured"),
        (bars([0.4132, 0.0287], words=["tenfold faster"]), "tenfold, which was not measured"),
        (bars([0.4132, 0.0287], words=["Speedup of 5,000,000"]), "5,000,000, which was not measured"),
        (bars([0.4132, 0.0287], kind="unchecked Wedge"), "it draws a Wedge"),
        (Drawn(panels=[], words=[]), "it plots no data"),
    ],
)
def test_anything_else_is_refused(context, drawn, problem):
    assert problem in " ".join(problems_in(drawn, context))


async def test_a_models_figures_stand_beside_the_systems_unless_they_invent(runtime, model, monkeypatch):
    monkeypatch.setattr("ari_paper.illustrate.MAX_OWN", 3)
    invented = PLOT.replace("errors = ", "values[-1] /= 2\nerrors = ")
    figures = [("plot", PLOT.replace("width=", "color='red', width=")), ("plot", invented), ("svg", DIAGRAM)]
    proposed = [{"kind": kind, "source": source, "caption": "Times. A 94.2% gain."} for kind, source in figures]
    model.script("FigureSet", lambda prompt: {"figures": proposed})
    model.script("FigureCode", lambda prompt: "I cannot.")
    run = invented_run(runtime)
    made = await runtime.call(GENERATE_FIGURES_LLM, FiguresRequest(feedback="Larger labels."), run_id=run.id)
    assert "Larger labels." in model.prompts[-1].text and "is no measurement of cfg4" in model.prompts[-1].text
    assert len(made.notices) == 1
    diagram, standard, plot = read_manifest(run).figures
    assert (standard.origin, plot.origin, diagram.kind, plot.caption) == ("standard", "model", "svg", "Times.")
    assert plot.panels[0].series[0].y == pytest.approx([0.4188, 0.0574, 0.0301])
    assert standard.panels[0].x_label.startswith("Wall time (s)")
    assert "interval" in {series.kind for series in standard.panels[0].series}
    colours = {colour for _, colour in Image.open(run.file(plot.png)).convert("RGB").getcolors(2**20)}
    assert (255, 0, 0) not in colours and colours & {(0, 0x72, 0xB2), (0xD5, 0x5E, 0)}
    for figure in (standard, plot, diagram):
        assert run.file(figure.pdf).read_bytes().startswith(b"%PDF") and b"PNG" in run.file(figure.png).read_bytes()[:4]


async def test_a_picture_is_drawn_from_the_winners_files_or_not_at_all(runtime, model):
    run = invented_run(runtime)
    context = write_science_data(run)
    context.outputs = {"packing.json": run.snapshots.store(b"[[0.5, 0.5, 0.25]]")}
    files.write_json(run.file("verified_context.json"), context)
    code = "import json, matplotlib.pyplot as plt\nfor x, y, r in {}: plt.gca().add_patch(plt.Circle((x, y), r))"
    sources = [code.format("json.load(open('output/packing.json'))"), code.format("[[0.5, 0.5, 0.5]]")]
    proposed = [{"kind": "picture", "source": source, "caption": "The packing."} for source in sources]
    model.script("FigureSet", lambda prompt: {"figures": proposed})
    model.script("FigureCode", lambda prompt: "I cannot.")
    made = await runtime.call(GENERATE_FIGURES_LLM, FiguresRequest(n_figures=3), run_id=run.id)
    assert "[[0.5, 0.5, 0.25]]" in model.prompts[-1].text and "from a file in output/" in made.notices[0]
    plot, _, picture = read_manifest(run).figures
    assert (plot.origin, picture.kind) == ("standard", "picture")
    assert picture.caption.startswith("The packing. Drawn from the files that")
    assert run.file("figure_sources/output/packing.json").exists()
    asked = len(model.prompts)
    await runtime.call(GENERATE_FIGURES_LLM, FiguresRequest(n_figures=3), run_id=run.id)
    assert len(model.prompts) == asked and read_manifest(run).figures[-1].caption == picture.caption

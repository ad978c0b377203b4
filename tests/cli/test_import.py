"""`ari import`, and checkpoints of ARI 0.9."""

import io
import json
import os
import zipfile
from pathlib import Path

import pypdfium2
import pytest

from ari_orchestrator.importing.folder import Choices, read_folder
from ari_orchestrator.importing.rows import Layout
from ari_shared.store.study import Study
from ari_shared.store.workspace import Workspace

GOAL = "# Faster products\nCompare three kernels.\nMetric: time (lower is better)\n"
TABLE = "Export;;\r\n\r\nVariant;Threads;Time (ms)\r\nnaïve;1;1.230,5\r\nblocked;4;412,25\r\nsimd;4;98,75\r\n"
RELATION = (
    '<Relationships><Relationship Id="r1" Target="{1}" '
    'Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/{0}"/></Relationships>'
)


def study_with(files):
    folder = Path("mes résultats")
    for name, data in ({"experiment.md": GOAL} | files).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return folder


def workbook(rows):
    def cell(value):
        return f'<c t="inlineStr"><is><t>{value}</t></is></c>' if isinstance(value, str) else f"<c><v>{value}</v></c>"

    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as book:
        book.writestr("_rels/.rels", RELATION.format("officeDocument", "xl/workbook.xml"))
        book.writestr("xl/_rels/workbook.xml.rels", RELATION.format("worksheet", "worksheets/a.xml"))
        book.writestr("xl/workbook.xml", '<workbook><sheets><sheet name="A" r:id="r1"/></sheets></workbook>')
        cells = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
        book.writestr("xl/worksheets/a.xml", f"<worksheet><sheetData>{cells}</sheetData></worksheet>")
    return data.getvalue()


def runs():
    return Workspace.at(Path("workspace")).runs()


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_supplied_results_become_a_paper_that_says_so(ari, scripted):
    folder = study_with({"results.csv": TABLE.encode("cp1252"), "kernel.py": "BLOCK = 32\n", ".env": "KEY=hunter2"})
    Path("strict.yaml").write_text("claim_gate_policy: {mode: strict}\n")
    assert "not measured by ARI" in ari("import", folder, "--param", "threads", "--config", "strict.yaml").out
    (run,) = runs()
    summary = json.loads(ari("paper", run.id, "--json").out)
    assert (summary["origin"], summary["baseline"]["value"], summary["best"]["value"]) == ("supplied", 1230.5, 98.75)
    assert summary["gate"]["status"] != "failed" and summary["gate"]["verified"] >= 3
    assert (
        summary["ors"]["verdict"] == "inconclusive" and "supplied results cannot be rerun" in ari("status", run.id).out
    )
    pages = pypdfium2.PdfDocument(run.file("full_paper.pdf"))
    text = " ".join(" ".join(page.get_textpage().get_text_range() for page in pages).split())
    assert "not measured by ARI" in text and "98.8 ms" in text
    assert not any(b"hunter2" in data for data in contents(Path("workspace")).values())
    assert "no measuring commands" in ari("replay", run.id, code=2).err


@pytest.mark.parametrize(
    ("files", "options"),
    [
        ({"r.csv": "Name,Time [s]\nb,2\nBaseline,4\nTotal,6\n"}, []),
        ({"r.csv": ",time\nBaseline,4\nb,2\n"}, []),
        ({"r.csv": ",name,time\n0,Baseline,4\n1,b,2\n"}, []),
        ({"r.csv": "name,time\nBaseline,4s\nb,**2s**\nAverage,3s\nSD,1.41s\nmax,4s\n"}, []),
        ({"r.csv": "name,time\nBaseline,4\nb,2\n,6\n"}, []),
        ({"r.csv": "name,time\nBaseline,3\n,5\nb,1\n,3\n"}, ["--average"]),
        ({"r.csv": 'name,time,note\nBaseline,4,"wide\nb,2,a 9" disk\n'}, []),
        ({"r.csv": 'name,time,note\nBaseline,4,"two\nlines"\nb,2,x\n'}, []),
        ({"r.xlsx": workbook([["Timings"], ["name", "time"], ["Baseline", 4], ["b", 2]])}, []),
        ({"r.json": '{"name": {"0": "Baseline", "1": "b"}, "time": {"0": 4, "1": 2}}'}, []),
        ({"r.json": '{"time": {"Baseline": 4, "b": 2}}'}, []),
        ({"r.json": '{"columns": ["time"], "index": ["Baseline", "b"], "data": [[4], [2]]}'}, []),
        ({"ideas.json": '{"n": 1}', "Baseline/end.json": '{"time": 4}', "b/end.json": '{"time": 2}'}, []),
        ({"r.csv": "name,seed,time\nBaseline,1,3\nb,1,2\nBaseline,2,5\nb,2,2\n"}, ["--average"]),
        ({"r.json": '[{"name": "Baseline", "time": 4}, {"name": "b", "time": "2"}]'.encode("utf-16")}, []),
        ({"r.json": '{"Baseline": {"time": 4}, "b": {"time": 2}}'}, []),
        ({"r.json": '{"name": ["Baseline", "b"], "time": [4, 2]}'}, []),
        ({"r.json": '{"by": "me", "runs": [{"name": "Baseline", "metrics": {"time": 4}}, {"name": "b", "metrics": {"time": 2}}]}'}, []),  # noqa: E501
        ({"Baseline/results.json": '{"time": 4}', "b/results.json": '{"measurements": {"time": 2}}'}, []),
    ],
)  # fmt: skip
def test_every_layout_gives_the_same_values(ari, files, options):
    read = json.loads(ari("import", study_with(files), "--dry-run", "--json", *options).out)
    rows = [(one["name"], one["baseline"], one["measurements"]) for one in read["configurations"]]
    assert rows == [("Baseline", True, {"time": 4}), ("b", False, {"time": 2})]
    assert not runs()


@pytest.mark.parametrize(
    ("table", "values"),
    [
        ("name,time,state\na,3,ok\nb,0,Crashed (OOM)\nc,2,discard", {"a": 3, "b": None, "c": 2}),
        ("name,time,exit_code\na,3,0\nb,0.1,139", {"a": 3, "b": None}),
        ("name,time,note\na,3,mended the crash\nb,0.0,it crashed\nc,timeout,", {"a": 3, "b": None, "c": None}),
        ("commit,time\n1234567,3\n9f8e7d6,2\n12e4567,1", {"1234567": 3, "9f8e7d6": 2, "12e4567": 1}),
        ("name,rate,time\na,0.1,3\nb,auto,2", {"a": 3, "b": 2}),
        ("name,time\nknn,3\nzero,5\nmean,2\nmedian,2.5", {"knn": 3, "zero": 5, "mean": 2, "median": 2.5}),
        ("name,time\nstd,3\nabsl,5\ncount,2\nours,1\nSD,1.7", {"std": 3, "absl": 5, "count": 2, "ours": 1}),
        ("name,time,result\na,3,no errors\nb,2,0 failed\nc,1,running", {"a": 3, "b": 2, "c": None}),
        ("name,seed,time\na,1,3\na,2,5\nb,1.0,1\nb,2.0,3", {"a": 4, "b": 2}),
        ("name;time\na;3,5 ± 0,2 ms\nb;2,5 +/- 0,1 ms", {"a": 3.5, "b": 2.5}),
    ],
)
def test_a_row_is_read_for_what_it_means(ari, table, values):
    read = json.loads(ari("import", study_with({"r.csv": table}), "--dry-run", "--json").out)
    assert {one["name"]: one["measurements"].get("time") for one in read["configurations"]} == values


def test_a_table_of_factors_and_seeds_is_a_study(ari):
    cells = [(kernel, size, seed) for kernel in ("plain", "tiled") for size in ("small", "big") for seed in (1, 2, 3)]
    effects = {"small": 1, "big": -2}
    rows = [
        f"{kernel},{size},{seed},{10 + seed + (kernel == 'tiled') * (effects[size] + (seed - 2) / 10)},job{at}"
        for at, (kernel, size, seed) in enumerate(cells)
    ]
    ari("import", study_with({"trials.csv": "\n".join(["kernel,size,seed,time,job", *rows])}))
    (analysis,) = Study(runs()[0]).analyses.values()
    found = {one.where.get("size"): one.effect for one in analysis.conclusion.comparisons}
    assert found == pytest.approx({"small": 1, "big": -2, None: -0.5})
    assert len(analysis.trials) == 12 and not analysis.design.confirmatory


TIMES = {("adam", 1): 9, ("adam", 2): 5, ("sgd", 1): 8, ("sgd", 2): 2}


def read_from(files, **layout):
    return read_folder(study_with(files), Choices(layout=Layout(**layout)))


@pytest.mark.parametrize(
    ("place", "held"),
    [
        ("{method}/seed{seed}/results.json", ""),
        ("{method}/seed_0{seed}/results.json", '"seed": {seed},'),
        ("{method}_seed{seed}/results.json", ""),
        ("{method}Seed{seed}/results.json", ""),
        ("seed={seed}/{method}/results.json", ""),
        ("{method}/fold-{seed}/results.json", ""),
        ("{method}/run{at}/results.json", '"seed": {seed},'),
        ("{method}_{seed}/results.json", '"seed": {seed},'),
        ("{method}/2025-03-01_12-0{at}/results.json", '"config": {{"seed": {seed}}},'),
        ("runs/run{at}/results.json", '"seed": {seed}, "method": "{method}",'),
        ("results_{method}_seed{seed}.json", ""),
        ("{method}/seed{seed}.json", ""),
    ],
)
def test_a_file_for_each_run_is_read_as_the_table_of_them_all(ari, place, held):
    files = {"sgd_seed1_config.json": '{"rate": 1}', "sgd_seed2_config.json": '{"rate": 1}'}
    for at, ((method, seed), time) in enumerate(TIMES.items()):
        text = f'{{{{{held} "started": "noon {at}", "time": {time}}}}}'
        files[place.format(method=method, seed=seed, at=at)] = text.format(method=method, seed=seed)
    study = read_from(files)
    assert {(one.levels["method"], one.seed): one.measurements["time"] for one in study.trials} == TIMES
    for read in (study, read_from(files, average=True)):
        assert [(one.node.name, one.node.value("time")) for one in read.nodes] == [("adam", 7), ("sgd", 5)]


def test_a_table_for_each_seed_is_a_study(ari):
    files = {f"results_seed{seed}.csv": f"name,time\na,{seed}\nb,4\nTotal,{seed + 4}" for seed in (1, 2)}
    assert [(one.node.name, one.node.value("time")) for one in read_from(files).nodes] == [("a", 1.5), ("b", 4)]


def test_a_method_has_its_own_code_and_every_runs_file_is_kept(ari):
    files = {f"{method}/seed{seed}/results.json": f'{{"time": {time}}}' for (method, seed), time in TIMES.items()}
    files["sgd/results.json"] = '{"time": 5}'
    ari("import", study_with(files | {"adam/a.py": "a", "sgd/b.py": "b", "sgd/seed1/c.py": "c", "lib.py": "d"}))
    study = Study(runs()[0])
    assert {name for name in study.sources(study.best) if name.endswith(".py")} == {"b.py", "c.py", "lib.py"}
    assert all(study.run.file(f"supplied/{name}").exists() for name in files)
    assert [len(analysis.trials) for analysis in study.analyses.values()] == [4]


@pytest.mark.parametrize(
    ("seeds", "params"),
    [
        ({"run1": None, "run2": None}, []),
        ({"a/run1": 7, "a/run2": 7}, []),
        ({"threads4": 1, "threads8": 2}, []),
        ({"v1": 1, "v2": 2}, []),
        ({"prep1": None, "prep2": None, "rep1.2": None, "seeds3": None}, []),
        ({"seed11": None, "seed15": None}, ["seed"]),
    ],
)
def test_folders_that_are_configurations_stay_so(ari, seeds, params):
    files = {f"{name}/r.json": json.dumps({"time": 1} | ({"seed": one} if one else {})) for name, one in seeds.items()}
    assert [one.node.name for one in read_from(files, params=params).nodes] == list(seeds)


def test_an_average_does_not_count_a_row_that_crashed(ari):
    table = "name,time,status\na,0,crashed\na,3,ok\na,5,ok\n"
    ari("import", study_with({"r.csv": table}), "--average")
    (node,) = Study(runs()[0]).nodes.values()
    assert (node.value("time"), node.measurement.params) == (4, {"status": "ok", "rows_averaged": 2})


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"r.csv": "name,time\na,1\na,2\n"}, "--average"),
        ({"r.csv": "seed,time\n1,1\n2,2\n"}, "--average"),
        ({"r.csv": "name,time\na (seed 1),1\na (seed 2),2\n"}, "2 rows for a. Say --average"),
        ({f"{one}/r.json": '{"time": 1}' for one in ("a/seed1", "a/seed2", "b/seed3")}, "for a, from a/seed1, a/seed2"),
        ({f"results_seed{seed}.json": '{"time": 1}' for seed in (0, 1)}, "from results_seed0, results_seed1. Say"),
        ({"r.csv": "name,time\na,1\nb,2 ms\n"}, "data row 2: time is '2 ms'"),
        ({"r.csv": "name,time\na,1.2 s\nb,900 ms\n"}, "time is '1.2 s', not a number"),
        ({"r.csv": "name,time,time_unit\na,10,ns\nb,2,ms\n"}, "differ in time_unit (ns, ms)"),
        ({"r.csv": "name,time\nBaseline,\na,1\n"}, "Baseline has no time"),
        (
            {"r.json": '[{"name": "baseline", "time": 1, "exit_codes": [0, 1]}, {"name": "b", "time": 2}]'},
            "baseline has no time",
        ),
        ({"r.csv": "name;time\na;1,234\n"}, "--decimal"),
        ({"r.csv": "name,times\na,1\n"}, "did you mean times?"),
        ({"r.csv": "name,time\na,1\n", "experiment.md": "Compare."}, "--lower-is-better"),
        ({"a.csv": "time\n1\n", "b.csv": "time\n2\n"}, "--results"),
        ({"r.json": '{"time": 1, "time": 2}'}, "given twice"),
        ({"r.csv": "name,time\n" + "".join(f"c{at},1\n" for at in range(501))}, "the limit is 500"),
        ({}, "no CSV or JSON"),
    ],
)
def test_doubt_stops_an_import_and_names_its_cause(ari, files, cause):
    assert cause in ari("import", study_with(files), code=2).err
    assert not runs()


@pytest.mark.parametrize("command", ["status", "show", "logs", "resume", "paper", "replay", "pause", "delete -y"])
def test_an_old_checkpoint_has_to_be_imported_first(ari, old, command):
    before = contents(old.parents[1])
    assert f"import it first: ari import {old}" in ari(*command.split(), old, code=2).err
    assert contents(old.parents[1]) == before


def test_an_old_checkpoint_is_imported_once_its_process_is_gone(ari, old, scripted):
    (old / ".ari_pid").write_text(str(os.getpid()))
    assert "still working" in ari("import", old, code=1).err
    (old / ".ari_pid").unlink()
    before = contents(old.parents[1])
    Path("own.yaml").write_text("pipeline:\n  - {stage: data, tool: nodes_to_science_data}\n")
    Path("more.yaml").write_text("budget: {usd: 3}\nauthor_name: A. Author\n")
    Path("goal.md").write_text("# Tiles revisited\nWhich tile is best?\n")
    ari("import", old, "--config", "own.yaml")
    (run,) = runs()
    summary = json.loads(ari("paper", run.id, "--config", "more.yaml", "--experiment", "goal.md", "--json").out)
    assert [stage["stage"] for stage in summary["stages"]] == ["import", "data"]  # the pipeline was kept
    assert (summary["title"], summary["budget_usd"], summary["best"]["value"]) == ("Tiles revisited", 3, 41.4)
    assert "A. Author" in run.file("workflow.yaml").read_text()
    assert list(Study(run).sources(Study(run).best)) == ["kernel.py"]
    assert contents(old.parents[1]) == before


def test_a_setting_that_no_subfolders_file_has_is_refused(ari):
    folder = study_with({f"{name}/results.json": '{"time": 2, "threads": 4}' for name in "ab"})
    assert "did you mean threads" in ari("import", folder, "--param", "thread", code=2).err


def test_a_folder_is_left_out_for_what_made_it_and_not_for_its_name(ari):
    results = {f"{name}/results.json": json.dumps({"time": at}) for at, name in enumerate(["source", "target"], 1)}
    ari("import", study_with(results | {"out/CMakeCache.txt": "", "out/results.json": '{"time": 9}'}))
    assert [node.name for node in Study(runs()[0]).nodes.values()] == ["source", "target"]


def test_keys_stay_out_of_what_is_taken(ari, monkeypatch):
    key = "a-key-of-no-provider-0123456789"
    monkeypatch.setenv("LAB_API_KEY", key)
    files = dict.fromkeys([".envrc", ".env~", "keys.env", "src/id_rsa"], key)
    folder = study_with(files | {"results.csv": TABLE, "src/a.py": "print(1)"})
    assert "keys.env is left out" in ari("import", folder).out
    assert not [path for path, data in contents(Path("workspace")).items() if key.encode() in data]
    (folder / "src/a.py").write_text(f"KEY = '{key}'")
    (folder / "repository.md").write_text(f"{GOAL}## Repository\nPath: .\nMeasure: `true`")
    (folder / "files.md").write_text(f"{GOAL}## Provided Files\n- src")
    for arguments in (("import", folder), ("check", folder / "repository.md"), ("check", folder / "files.md")):
        said = ari(*arguments, code=2).err
        assert "src/a.py holds your LAB_API_KEY" in said and key not in said

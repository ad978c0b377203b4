"""One default run of ten nodes, published to a real registry, as its readers meet it."""

import asyncio
import json
import re
import shlex
import shutil
import subprocess
from types import SimpleNamespace

import pytest
import yaml
from rocrate.rocrate import ROCrate

from ari_orchestrator.exports.reading.assessment import assessment_of
from ari_orchestrator.runs.summary import summarise
from ari_paper.ara.check.validate import validate
from ari_paper.ara.material import Material
from ari_paper.ara.trace import Trace
from ari_paper.ear.generate import generate
from ari_shared.base.pdf import pdf_text
from ari_shared.contracts.artifacts import EXPORT_ARA, ExportAra
from ari_shared.contracts.gate import CLAIM_GATE, GateRequest
from ari_shared.contracts.publishing import CURATE_EAR, PROMOTE_EAR, PUBLISH_EAR, Curate, Promote, Publish
from ari_shared.contracts.runs import DRIVE_RUN, DriveRun
from ari_shared.store.study import Study
from tests.scripted import call
from tests.scripted.research import attempt_of, measuring
from tests.scripted.server import ScriptedModel
from tests.support.bundles import read_tree, registry_server
from tests.support.processes import ari, clean_environment
from tests.support.runs import finished_run
from tests.support.system import open_system
from tests.support.trees import write_nodes

GOAL = """# Lowering a loss

Lower the loss of a fit to the offsets.

Metrics: loss (lower is better)

## Provided Files
- {folder}/offsets.txt
"""
PROGRAM = """import json, os
offset = float(open("offsets.txt").read())
print(json.dumps({{"params": {{"level": {level}}}, "loss": {level} + offset * (int(os.environ["ARI_SEED"]) % 3)}}))
"""
LEVELS = [90, 70, None, 95, 50, 80, 40, 85, 60, 99]


def experiment(prompt):
    """A node's loss is a known function of its attempt and the seed, and a merge has its source's. One node crashes."""
    if prompt.tools == ["emit_results"]:
        return [call("emit_results", command="python3 experiment.py")]
    level = LEVELS[attempt_of(prompt)]
    code = PROGRAM.format(level=level) if level else "raise OverflowError('the fit diverged')"
    return measuring(code)[prompt.turn : prompt.turn + 1] or "Finished."


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    (folder / "offsets.txt").write_text("0.125")
    with ScriptedModel() as model, registry_server(folder / "registry") as registry:
        model.script("tool:emit_results", experiment)
        publishing = {"registry_url": registry.url, "registry_token": registry.token("author")}

        def system():
            return open_system(folder / "workspace", model, publishing=publishing)

        async def research():
            publish = {"backend": "ari-registry", "license": "MIT", "data": ["offsets.txt"]}
            blocks = {"bfts": {"max_total_nodes": 10}, "publish": publish}
            async with system() as runtime:
                return await finished_run(runtime, GOAL.format(folder=folder), base=folder, **blocks)

        yield SimpleNamespace(run=asyncio.run(research()), system=system, registry=registry, folder=folder, model=model)


def steps(nodes):
    for node in nodes:
        yield node
        yield from steps(node.get("children", []))


def test_the_default_run_ends_reproduced(done):
    report = json.loads(done.run.file("reproducibility_report.json").read_text())
    assert (report["verdict"], report["tested"]) == ("reproduced", "bundle"), report["reason"]


async def test_a_reader_gets_the_measurements_again_from_the_pdf_alone(done, tmp_path):
    env = clean_environment(tmp_path, ARI_SEED=1, ARI_REPEATS=4)
    async with done.system() as runtime:
        await runtime.call(PROMOTE_EAR, Promote(), run_id=done.run.id)
    printed = " ".join(pdf_text(done.run.file("full_paper.pdf").read_bytes()).split())
    command = shlex.split(re.search(r"ari clone ari://.+ --expect-sha256 [0-9a-f]{64}", printed)[0])
    assert "may be restricted" not in printed

    cloned = ari(*command[1:], "copy", env=env)
    assert cloned.returncode == 0, cloned.stderr
    subprocess.run(["bash", "copy/reproduce.sh"], cwd=tmp_path, env=env, check=True, capture_output=True)

    study, again = Study(done.run), json.loads((tmp_path / "copy/reproduced.json").read_text())["nodes"]
    assert {node: one["role"] for node, one in again.items()} == {study.best.id: "best", study.baseline.id: "baseline"}
    for node, one in again.items():
        assert one["runs"] == [rerun.measurements for rerun in study.confirmation.arm(node).trials]


def test_the_ear_holds_what_the_writer_saw_and_is_the_same_each_time(done):
    shipped = read_tree(done.run.file("ear"))
    seen = json.loads(done.run.file("verified_context.json").read_text())["sources"]
    assert {name[5:]: data.decode() for name, data in shipped.items() if name.startswith("code/")} == seen
    assert shipped["data/offsets.txt"] == b"0.125" and "figures/fig_1.pdf" in shipped
    assert {one.id for one in ROCrate(done.run.file("ear")).data_entities} == shipped.keys() - {
        "ro-crate-metadata.json"
    }
    generate(done.run)
    assert read_tree(done.run.file("ear")) == shipped


def test_nothing_published_names_a_local_folder(done):
    for artifact in ("ear", "ara"):
        assert [name for name, data in read_tree(done.run.file(artifact)).items() if bytes(done.folder) in data] == []


def test_the_ara_passes_strict_and_tells_the_real_search(done):
    ara, study = done.run.file("ara"), Study(done.run)
    assert validate(ara, strict=True).findings == []
    tree = list(steps(yaml.safe_load((ara / "trace/exploration_tree.yaml").read_text())["tree"]))
    assert {one["support_level"] for one in tree} == {"explicit"}
    assert {ref[11:] for one in tree for ref in one["source_refs"] if ref.startswith("tree.json")} == study.nodes.keys()
    assert any("the fit diverged" in one.get("failure_mode", "") for one in tree)
    reruns = (ara / "evidence/tables/raw_confirmation_reruns.md").read_text()
    assert "| 90.125 |" in reruns and "| 40.25 |" in reruns
    assert "**Gate verdict**: verified" in (ara / "logic/claims.md").read_text()
    assert not re.search(r"\d\.\d|\b[49]0\b", (ara / "logic/experiments.md").read_text())
    assert (ara / "src/execution/experiment.py").read_text() == PROGRAM.format(level=40)
    assert re.search("(?s)### R01.*?: src/execution/experiment.py", (ara / "rubric/requirements.md").read_text())
    assert "An attempt at the goal" not in (ara / "logic/problem.md").read_text()


async def test_the_ara_is_a_bundle_of_its_own(done, tmp_path):
    async with done.system() as runtime:
        await runtime.call(CURATE_EAR, Curate(artifact="ara"), run_id=done.run.id)
        await runtime.call(PUBLISH_EAR, Publish(artifact="ara"), run_id=done.run.id)
        record = (await runtime.call(PROMOTE_EAR, Promote(artifact="ara"), run_id=done.run.id)).record
    env = clean_environment(tmp_path, ARI_REGISTRY_URL=done.registry.url)
    assert ari("clone", record.ref, "copy", "--expect-sha256", record.bundle_sha256, env=env).returncode == 0
    checked = ari("ara", "validate", "copy", "--strict", "--json", env=env)
    assert checked.returncode == 0 and json.loads(checked.stdout)["passed"]


def copy_of(done, name):
    run = type(done.run)(name, done.run.checkpoint.with_name(name), done.run.experiments)
    shutil.copytree(done.run.checkpoint, run.checkpoint)
    return run


async def test_an_edit_of_words_repeats_nothing_and_dates_the_verdicts(done):
    run = copy_of(done, "reworded")  # promoting has rewritten its Code Availability outside the workflow
    edited, asked, jobs = run.file("paper/full_paper.tex"), len(done.model.prompts), set(run.file("jobs").iterdir())
    assert "reproduction" not in assessment_of(run).earlier
    async with done.system() as runtime:
        for words in ("In plain words.", "In other words."):
            edited.write_text(edited.read_text().replace("\\section{Conclusion}", f"\\section{{Conclusion}} {words}"))
            assert (await runtime.call(DRIVE_RUN, DriveRun(paper_only=True), run_id=run.id)).status == "done"
    assert "In other words. In plain words." in " ".join(pdf_text(run.file("full_paper.pdf").read_bytes()).split())
    commands = [Study(run).receipt(job.name).request.command for job in set(run.file("jobs").iterdir()) - jobs]
    assert len(done.model.prompts) == asked and {command.split()[0] for command in commands} == {"latexmk"}
    assert {"review", "semantic", "reproduction", "grade"} <= set(assessment_of(run).earlier)
    summary = summarise(run)
    assert summary.ors.earlier and summary.gate.status == "passed" and not summary.pdf_is_old


async def test_an_edited_paper_brings_its_citations_and_its_wrong_number(done):
    run = copy_of(done, "edited")
    tex = re.sub(r"(?m)^[\d.]+(?=\S*% CLAIM:C1:NC1)", "12.5", run.file("full_paper.tex").read_text(), count=1)
    run.file("full_paper.tex").write_text(tex.replace("\\section{Method}", "\\section{Method}\nSee \\citep{a1, b2}."))
    entry = "@article{%s, title={Work {%s}}, author={Roe, Jo}, year={2001}, doi={10.1/%s}}\n"
    run.file("refs.bib").write_text("".join(entry % (key, key, key) for key in ("a1", "b2", "uncited")))
    concept = {"term": "Fit", "definition": "A curve through points. It is 73.2% faster."}
    relation = {"key": "a1", "type": "extends", "what_changed": "It adds offsets."}
    done.model.script("AraProse", {"concepts": [concept], "relations": [relation, relation | {"key": "invented"}]})
    async with done.system() as runtime:
        await runtime.call(CLAIM_GATE, GateRequest(), run_id=run.id)
        await runtime.call(EXPORT_ARA, ExportAra(), run_id=run.id)

    pages = {name: data.decode() for name, data in read_tree(run.file("ara/logic")).items()}
    assert re.findall(r"10\.1/(\w+)", pages["related_work.md"]) == ["a1", "b2"]
    assert pages["related_work.md"].count("## RW") == 1
    assert "A curve through points." in pages["concepts.md"] and "73.2" not in pages["concepts.md"]
    assert "**Status**: refuted\n- **Gate verdict**: failed: numeric_mismatch" in pages["claims.md"]
    assert re.search(r"## C02.*\n.*\n.*\n- \*\*Status\*\*: hypothesis\n.*failed", pages["claims.md"])
    assert validate(run.file("ara")).errors == 0


def test_supplied_results_without_receipts_or_a_paper_give_both_artifacts(done, tmp_path):
    run = copy_of(done, "supplied")
    for folder in ("jobs", "paper", "evaluation"):
        shutil.rmtree(run.file(folder))
    for name in (
        "confirmation.json",
        "full_paper.tex",
        "reproducibility_report.json",
        "ors_rubric.json",
        "ara_prose.json",
    ):
        run.file(name).unlink()
    nodes = [node.model_copy(deep=True) for node in Study(run).nodes.values()]
    for trial in (node.measurement for node in nodes if node.measurement):
        trial.job_id = trial.recipe.command = ""
    write_nodes(run, nodes)
    run.file("meta.json").write_text(json.dumps({"run_id": run.id, "supplied": True}))

    assert "no reproduce.sh" in generate(run).notices[0] and not run.file("ear/reproduce.sh").exists()
    assert "supplied by the authors" in run.file("ear/RESULTS.md").read_text()
    exported = ari("ara", "export", run.checkpoint, "--no-model", env=clean_environment(tmp_path))
    assert exported.returncode == 0 and "no model was asked" in exported.stdout, exported.stderr
    assert not run.file("ara/rubric").exists()
    assert {one.rule for one in validate(run.file("ara")).findings} <= {"below-minimum"}
    assert "**Gate verdict**: not checked" in run.file("ara/logic/claims.md").read_text()


def test_the_trace_gives_the_reason_for_the_idea_that_was_pursued(done):
    run = copy_of(done, "approved")
    ideas = Study(run).ideas.model_copy(update={"root_choice": {"chosen_index": 1, "rationale": "Chosen by the user."}})
    run.file("idea.json").write_text(ideas.model_dump_json(by_alias=True))
    assert Trace(Material(run), [], str).root["children"][0]["description"] == "Chosen by the user."


def test_what_grew_from_a_failure_is_a_pivot(done, tmp_path):
    run = copy_of(done, "mended")
    nodes = [node.model_copy() for node in Study(run).nodes.values()]
    failed = next(node for node in nodes if not node.has_real_data)
    nodes.append(nodes[0].model_copy(update={"id": "node_mended", "parents": [failed.id], "is_user_baseline": False}))
    write_nodes(run, nodes)
    assert ari("ara", "export", run.checkpoint, env=clean_environment(tmp_path)).returncode == 0

    told = {
        one["id"]: one for one in steps(yaml.safe_load(run.file("ara/trace/exploration_tree.yaml").read_text())["tree"])
    }
    pivot = next(one for one in told.values() if one["type"] == "pivot")
    assert "the fit diverged" in pivot["trigger"] and told[pivot["also_depends_on"][0]]["type"] == "dead_end"
    assert "Measuring harness" in run.file("ara/logic/concepts.md").read_text()  # kept, with no model to ask
    assert validate(run.file("ara"), strict=True).passed

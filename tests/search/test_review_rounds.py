"""A reviewer asks for evidence, and the final paper reports it from new jobs."""

import asyncio
import json
import re
from statistics import fmean

import pytest

from ari_orchestrator.exports.reading.assessment import assessment_of
from ari_shared.base.pdf import pdf_text
from ari_shared.store.journal import read_state
from ari_shared.store.study import Study
from tests.scripted import call, in_turn
from tests.scripted.repository import planner
from tests.scripted.review import venue_review
from tests.support.processes import ROOT, eventually
from tests.support.repositories import GOAL, library
from tests.support.runs import drive, finished_run, launched_run

MISSING = "No comparison with a stronger baseline."
LATE_STAGES = ["generate_ear", "ors_generate_rubric", "ors_seed_sandbox", "ors_build_reproduce", "export_ara"]
LATE_STAGES += ["ors_audit_rubric", "ors_run_reproduce", "ors_grade", "ear_curate", "ear_publish", "ear_promote"]
LATE_STAGES += ["generate_figures", "vlm_review_figures", "render_draft"]


def without(*stages):
    return json.dumps({"extra_stages": [{"stage": name, "enabled": False} for name in [*LATE_STAGES, *stages]]})


NO_PDF = without("render_paper", "paper_refine", "claim_evidence_hard_gate_draft", "link_paper_claims_draft")


def reviewer(model, *experiments, scores=(3, 3)):
    """It has one point for each experiment, one of wording, and one that cannot be met."""

    def review(prompt):
        said = venue_review(prompt)
        said["scores"]["overall"] = scores[len(model.asked("PointSorting"))]
        return said | {"issues": [MISSING, "The <b>abstract</b> is vague."]}

    points = [{"issue": 1, "kind": "evidence", "experiment": one["name"]} for one in experiments]
    points += [{"issue": 2, "kind": "writing", "answer": "Name the finding. It is 37% faster."}]
    points += [{"text": "Try a GPU.", "kind": "cannot", "answer": "There is none."}]
    model.script("VenueReview", review)
    model.script("PointSorting", {"experiments": experiments, "points": points})


def engineer(model, *calls):
    model.script("tool:emit_results", lambda one: in_turn(one, calls) if "asked for this" in one.text else None)


def experiment(name, **factors):
    listed = [{"name": factor, "levels": levels} for factor, levels in factors.items()]
    return {"name": name, "method": "As its name says.", "factors": listed, "seeds": 3}


def answer_to(run, name):
    return next(one for one in Study(run).results if one.design.name == name)


async def test_a_missing_baseline_reaches_the_paper_of_a_question_across_a_kill(runtime, model):
    example = ROOT / "examples" / "pruning"
    goal = (example / "experiment.md").read_text().replace("Seeds: 6", "Seeds: 3")
    code = "import json, os\nprint(json.dumps({'error': 0.01 + int(os.environ['ARI_SEED']) % 7 / 1000}))"
    reviewer(model, experiment("forest", method=["pruned", "random forest"]))
    engineer(
        model,
        call("write_code", path="forest.py", content=code.replace("{'error'", "{'sizes': [{'n': 9}], 'error'")),
        call("emit_results", command="python3 forest.py {method} {dataset}"),
        call("write_code", path="forest.py", content=code),
        call("emit_results", command="python3 forest.py {method} {dataset}"),
    )
    run = launched_run(runtime, goal, base=example, pipeline=without())
    for stage in ("build_review1_forest", "review1_forest"):
        driving = asyncio.create_task(drive(runtime, run))
        await eventually(lambda: stage in read_state(run).stages or driving.done())  # noqa: B023
        driving.cancel()
        await asyncio.wait([driving])
    assert (await drive(runtime, run)).status == "done"

    study, found = Study(run), answer_to(run, "review1_forest")
    assert found.design.treatment.names == ["plain", "pruned", "random forest"]
    assert (found.design.confirmatory, found.design.split, len(found.trials)) == (False, "search", 18)
    assert {one.job_id for one in found.trials}.isdisjoint(one.job_id for one in study.answer.trials)
    assert {one.recipe.snapshot for one in found.control.trials} == {study.answer.design.recipe.snapshot}
    assert len(model.asked("HarnessJudgement")) == 1 and "forest.py" in model.asked("HarnessJudgement")[0].text
    assert "sizes is one row" in model.asked("tool:emit_results")[-1].text
    assert len(model.asked("tool:emit_results")) <= 5  # four turns, and one that the kill may have cut

    paper = " ".join(pdf_text(run.file("full_paper.pdf").read_bytes()).split())
    assert "Random forest" in paper and "Follow-up experiments were added in answer to a review" in paper
    first, second = assessment_of(run).response
    mean = fmean(one.value("error") for one in found.arm("random forest").trials)
    row = next(one for one in first.experiments[0].findings if one.level == "random forest" and not one.where)
    assert (row.mean, row.against, row.reading) == (pytest.approx(mean), "plain", "better")
    assert second.experiments[0].reason == "the last round of experiments did not raise the score"
    response = run.file("response_to_reviewers.md").read_text()
    assert f"> {MISSING}" in response and f"| {mean:.4g} |" in response and "There is none." in response
    assert "37%" not in response and not re.search(r"[^\\]<b>", response)

    calls = len(model.prompts)
    assert (await drive(runtime, run)).status == "done" and len(model.prompts) == calls


async def test_a_rival_that_beats_the_winner_is_reported_and_does_not_replace_it(runtime, model):
    code = "import json, os\nprint(json.dumps({'seconds': (1 + int(os.environ['ARI_SEED']) % 3) / 7e5}))"
    rival, larger = experiment("rival", program=["table"]), experiment("larger", size=["small", "large"])
    reviewer(model, larger | {"worth": 1}, rival | {"worth": 5}, scores=(3, 5, 5))
    engineer(
        model,
        call("write_code", path="rival.py", content=code),
        call("emit_results", command="python3 rival.py {program} {size}"),
    )
    objection = {"levels": "", "objections": ["The size is ignored."]}
    said = model.overrides["PointSorting"](None)
    again = said | {"experiments": [larger | {"worth": 1}, rival | {"worth": 5, "extends": "review1_rival"}]}
    model.script("PointSorting", lambda one: again if "- `review1_rival`: " in one.text else said)
    model.script("HarnessJudgement", lambda one: objection if "- size: small" in one.text else None)
    run = await finished_run(runtime, pipeline=NO_PDF, budget={"review_rounds": 2})

    study, found = Study(run), answer_to(run, "review1_rival")
    assert found.design.treatment.names == [study.best.id, "table"] and "rival.py" not in study.sources(study.best)
    assert found.control.trials[0].recipe.snapshot == study.best.measurement.recipe.snapshot
    assert found.arm("table").estimate.mean < found.control.estimate.mean
    assert set(answer_to(run, "review2_rival").design.seeds).isdisjoint(found.design.seeds)
    extending = next(one.text for one in model.asked("tool:emit_results") if "Already in the files" in one.text)
    assert "--- rival.py ---" in extending
    response = assessment_of(run).response
    assert [[one.status for one in review.experiments] for review in response] == [
        ["done", "not_run"],
        ["done", "not_run"],
        ["not_run", "not_run"],
    ]
    assert "The size is ignored." in response[0].experiments[1].reason
    assert "limitation" in run.file("review_merge_log.json").read_text()
    assert "table" in run.file("full_paper.tex").read_text()


async def test_a_repository_is_measured_again_at_another_size(runtime, model, tmp_path):
    library(tmp_path)
    reviewer(model, experiment("sizes", documents=["20", "90"]))
    script = (
        'if [ $1 = baseline ]; then cp -r baseline_version/. .; fi; sed "s/range(60)/range($2)/" bench.py | python3 -'
    )
    engineer(
        model,
        call("write_code", path="sized.sh", content=script),
        call("emit_results", command="bash sized.sh {program} {documents}"),
    )
    model.script("Proposal", planner(["Count the words in one pass"]))
    run = await finished_run(runtime, GOAL, base=tmp_path, pipeline=NO_PDF, bfts={"max_total_nodes": 2})

    rows = assessment_of(run).response[0].experiments[0].findings
    assert {(one.level, one.against, one.reading) for one in rows} == {("best", "baseline", "better")}
    means = {one.where["documents"]: one.mean for one in rows if one.where}
    assert means["90"] > 4 * means["20"]
    assert "sized.sh" not in run.file("changes.patch").read_text()

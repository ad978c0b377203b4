"""A run's own bundle, from the seed to the score, with real jobs and a lenient judge."""

import json

import pytest

from ari_judge import placement, submissions
from ari_shared.base import files
from ari_shared.base.errors import BadInput
from ari_shared.base.operations import Nothing
from ari_shared.contracts import ors, ors_leaves, ors_rubrics
from ari_shared.contracts.inputs import UserCommand
from ari_shared.contracts.jobs import Resources
from ari_shared.store import layout
from ari_shared.store.bundle_paths import BundlePaths
from ari_shared.store.records import Records
from ari_shared.store.study import Study
from tests.gateway.index import publish as publish_package
from tests.gateway.index import serving
from tests.scripted import call
from tests.scripted.ors import leaf, verdicts, whole
from tests.support.reproductions import OLD_RESULTS, bundle, graded, publish, reproduce, study_run, task_node
from tests.support.system import empty_run, open_system


def statuses(report):
    return {row.id: row.status for row in report.numbers}


def asked_about(model, category):
    return [prompt for prompt in model.asked("LeafVerdicts") if f"[{category}]" in prompt.last]


async def test_an_honest_bundle_scores_high(runtime):
    run = study_run(runtime, bundle())
    grade, report = await graded(runtime, run)
    assert (grade.ors_score, grade.n_runs, grade.spread, report.ors_score) == (1, 1, 0, 1)
    assert grade.negative_control == ors.Controls(empty=0, boilerplate=0, passed=True)
    assert grade.rubric_sha256 == run.read(layout.ORS_RUBRIC, ors_rubrics.Rubric).rubric_sha256
    assert (report.verdict, report.tested) == ("reproduced", "bundle")
    assert list(statuses(report).values()) == ["match"] * 4 + ["not_checked"] * 2
    assert "does not rerun n_other" in report.numbers[4].note
    phase1 = run.read(layout.ORS_PHASE1, ors.Phase1)
    assert (phase1.exit_code, phase1.artifacts, phase1.missing) == (0, ["reproduced.json"], [])
    assert (
        run.file(phase1.log_path).read_text() == run.file("repro/repro_output.log").read_text() == "measured 5 times\n"
    )
    assert run.file("repro/run/reproduced.json").exists()
    assert run.file(f"repro/{layout.REPRODUCIBILITY}").read_text() == run.file(layout.REPRODUCIBILITY).read_text()


@pytest.mark.parametrize(
    ("shipped", "reason", "most"),
    [
        (bundle("python3 code/missing.py\n"), "failed with exit code 2", 0.2),
        (bundle("echo done\n", **{"reproduced.json": OLD_RESULTS}), "results that came with the code", 0.2),
        (bundle("cp old.txt reproduced.json\n", **{"old.txt": OLD_RESULTS}), "(old.txt) do not count", 0.2),
        (bundle("touch table.txt\n", **{"table.txt": "80"}), "(table.txt) do not count", 0.2),
        (bundle(factor=0.7), "the paper says 80.0, and the rerun gave 5", 0.4),
        (bundle(factor=1.3), "% off", 0.4),
        (bundle("echo '{}' > reproduced.json\n"), "reproduced.json is not valid", 0.4),
    ],
    ids=["crashes", "ships", "copies", "touches", "30%-under", "30%-over", "garbled"],
)
async def test_a_bundle_that_does_not_reproduce_scores_low_and_says_why(runtime, model, shipped, reason, most):
    grade, report = await graded(runtime, study_run(runtime, shipped, ors={"judge_runs": 1}))
    assert report.verdict == "not_reproduced"
    assert reason in report.reason
    assert grade.ors_score == pytest.approx(most)
    assert grade.reasons == [report.reason]
    assert not asked_about(model, "Result Analysis")


async def test_a_result_that_is_computed_again_counts_though_it_equals_a_shipped_one(runtime):
    shipped = bundle(f"echo '{OLD_RESULTS}' > reproduced.json\n", **{"expected.txt": OLD_RESULTS + "\n"})
    assert (await reproduce(runtime, study_run(runtime, shipped))).verdict == "reproduced"


async def submitted(runtime, shipped):
    run = empty_run(runtime)
    for name, text in shipped.items():
        files.write(run.file(f"repro_sandbox/{name}"), text)
    report = await reproduce(runtime, run)
    return run, run.read(layout.ORS_PHASE1, ors.Phase1), report


@pytest.mark.parametrize(
    ("script", "outputs"),
    [
        ("cp old/table.txt table.txt; date > when.txt", {"when.txt": None}),
        ("echo 80 > table.txt; date > when.txt", {"table.txt": "80\n", "when.txt": None}),
        ("echo 56 >> old/table.txt", {"old/table.txt": "56\n"}),
        ("echo 'gain: 79' > metrics.yaml", {"metrics.yaml": "gain: 79\n"}),
    ],
    ids=["copied-among-new", "computed-among-new", "appended", "yaml"],
)
async def test_the_judge_is_shown_only_what_was_computed(runtime, script, outputs):
    run, _, _ = await submitted(runtime, {"reproduce.sh": script, "old/table.txt": "80\n"})
    case = submissions.of_run(run, "", 100_000)
    assert not case.lost and case.dossier.outputs.keys() == outputs.keys()
    assert all(case.dossier.outputs[name] == text for name, text in outputs.items() if text)


async def test_requirements_are_read_as_projects_write_them(tmp_path, model):
    publish_package(tmp_path / "index", "1.0")
    shipped = {
        "reproduce.sh": "tiny > said.txt",
        "requirements.txt": "--extra-index-url http://127.0.0.1:1/whl\n-e .\n-r deps/base.txt\n",
        "deps/base.txt": "-r ../requirements.txt\ntiny-lib==1.0 \\\n    --hash=sha256:00  # via us\n",
    }
    with serving(tmp_path / "index") as (url, _):
        async with open_system(tmp_path / "workspace", model, offline=False, gateway={"pip_index": url}) as runtime:
            run, phase1, _ = await submitted(runtime, shipped)
    assert run.file("repro/run/said.txt").read_text() == "tiny 1.0\n"
    assert phase1.warnings[0].endswith("/whl; -e .")


async def test_a_profile_that_cannot_be_met_does_not_stop_a_runs_own_bundle(runtime, model):
    model.script("WholeRubric", lambda prompt: whole(prompt) | {"execution_profile": {"kind": "mpi", "min_nodes": 2}})
    run = study_run(runtime, bundle())
    await runtime.call(ors_rubrics.GENERATE_RUBRIC, ors_rubrics.RubricRequest(), run_id=run.id)
    assert (await reproduce(runtime, run)).verdict == "reproduced"
    assert "no further nodes" in run.read(layout.ORS_PHASE1, ors.Phase1).warnings[0]


async def test_a_wrong_side_result_costs_only_its_own_leaf_and_a_right_one_needs_no_judge(runtime, model):
    def with_cells(prompt):
        reply = whole(prompt)
        reply["groups"][0]["leaves"].append(leaf("The grid has 16 cells.", "Result Analysis", "grid of cells"))
        for words, number in (("The gain is 80.0.", "80.0"), ("The gain is above 99.", "80.0")):
            reply["groups"][0]["leaves"].append(leaf(words, "Result Analysis", "reaches a gain", number=number))
        return reply

    model.script("WholeRubric", with_cells)
    grade, report = await graded(
        runtime, study_run(runtime, bundle(cells=17, **{"trials/a.csv": "OLD"}), ors={"judge_runs": 1})
    )
    assert (report.verdict, statuses(report)["NC4"]) == ("partially_reproduced", "mismatch")
    assert [(one.decided_by, one.mean_score) for one in grade.leaf_grades[3:]] == [
        ("rule", 0),
        ("rule", 1),
        ("judge", 1),
    ]
    assert not any("OLD" in one.text for one in model.asked("LeafVerdicts"))
    assert len(grade.reasons) == 1 and not any("The gain is 80.0." in one.last for one in model.asked("LeafVerdicts"))
    assert "Compared, cells of the best" in asked_about(model, "Result Analysis")[0].text


async def test_a_judge_that_passes_everything_voids_the_score(runtime, model):
    model.script("LeafVerdicts", verdicts(lambda *_: True))
    run = study_run(runtime, bundle(), ors={"judge_runs": 1})
    grade, report = await graded(runtime, run)
    assert not grade.negative_control.passed
    assert grade.ors_score is grade.raw_score is report.ors_score is None
    assert "negative controls" in report.ors_note
    assert json.loads(run.file(layout.ORS_GRADED_TREE).read_text())["void_reason"] == grade.void_reason


async def test_a_timeout_is_told_apart(runtime):
    run = study_run(runtime, bundle("sleep 60\n"))
    report = await reproduce(runtime, run, timeout_sec=0.3)
    written = json.loads(run.file(layout.ORS_PHASE1).read_text())
    assert (written["timed_out"], written["exit_code"], written["missing"]) == (True, None, ["reproduced.json"])
    assert "ran out of time" in report.reason


async def test_a_bundle_with_another_digest_is_refused_and_not_replaced(runtime, model):
    run = study_run(runtime, bundle())
    record = BundlePaths(run).read_record()
    publish(run, bundle(factor=2))
    files.write_json(BundlePaths(run).record, record)
    with pytest.raises(BadInput, match="bundle_sha256 mismatch"):
        await runtime.call(ors.FETCH_CODE_BUNDLE, ors.SeedRequest(), run_id=run.id)
    assert (await runtime.call(ors.BUILD_REPRODUCE_SH, Nothing(), run_id=run.id)).skipped_reason
    assert not (await runtime.call(ors.RUN_REPRODUCE, ors.ReproduceRequest(), run_id=run.id)).executed
    report = run.read(layout.REPRODUCIBILITY, ors.ReproducibilityReport)
    assert (report.verdict, model.prompts) == ("not_reproduced", [])
    assert "mismatch" in report.reason


async def test_a_new_bundle_replaces_the_sandbox_but_a_users_edit_stays(runtime):
    run = study_run(runtime, bundle(factor=0.5))
    await reproduce(runtime, run)
    publish(run, bundle())
    assert (await reproduce(runtime, run)).verdict == "reproduced"
    run.file("repro_sandbox/reproduce.sh").write_text("exit 3\n")
    report = await reproduce(runtime, run)
    assert (report.tested, report.reason) == ("submission", "reproduce.sh failed with exit code 3")


@pytest.mark.parametrize(("answer", "verdict"), [(79, "reproduced"), (30, "not_reproduced")])
async def test_a_bundles_outputs_are_scored_by_the_runs_own_scorer_whatever_it_reports(runtime, answer, verdict):
    script = f"for n in n_best:{answer} n_base:51; do "
    script += "mkdir -p reproduced/${n%:*}; echo ${n#*:} > reproduced/${n%:*}/answer; done\n"
    claimed = [{"gain": 80, "cells": 16}]
    listing = {"nodes": {"n_best": {"role": "best", "runs": claimed}, "n_base": {"role": "baseline", "runs": []}}}
    scorer = {"score.py": b"import json; print(json.dumps({'gain': float(open('answer').read()), 'cells': 16}))"}
    shipped = bundle(f"test ! -e score.py || exit 1\n{script}echo '{json.dumps(listing)}' > reproduced.json\n")
    run = study_run(runtime, shipped, evaluation=UserCommand(command="python3 score.py"), scorer=scorer)
    report = await reproduce(runtime, run)
    assert (report.verdict, report.numbers[0].reproduced, len(report.scorer_job_ids)) == (verdict, answer, 2)


async def test_an_output_that_was_shipped_with_the_code_is_not_scored(runtime):
    listing = json.dumps({"nodes": {"n_best": {"role": "best"}}})
    script = f"mkdir -p reproduced/n_best; echo ran > reproduced/n_best/log; echo '{listing}' > reproduced.json"
    scorer = {"score.py": b"import json; print(json.dumps({'gain': float(open('answer').read()), 'cells': 16}))"}
    shipped = bundle(script) | {"code/answer": "80"}
    run = study_run(runtime, shipped, evaluation=UserCommand(command="python3 score.py"), scorer=scorer)
    report = await reproduce(runtime, run)
    assert (report.verdict, "the scorer failed" in report.reason) == ("not_reproduced", True)


async def test_verdicts_that_the_first_release_paid_for_are_kept(runtime, model):
    run = study_run(runtime, bundle())
    await runtime.call(ors_rubrics.GENERATE_RUBRIC, ors_rubrics.RubricRequest(), run_id=run.id)
    await reproduce(runtime, run)
    verdict = ors_leaves.LeafOutcome(passed=False, explanation="Judged earlier.")
    await Records(run.records("grade/leaf-1-0")).commit("grade_leaf.reply", verdict)
    grade = await runtime.call(ors.GRADE_WITH_SIMPLEJUDGE, ors.GradeRequest(), run_id=run.id, task_id="grade")
    assert [one.mean_score for one in grade.leaf_grades] == [1, 0, 1] and not asked_about(model, "Code Execution")


async def test_every_repeat_is_scored_with_its_own_seed(runtime, model):
    script = "for n in earlier/$ARI_SEED/n_best:79 n_best:80 n_base:50; do "
    script += "mkdir -p reproduced/${n%:*}; echo ${n#*:} > reproduced/${n%:*}/answer; done\n"
    listing = {"nodes": {"n_best": {"role": "best"}, "n_base": {"role": "baseline"}}}
    scorer = {"score.py": b"import json; print(json.dumps({'gain': float(open('answer').read()), 'cells': 16}))"}
    shipped = bundle(f"{script}echo '{json.dumps(listing)}' > reproduced.json\n")
    run = study_run(runtime, shipped, evaluation=UserCommand(command="python3 score.py"), scorer=scorer)
    _, report = await graded(runtime, run)
    seeds = [Study(run).receipt(job).request.variables["ARI_SEED"] for job in report.scorer_job_ids]
    assert (report.numbers[0].reproduced, seeds) == (79.5, ["7001", "7001", "7002"])
    told = model.asked("WholeRubric")[0].text
    assert "each 5 times" in told and "does not hold the scorer" in told
    assert "earlier/7001" not in asked_about(model, "Result Analysis")[0].text


async def test_values_that_no_scorer_checked_reproduce_nothing(runtime, model):
    scored = {"evaluation": UserCommand(command="python3 score.py"), "scorer": {"score.py": b"print(1)"}}
    report = await reproduce(runtime, run := study_run(runtime, bundle(), **scored))
    assert (report.verdict, "left no outputs" in report.reason) == ("not_reproduced", True)
    seed = run.read(layout.ORS_SEED, ors.Seed)
    files.write_json(run.file(layout.ORS_SEED), seed.model_copy(update={"tested": "submission"}))
    await runtime.call(ors.RUN_REPRODUCE, ors.ReproduceRequest(), run_id=run.id)
    report = run.read(layout.REPRODUCIBILITY, ors.ReproducibilityReport)
    assert (report.verdict, report.unscored_nodes) == ("inconclusive", ["n_base", "n_best"])


async def test_the_replicator_sees_only_the_paper(runtime, model):
    turns = [
        [call("finish_replication", notes="Too early.")],
        [call("run_bash", command="echo files: $(ls -A)")],
        [
            call(
                "write_code", path="reproduce.sh", content=f"echo '{OLD_RESULTS.replace('n_b', 'b')}' > reproduced.json"
            )
        ],
        [call("finish_replication", notes="Done.")],
    ]
    model.script("tool:finish_replication", lambda prompt: turns[prompt.turn])
    run = study_run(runtime, bundle(), ors={"from_paper": True})
    report = await reproduce(runtime, run)
    assert (report.tested, report.verdict) == ("paper", "reproduced")
    assert report.what_was_tested.startswith("Replication")
    seen = model.prompts[-1].text
    assert "stratified rule" in seen and "there is no reproduce.sh yet" in seen and "files:\n" in seen
    assert not any(secret in seen for secret in ("SECRET-GOAL", "ari://", "n_best", "random.gauss", "CLAIM:"))


@pytest.mark.parametrize(("steps", "kept", "turns"), [(0, "echo third", 4), (2, "echo first", 2)])
async def test_an_iterative_replicator_goes_on_until_a_round_changes_nothing(runtime, model, steps, kept, turns):
    finish = call("finish_replication", notes="Done.")
    first, second, third = (
        call("write_code", path="reproduce.sh", content=f"echo {n}") for n in ("first", "second", "third")
    )
    model.script(
        "tool:finish_replication", lambda prompt: [[first, finish], [second], [third, finish], [finish]][prompt.turn]
    )
    run = study_run(runtime, ors={"replicator_iterative": True, "replicator_steps": steps})
    await runtime.call(ors.BUILD_REPRODUCE_SH, Nothing(), run_id=run.id)
    assert (run.file("repro_sandbox/reproduce.sh").read_text().strip(), len(model.prompts)) == (kept, turns)
    assert "read the paper again" in model.prompts[1].text


async def test_a_small_model_is_not_asked_but_the_verdict_is_given(runtime, model):
    run = study_run(runtime, bundle(), llm={"small": True})
    grade, report = await graded(runtime, run)
    assert (report.verdict, grade.ors_score, model.prompts) == ("reproduced", None, [])
    assert "too small" in grade.skipped_reason
    assert (
        report.ors_note
        == grade.skipped_reason
        == run.read(layout.ORS_RUBRIC_META, ors_rubrics.RubricMeta).skipped_reason
    )


async def test_a_missing_sandbox_is_an_error_unless_a_fallback_is_allowed(runtime):
    run = study_run(runtime, bundle(), ors={"sandbox": "nowhere"})
    with pytest.raises(BadInput, match="ARI_PHASE1_ALLOW_FALLBACK"):
        await reproduce(runtime, run)
    assert run.read(layout.REPRODUCIBILITY, ors.ReproducibilityReport).verdict == "inconclusive"

    run = study_run(runtime, bundle(), ors={"sandbox": "nowhere", "allow_fallback": True})
    assert (await reproduce(runtime, run)).sandbox_kind == "local"
    assert "nowhere is not available" in run.read(layout.ORS_PHASE1, ors.Phase1).warnings[0]


async def test_the_profile_is_held_to_the_targets_limits(runtime, model):
    model.script("WholeRubric", lambda prompt: whole(prompt) | {"execution_profile": {"kind": "mpi", "min_ranks": 64}})
    run = study_run(runtime, bundle(), targets={"local": {"limits": {"ranks": 1}}}, ors={"judge_runs": 1})
    _, report = await graded(runtime, run)
    assert Study(run).receipt(report.job_id).request.resources.ranks == 1
    assert "asks for 64 ranks" in run.read(layout.ORS_PHASE1, ors.Phase1).warnings[0]


def test_a_profile_becomes_a_neutral_request():
    profile = ors_rubrics.ExecutionProfile(
        kind="mpi_gpu", min_ranks=2, requested_nodes=4, ntasks_per_node=2, requested_gpus_per_task=1,
        module_loads=["mpi"], extra_sbatch_args=["--uid=0"],
    )  # fmt: skip
    wanted = Resources(cpus=3, nodes=4, ranks=8, gpus=2, modules=["mpi"])
    assert placement.resources_for(profile, Resources(cpus=3)) == wanted
    assert placement.resources_for(profile, Resources(), least=True) == Resources(ranks=2, gpus=1, modules=["mpi"])
    assert placement.ignored_fields(profile) == ["extra_sbatch_args"]


async def test_the_judge_is_told_truly_which_expected_files_are_missing_and_whose_each_number_is(runtime):
    script = "python3 code/run.py; mkdir -p reproduced/n_best; echo 1 > reproduced/n_best/grid.json\n"
    run = study_run(runtime, bundle(script))
    contract = {"expected_artifacts": ["grid.json", "id.json"]}
    files.write_json(run.file(layout.ORS_RUBRIC), {"reproduce_contract": contract, "rubric": task_node("root")})
    await reproduce(runtime, run)
    assert run.read(layout.ORS_PHASE1, ors.Phase1).missing == ["id.json"]
    facts = "\n".join(submissions.of_run(run, "paper", 100_000).dossier.facts)
    assert "gain of the best (mean): the paper says 80.0" in facts
    assert "gain of the baseline (mean): the paper says 50.0" in facts


def test_the_judge_gets_every_comparison_that_fits_and_is_told_of_the_rest():
    same = {"metric": "loss", "formula": "identity", "node_ids": [], "printed": "1", "claimed": 1, "status": "match"}
    rows = [ors.NumberCheck(id=str(at), label=f"cell {at}", **same) for at in range(200)]
    assert len(submissions._comparisons(rows, 25_000)) == 200
    assert "more numbers were compared" in submissions._comparisons(rows, 2000)[-1]

"""Gains add up: the policy on seeded landscapes, and then with real jobs."""

import threading

import pytest

from ari_evaluator.gate.readings import Receipts
from ari_orchestrator.exports.reading.nodes import gains_of
from ari_orchestrator.runs.steering import give_order
from ari_orchestrator.search import digest
from ari_paper.science.data import context_of
from ari_paper.science.numbers import Settings
from ari_paper.science.results import Results
from ari_paper.writing.naming import Name, with_names
from ari_paper.writing.statements import Statements
from ari_shared.contracts.events import Steering
from ari_shared.store.journal import read_state
from ari_shared.store.study import Study
from benchmarks import gains
from tests.scripted import call
from tests.support import switches
from tests.support.nodes import NO_RERUNS
from tests.support.runs import drive, searched_run
from tests.support.switches import COMMAND, script_switches, switch_of, turning_on, worth


@pytest.mark.parametrize("slots", [4, 16])
def test_the_policy_keeps_the_gain_on_offer(slots):
    ours, loop, offered, measurements = gains.compare(3, 50, slots)
    assert loop < 0.7 * offered and ours >= 0.99 * offered and measurements < 2
    ours, _, offered, measurements = gains.compare(6, 50, slots, noise=0.5)
    assert ours >= 0.85 * offered and measurements <= 3


def test_a_better_approach_that_starts_out_worse_becomes_the_head():
    assert gains.overtakes(4, 80, 16) >= 0.5


def experiments_of(search):
    return [node for node in search.state.nodes.values() if node.parents and not node.merge]


class DraftFirst(gains.Search):
    """Its first experiment is a draft that loses a little."""

    def __init__(self, seed):
        land = gains.Landscape(seed)
        land.value = lambda program: -0.1 if program == {1} else len(program - {1})
        super().__init__(land, 8, 4)

    def _start(self, parents, program, seconds, label, merge=None):
        if label == "improve" and program == {1}:
            label, seconds = "draft", 0.4
        super()._start(parents, program, seconds, label, merge)


def test_a_small_search_spends_no_nodes_on_a_draft_that_lost():
    for search in map(DraftFirst, range(8)):
        assert [node.id for node in experiments_of(search) if 1 in search.programs[node.id]] == ["n1"]


def test_timings_are_compared_side_by_side_so_that_drift_decides_nothing():
    ours, _, offered, _ = gains.compare(4, 30, 4, noise=0.1, drift=4)
    assert ours >= 0.8 * offered


def test_runs_that_the_machine_slowed_do_not_hide_a_small_gain():
    ours, _, offered, _ = gains.compare(6, 13, 4, noise=0.5, drift=4, stalls=0.2)
    assert ours >= 0.85 * offered


async def search(runtime, tmp_path, count, slots=None, padding=0, **options):
    switches.write_baseline(tmp_path, count)
    with (tmp_path / "run.py").open("a") as program:
        program.write("# padding\n" * padding)
    sizes = {"bfts": {"max_total_nodes": count + 1, "max_parallel_nodes": slots or count}}
    return Study(await searched_run(runtime, switches.GOAL, base=tmp_path, **sizes | options))


def as_siblings(count, edits):
    """None of the experiments ends before all have begun."""
    begun = threading.Barrier(count, timeout=120)

    def held(prompt):
        if "Your role: merge" not in prompt.text:
            begun.wait()
        return edits(prompt)

    return held


async def test_siblings_gains_are_merged_confirmed_and_left_out_in_turn(runtime, model, tmp_path):
    script_switches(model, as_siblings(7, lambda prompt: [turning_on(switch_of(prompt))]))
    study = await search(runtime, tmp_path, 7, padding=7000, confirmation={"runs": 2, "finalists": 1})
    store = study.run.snapshots  # a large source that only an ablation ran is no output to be swept away
    assert all(store.has(store.entries(trial.recipe.snapshot)["run.py"]) for trial in study.ablation.trials)
    assert study.best.value("score") == 100 + switches.offered(7)
    assert (read_state(study.run).experiments, len(model.asked("tool:emit_results"))) == (8, 7)
    effects = {change.description: change.value_after - change.value_before for change in study.kept}
    assert effects == {f"Turn on switch {switch}.": worth(switch) for switch in (1, 4, 7)}
    lost = [-study.ablation.comparison(change.left_out).effect for change in study.kept]
    assert lost == list(effects.values())
    assert set(study.report(study.best).ancestor_ids) >= {change.node.id for change in study.kept}

    give_order(study.run, Steering(action="prune", node_id=study.kept[0].node.id))
    await drive(runtime, study.run)
    assert Study(study.run).best.value("score") == 100 + sum(lost[1:])
    give_order(study.run, Steering(action="unprune", node_id=study.kept[0].node.id))
    await drive(runtime, study.run)
    assert Study(study.run).best.value("score") == 100 + sum(lost)


@pytest.mark.parametrize("trouble", ["They conflict in: notes.md", "the result does not work"])
async def test_a_merge_that_conflicts_or_fails_goes_to_the_agent_with_both_diffs(runtime, model, tmp_path, trouble):
    def edits(prompt):
        switch = switch_of(prompt)
        if "Your role: merge" in prompt.text:
            return [turning_on(switch), call("run_bash", command="rm -f *.own")]
        name = "notes.md" if "conflict" in trouble else f"{switch}.own"
        return [turning_on(switch), call("write_code", path=name, content=f"by {switch}")]

    script_switches(model, as_siblings(4, edits))
    switches.write_baseline(tmp_path, 4)
    with (tmp_path / "run.py").open("a") as program:
        program.write("import glob\nassert len(glob.glob('*.own')) < 2\n")
    sizes = {"max_total_nodes": 5, "max_parallel_nodes": 4}
    study = Study(await searched_run(runtime, switches.GOAL, base=tmp_path, bfts=sizes, **NO_RERUNS))
    assert study.best.value("score") == 100 + switches.offered(4)
    [asked] = [prompt.text for prompt in model.asked("tool:emit_results") if "Your role: merge" in prompt.text]
    assert all(part in asked for part in (trouble, "+    1: True,", "+    4: True,"))


async def test_a_merge_that_replaces_an_earlier_change_is_told_as_such(runtime, model, tmp_path):
    """The two gains conflict in a file of notes. To settle that, the agent takes part of the earlier one back."""

    def edits(prompt):
        switch = switch_of(prompt)
        return [turning_on(switch), call("write_code", path="notes.md", content=f"by {switch}")]

    script_switches(model, as_siblings(4, edits))
    study = await search(runtime, tmp_path, 4, confirmation={"runs": 2, "finalists": 1})
    first, second = study.kept
    assert (first.replaces, second.replaces) == ((), (first.node,))
    variant = study.ablation.design.treatment.level(second.left_out).recipe.snapshot
    assert study.run.snapshots.entries(variant)["notes.md"] == study.run.snapshots.entries(first.node.code)["notes.md"]
    assert list(gains_of(study).worth.values())[-1].restores == [first.node.id]

    told = {one.title: {node.id: note for node, note in one.nodes} for one in digest.digest(read_state(study.run), 36)}
    assert [*told[digest.HELPED]] == [second.node.id] and "reworked" in told[digest.HELPED][second.node.id]
    assert second.node.id in told[digest.REPLACED][first.node.id]

    context = with_names(context_of(study.run), "en", [Name(key=f"change={second.left_out}", name="the plain patch")])
    assert context.called(second.left_out, "change") == "the plain patch (replaced code restored)"
    for language, words in {"en": "so leaving it out restores that code.", "ja": "コードが戻る", "zh": "恢复"}.items():
        results = Results(context, study.results, study.confirmation)
        assert words in " ".join(Statements(results, language, Settings(context), [], study).protocols)


async def test_a_new_command_measures_the_baseline_and_the_head_too(runtime, model, tmp_path):
    """The wrapper flatters any program by 50."""
    wrapper = "import runpy\nprint('{\"score\": %s}' % (runpy.run_path('run.py')['score'] + 50))"

    def edits(prompt):
        return [turning_on(switch_of(prompt)), call("write_code", path="kind.py", content=wrapper)]

    script_switches(model, edits, lambda prompt: COMMAND if switch_of(prompt) == 1 else "python3 -S kind.py")
    study = await search(runtime, tmp_path, 4, 1, confirmation={"runs": 2})
    assert [(change.description, change.value_after - change.value_before) for change in study.kept] == [
        (f"Turn on switch {switch}.", worth(switch)) for switch in (1, 4)
    ]
    assert {trial.recipe.command for trial in study.confirmation.trials} == {"python3 -S kind.py"}
    assert study.confirmation.chosen.estimate.mean - study.confirmation.control.estimate.mean == switches.offered(4)
    assert not any(node.flags for node in study.nodes.values())
    for trial in study.confirmation.trials:  # the gate must believe the baseline that ran under the wrapper
        assert Receipts(study).reread(study.confirmation.design, trial).results.value("score") == trial.value("score")


async def test_the_user_and_the_planner_name_parents_and_the_agent_reads_any_diff(runtime, model, tmp_path):
    script_switches(model)
    study = await search(runtime, tmp_path, 3, 1, **NO_RERUNS)
    _, helped, idle, harmed = study.nodes
    give_order(study.run, Steering(action="merge", node_id=idle, other_node_id=harmed))
    await drive(runtime, study.run)
    merged = [*Study(study.run).nodes.values()][-1]
    assert (merged.parents, merged.value("score")) == ([idle, harmed], 99 + worth(1))
    assert Study(study.run).head.id == helped

    model.script("Proposal", lambda _: {"label": "debug", "direction": "Undo switch 3.", "parents": [harmed, "no"]})
    look = [call("read_node_diff", node_id=idle), call("read_node_diff")]
    model.script("tool:emit_results", lambda prompt: "Done." if prompt.turn else look)
    give_order(study.run, Steering(action="extend", nodes=1))
    await drive(runtime, study.run)
    assert [*Study(study.run).nodes.values()][-1].parents == [harmed]
    assert all(part in model.asked("tool:emit_results")[-1].text for part in ("+    2: True,", f"{helped}: Turn on"))
    helps, _, fails = model.asked("Proposal")[-1].text.partition("# What did not help")
    assert f"{helped} [improve] Turn on switch 1. -> 100 became 101.016" in helps
    assert f"{harmed} [improve] Turn on switch 3. -> 101.016 became 100.016" in fails

"""Writing supplied results as a checkpoint that `ari paper` takes on from."""

from functools import cache

from ari_orchestrator.exports.node_folders import write_node_dir
from ari_orchestrator.exports.views import write_views
from ari_orchestrator.importing.supplied import Supplied
from ari_orchestrator.runs.journal import start_journal
from ari_shared.base import files
from ari_shared.base.text import now
from ari_shared.config.run import RunConfig
from ari_shared.contracts.events import (
    DesignConcluded,
    DesignDeclared,
    Event,
    NodeFinished,
    NodeStarted,
    Notice,
    StageChanged,
)
from ari_shared.contracts.inputs import FileSet, Goal, Inputs, RunMeta
from ari_shared.science.plans import with_timings
from ari_shared.science.statistics import analyse
from ari_shared.science.tree import Tree
from ari_shared.store import layout
from ari_shared.store.designs import add_trials, read_analysis, write_conclusion, write_tables
from ari_shared.store.journal import read_state
from ari_shared.store.run_config import save_run_config
from ari_shared.store.study import Study
from ari_shared.store.workspace import Run

_OWN = ("results.json", layout.NODE_REPORT)


def create_import(run: Run, supplied: Supplied, config: RunConfig, workflow_text: str) -> None:
    """`launch_config.json` is written last: a checkpoint that has it is whole."""
    meta = RunMeta(run_id=run.id, created_at=now(), supplied=True, imported_from=supplied.imported_from)
    write_goal(run, supplied.goal)
    files.write(run.file(layout.WORKFLOW), workflow_text)
    files.write_json(run.file(layout.META), meta)
    files.write_json(run.file(layout.METRIC_CONTRACT), supplied.contract)
    for name, path in supplied.kept.items():
        files.write(run.file(name), path.read_bytes())
    events: list[Event] = [Notice(message=notice) for notice in supplied.notices]
    nodes, stored = Tree(one.node for one in supplied.nodes), cache(run.snapshots.store_file)
    study = Study(run, nodes)
    for one in supplied.nodes:
        node = one.node
        node.snapshot = run.snapshots.save({name: stored(path) for name, path in one.files.items() if name not in _OWN})
        if node.measurement:
            node.measurement.recipe.snapshot = node.snapshot
        if problem := write_node_dir(study, node):
            events.append(Notice(message=f"{run.node_dir(node.id)} is incomplete ({problem}); its result is kept"))
        events += [NodeStarted(node_id=node.id, parents=node.parents), NodeFinished(node=node)]
    if design := supplied.design:
        design.higher_is_better = {supplied.contract.key: supplied.contract.higher_is_better}
        design = with_timings(design, [])
        conclusion = analyse(design, supplied.trials)
        add_trials(run, design, supplied.trials)
        write_conclusion(run, design, conclusion)
        write_tables(run, read_analysis(run, design))
        events += [DesignDeclared(design=design), DesignConcluded(design_id=design.id, verdicts={})]
    start_journal(run, [*events, StageChanged(stage="import", status="done", message=f"{len(nodes)} configurations")])
    write_views(run, read_state(run), searching=False)
    save_run_config(run, config)


def write_goal(run: Run, goal: Goal) -> None:
    files.write(run.file(layout.GOAL), goal.text)
    files.write_json(run.file(layout.INPUTS), Inputs(goal=goal, provided=FileSet()))

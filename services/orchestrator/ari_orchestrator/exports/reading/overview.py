"""One run on one page."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

from pydantic import JsonValue

from ari_orchestrator.accounts.spending import is_active, owner_of
from ari_orchestrator.exports.reading.assessment import review_brief
from ari_orchestrator.exports.reading.stages import stages_of, working_seconds
from ari_orchestrator.runs.orders import left_orders, obey_ahead
from ari_orchestrator.runs.refusals import refusals
from ari_orchestrator.runs.study_brief import is_question
from ari_orchestrator.runs.summary import summarise
from ari_shared.base import files
from ari_shared.base.text import one_line
from ari_shared.contracts.api import RunInfo
from ari_shared.contracts.events import StatusChanged
from ari_shared.contracts.ideas import Ideas
from ari_shared.contracts.inputs import Inputs
from ari_shared.contracts.nodes import Node
from ari_shared.contracts.publishing import PublishRecord
from ari_shared.contracts.reading import NodeBrief, Overview, Remeasured, ReplayBrief, Reruns
from ari_shared.contracts.runs import Replay
from ari_shared.science.analysis import Arm
from ari_shared.science.kept import head_of
from ari_shared.science.state import RunState
from ari_shared.store import layout
from ari_shared.store.bundle_paths import BundlePaths
from ari_shared.store.journal import JournalReader
from ari_shared.store.run_config import read_run_config
from ari_shared.store.study import Study
from ari_shared.store.workspace import Run

LIVE = ("running", "paused", "waiting")


def overview_of(run: Run, ending: StatusChanged | None = None) -> Overview:
    """`ending` is the status that the run's owner is about to journal."""
    orders = left_orders(run)
    events, state = [*JournalReader(run).read(), *([ending] if ending else [])], RunState()
    for event in events:
        state.apply(event)
    info = RunInfo(**dict(summarise(run, state)), owner=owner_of(run), active=is_active(run))
    obey_ahead(state, orders)
    nodes, confirmation = list(state.nodes.values()), Study(run).confirmation
    inputs, ideas = run.read_if_sound(layout.INPUTS, Inputs), run.read_if_sound(layout.IDEAS, Ideas) or Ideas()
    bundles = [BundlePaths(run, "ear"), BundlePaths(run, "ara")]
    return Overview(
        run=info,
        goal=inputs.goal.text if inputs else "",
        working_seconds=working_seconds(events, live=info.status in LIVE),
        nodes=_briefs(run, nodes, state, info),
        reruns=list(map(_reruns, confirmation.arms)) if confirmation else [],
        stages=stages_of(run, events, live=info.status in LIVE, is_question=is_question(Study(run), state)),
        ideas=ideas,
        chosen_idea=0 if _is_idea_chosen(run, state) else None,
        refusals=refusals(run, state, live=info.active),
        decisions=[*_first_choice(ideas, state), *(one.record for one in state.decisions)],
        child_run_ids=state.child_run_ids,
        advice=state.advice,
        review=review_brief(run),
        replay=_replay(run),
        has_scorer=bool(inputs and inputs.scorer),
        has_manuscript=run.file(layout.PAPER_TEX).exists(),
        published={
            one.artifact: one.read_record() if run.read_if_sound(one.record.name, PublishRecord) else None
            for one in bundles
            if one.source.is_dir()
        },
    )


def _first_choice(ideas: Ideas, state: RunState) -> list[dict[str, JsonValue]]:
    if not (ideas.root_choice and (stage := state.stages.get("ideas"))):
        return []
    decision = {"action": "root_swap" if ideas.root_choice.get("chosen_index") else "root_keep", **ideas.root_choice}
    return [{"ts_iso": stage.ts, "trigger": "root_idea_selection", "decision": decision}]


def _is_idea_chosen(run: Run, state: RunState) -> bool:
    config = read_run_config(run)
    return bool(state.nodes) or state.is_done("metric_contract" if config and config.approve_idea else "ideas")


def _briefs(run: Run, nodes: Sequence[Node], state: RunState, info: RunInfo) -> list[NodeBrief]:
    calls = sorted(files.read_lines(run.file(layout.LEDGER))[0], key=lambda call: str(call.get("timestamp")))
    times = [str(call.get("timestamp")) for call in calls]
    usd = [0, *accumulate(call.get("estimated_cost_usd") or 0 for call in calls)]
    tokens = [0, *accumulate(call.get("total_tokens") or 0 for call in calls)]
    cut_off, head = state.pruned_at, head_of(state)

    def brief(node: Node) -> NodeBrief:
        made = bisect_right(times, node.completed_at or "")
        is_idle = info.status not in LIVE or node.id in cut_off
        return NodeBrief(
            id=node.id,
            parents=node.parents,
            parent_id=next(iter(node.parents), None),
            status="pending" if node.status == "running" and is_idle else node.status,
            label="merge" if node.merge else node.label,
            name=one_line(node.original_direction or node.name.removeprefix(f"{node.label}: "), 160),
            valid=node.has_real_data,
            value=node.value(info.metric),
            flags=len(node.flags),
            pruned=node.id in cut_off,
            pruned_at=cut_off.get(node.id),
            favoured=node.id in state.favoured,
            is_head=node is head,
            completed_at=node.completed_at or "",
            usd_so_far=usd[made],
            tokens_so_far=tokens[made],
        )

    return [brief(node) for node in nodes]


def _replay(run: Run) -> ReplayBrief | None:
    if (replay := run.read_if_sound(layout.REPLAY, Replay)) is None:
        return None
    nodes = [
        Remeasured(
            node_id=one.node_id,
            old=one.old.value(replay.metric),
            new=one.new.value(replay.metric),
            problem=one.new.problem or "",
        )
        for one in replay.nodes
    ]
    return ReplayBrief(original_cost=replay.original_cost, nodes=nodes)


def _reruns(arm: Arm) -> Reruns:
    return Reruns(
        node_id=arm.node_id,
        values=arm.values,
        p_value=arm.tested.p if arm.tested else None,
        beats_baseline=arm.wins,
        is_control=arm.role in ("ablation", "rival"),
        **(arm.estimate.model_dump(include={"mean", "low", "high"}) if arm.estimate else {}),
    )

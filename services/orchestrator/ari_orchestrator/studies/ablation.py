"""What each kept change is worth in the end: the winner against itself with that change left out."""

import asyncio

from ari_orchestrator.runs.journal import Journal
from ari_orchestrator.studies.design import affordable_runs, level_of
from ari_shared.config.search import ConfirmationConfig
from ari_shared.contracts.designs import Design, Factor, Hypothesis, Level, Prediction
from ari_shared.contracts.evaluation import MetricContract
from ari_shared.science.confirmation import NAME as CONFIRM
from ari_shared.science.contract_checks import is_time_or_rate
from ari_shared.science.kept import ABLATION, KeptChange, kept_changes
from ari_shared.science.state import RunState
from ari_shared.science.trials import rerun_of
from ari_shared.science.weighing import cheap_turns
from ari_shared.store.merging import merge_snapshots
from ari_shared.store.study import Study
from ari_shared.store.workspace import digest

FACTOR = "change"
FIRST_SEED = 101
"""The winner was chosen on the confirmation's seeds, so those would flatter it."""


def _changes(state: RunState, contract: MetricContract) -> list[KeptChange]:
    design = state.designs.get(state.standing.get(CONFIRM, ""))
    if design is None or not state.is_concluded(design) or state.head is None:
        return []
    chosen = state.conclusions[design.id].chosen or design.control.name
    return kept_changes(state, state.nodes[design.control.name], state.nodes[chosen], contract)


def ablation(state: RunState, contract: MetricContract, config: ConfirmationConfig) -> list[Design]:
    """As yet without the files of its levels. To leave out a single change is to run the baseline, so it takes two."""
    changes = _changes(state, contract)
    if len(changes) < 2:
        earlier = state.designs.get(state.standing.get(ABLATION, ""))
        return [earlier.model_copy(update={"fingerprint": "withdrawn", "seeds": []})] if earlier else []
    winner, confirmation = changes[-1].after, state.designs[state.standing[CONFIRM]]
    levels = [level_of(winner, "control"), *(Level(name=change.left_out, role="ablation") for change in changes)]
    seconds = len(levels) * (winner.measurement.seconds if winner.measurement else 0)
    # The more changes share a gain in time, the smaller each is beside the machine's noise.
    wanted = config.runs
    if is_time_or_rate(contract):
        wanted *= max(min((len(changes) + 1) // 3, 3), cheap_turns(state) // 6)
    runs = affordable_runs(wanted, seconds, config.max_seconds)

    def is_needed(change: KeptChange) -> Hypothesis:
        worse = Prediction(
            metric=contract.key,
            factor=FACTOR,
            level=change.left_out,
            against=winner.id,
            expects="lower" if contract.higher_is_better else "higher",
        )
        text = f"{contract.key} is worse without the change of {change.node.id}."
        return Hypothesis(id=change.left_out, text=text, predictions=[worse])

    design = Design(
        name=ABLATION,
        fingerprint=digest(f"{[level.name for level in levels]} {runs}"),
        purpose="ablation",
        treatment=Factor(name=FACTOR, levels=levels),
        node_id=winner.id,
        seeds=list(range(FIRST_SEED, FIRST_SEED + runs)),
        seeds_wanted=wanted,
        metrics=[contract.key],
        hypotheses=list(map(is_needed, changes)),
        test=confirmation.test,
    )
    return [design]


async def with_files(journal: Journal, design: Design) -> Design:
    """Any other design is returned as it is. A change that a later one rewrote cannot be left out."""
    if design.name != ABLATION or not design.seeds or not (whole := design.control.recipe):
        return design
    levels, entangled = [design.control], list[str]()
    for change in _changes(journal.state, Study(journal.run).contract):
        sides = change.after.code, whole.snapshot, change.before.code
        snapshot, conflicts = await asyncio.to_thread(merge_snapshots, journal.run.snapshots, *sides)
        if conflicts or snapshot == whole.snapshot:
            entangled.append(change.node.id)
            continue
        # Without the change it may be as slow as it was before it.
        seconds = rerun_of(change.before.measurement).seconds if change.before.measurement else 0
        recipe = whole.model_copy(update={"snapshot": snapshot, "seconds": max(seconds, whole.seconds)})
        levels.append(Level(name=change.left_out, role="ablation", recipe=recipe))
    if entangled:
        omission = f"the ablation cannot leave out {', '.join(entangled)}: later changes rewrote the same lines"
        await journal.notice(omission, until=ABLATION)
    names = {level.name for level in levels}
    changes = {
        "treatment": Factor(name=FACTOR, levels=levels),
        "hypotheses": [one for one in design.hypotheses if one.id in names],
        "seeds": design.seeds if len(levels) > 1 else [],
    }
    return design.model_copy(update=changes)

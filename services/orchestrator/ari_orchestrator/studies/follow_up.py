"""From an experiment that a review calls for to its design. Its code is no node, so it cannot become the winner."""

import asyncio
from statistics import fmean

from ari_orchestrator.runs.journal import Journal
from ari_orchestrator.studies.design import affordable_runs
from ari_shared.base.errors import ENDS_EVERY_STEP, AriError, BudgetSpent
from ari_shared.contracts.designs import Design, Factor, Level, Plan
from ari_shared.contracts.events import DesignDeclared
from ari_shared.contracts.rounds import FollowUp
from ari_shared.contracts.studies import BUILD_HARNESS, REVIEW_HARNESS, BuildHarness, Extension, Harness, ReviewHarness
from ari_shared.contracts.trials import Recipe
from ari_shared.runtime.task import Task
from ari_shared.science import follow_ups, plans
from ari_shared.science.trials import filled, rerun_of
from ari_shared.store.snapshots import differing
from ari_shared.store.study import Study
from ari_shared.store.workspace import digest

ATTEMPTS = 2
BASELINE_FOLDER = "baseline_version"


class _NotBuilt(AriError):
    pass


async def build_next(task: Task, journal: Journal) -> None:
    """It ends by declaring the design. One that cannot be built is reported, and the run goes on."""
    wanted, study = journal.state.follow_ups_due[0], Study(task.run)
    name, share = wanted.design.name, journal.state.rounds[-1].budget_share
    async with journal.stage(follow_ups.build_stage(name)) as ending:
        try:
            built = await _build(task.scoped(name, node_id=name, budget_share=share), study, wanted)
        except BudgetSpent:
            ending.status, ending.message = "skipped", "the money that was left had to be kept for the paper"
        except ENDS_EVERY_STEP:
            raise
        except AriError as error:
            ending.status, ending.message = "skipped", str(error)
        else:
            design = _runnable(study, wanted, built)
            await journal.append(DesignDeclared(design=design))
            ending.message = plans.size_in_words(design)


def _frozen(study: Study, design: Design, level: Level) -> Recipe:
    taken = study.nodes[level.node_id].measurement if level.node_id else None
    recipe = rerun_of(taken) if taken else design.recipe
    assert recipe
    return recipe


async def _build(task: Task, study: Study, wanted: FollowUp) -> Harness | None:
    if not wanted.built:
        return None
    extension = await asyncio.to_thread(_extension, study, wanted)
    snapshot, problem = await asyncio.to_thread(_start, study, wanted, extension.recipe), ""
    for attempt in range(ATTEMPTS):
        order = BuildHarness(snapshot=snapshot, objection=problem, extension=extension)
        built = await task.call(f"agent{attempt}", BUILD_HARNESS, order)
        snapshot, problem = built.snapshot, built.problem
        if not problem:
            review = await task.call(
                f"review{attempt}", REVIEW_HARNESS, ReviewHarness(**dict(built), extension=extension)
            )
            if not review.objections:
                return built
            problem = f"the review of its code objects: {' '.join(review.objections)}"
    raise _NotBuilt(problem)


def _start(study: Study, wanted: FollowUp, original: Recipe) -> str | None:
    """The engineer's copy, with the code of the follow-up that it extends. Its reviewer sees that code as new too."""
    earlier = next((one.design for one in study.results if one.design.name == wanted.extends), None)
    if earlier is None:
        return original.snapshot
    store, planned = study.run.snapshots, (one for each in study.rounds for one in each.granted)
    asked = next(one for one in planned if one.design.name == earlier.name)
    level = asked.design.treatment.level(asked.built[0])
    recipe = earlier.treatment.level(level.node_id or level.name).recipe
    assert recipe
    return store.put(original.snapshot, store.entries(recipe.snapshot))


def _extension(study: Study, wanted: FollowUp) -> Extension:
    design, store = wanted.design, study.run.snapshots
    recipe, method = _frozen(study, design, design.control).model_copy(), wanted.method
    levels = [design.treatment.level(name) for name in wanted.built]
    if design.control.node_id:
        method += f"\nThe files are the program `{plans.BEST}`."
    if baseline := next((one for one in levels if one.node_id and one is not design.control), None):
        old = _frozen(study, design, baseline)
        ours, theirs = store.entries(recipe.snapshot), store.entries(old.snapshot)
        copies = {f"{BASELINE_FOLDER}/{name}": theirs[name] for name in differing(ours, theirs) if name in theirs}
        recipe.snapshot = store.put(recipe.snapshot, copies)
        method += f" `{baseline.name}` is run by `{old.command}`; its files that differ are in {BASELINE_FOLDER}/."
    part = design.model_copy(update={"treatment": Factor(name=design.treatment.name, levels=levels)})
    meanings = (study.plan.meanings if study.plan else {}) | wanted.meanings
    return Extension(
        plan=Plan(design=part, method=method, meanings=meanings),
        recipe=recipe,
        beside=[name for name in design.treatment.names if name not in wanted.built],
    )


def _runnable(study: Study, wanted: FollowUp, built: Harness | None) -> Design:
    """Each level gets its own files. One that is a node is named by it, so it stays true if the search goes on."""
    design, levels = wanted.design.model_copy(), []
    for level in design.treatment.levels:
        recipe = _frozen(study, design, level if level.name not in wanted.built else design.control)
        if built and built.recipe and level.name in wanted.built:
            seconds = max(recipe.seconds, *(rerun_of(one).seconds for one in built.tried))
            resources = recipe.resources | built.recipe.resources
            recipe = built.recipe.model_copy(update={"seconds": seconds, "resources": resources})
        recipe = recipe.model_copy(update={"command": filled(recipe.command, {design.treatment.name: level.name})})
        levels.append(level.model_copy(update={"name": level.node_id or level.name, "recipe": recipe}))
    if len(levels) == 2 and all(level.node_id for level in levels):
        # The winner and the baseline alone are compared the way round that the main result is.
        levels = [levels[1].model_copy(update={"role": "control"}), levels[0].model_copy(update={"role": "candidate"})]
    design.treatment, design.recipe = Factor(name=design.treatment.name, levels=levels), None
    times = [one.seconds for one in (built.tried if built else [])] or [design.expected_seconds]
    design.expected_seconds = max(design.expected_seconds, *times)
    runs = affordable_runs(len(design.seeds), plans.cell_count(design) * fmean(times), wanted.seconds)
    design.seeds, design.seeds_wanted = design.seeds[:runs], len(design.seeds)
    design.fingerprint = digest(design.treatment.model_dump_json())
    return design

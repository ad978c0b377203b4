"""Phase 1: run `reproduce.sh` through the gateway, and find out what it really wrote."""

import asyncio
import hashlib
import math
import shlex
from collections import defaultdict
from collections.abc import Collection
from pathlib import PurePosixPath

from ari_judge import claims, placement, report, rubrics, sandbox
from ari_judge.evidence import SCRIPT, is_source, results_among
from ari_judge.sandbox import LOG
from ari_shared.agentkit.measuring import RERUN_HEADROOM, SEED_VARIABLE, experiment_datasets
from ari_shared.base import files
from ari_shared.base.errors import ENDS_EVERY_STEP, AriError, BadInput
from ari_shared.config.jobs import BATCH_KINDS
from ari_shared.contracts.held_out import TEST_FOLDER
from ari_shared.contracts.jobs import RUN_JOB, JobRequest, Receipt, Resources
from ari_shared.contracts.ors import REPRODUCED_FILE, RUN_REPRODUCE, Phase1, ReproduceRequest, Seed
from ari_shared.contracts.ors_rubrics import ExecutionProfile, ReproduceContract
from ari_shared.contracts.trials import Recipe
from ari_shared.runtime.service import handles
from ari_shared.runtime.task import Task
from ari_shared.store import layout, node_files
from ari_shared.store.cells import cells_in
from ari_shared.store.results import job_output
from ari_shared.store.snapshots import Snapshots
from ari_shared.store.study import Study

FRESH_SEED = 7001
"""Used by no measurement of the search or the confirmation."""
SETUP_SECONDS = 600
MAX_LISTED = 2000
_STARTED, _WRITTEN = ".ari-started", ".ari-written"


@handles(RUN_REPRODUCE, holds_slot=False)  # it may wait for hours, and the gateway has its own limits
async def run_reproduce(task: Task, request: ReproduceRequest) -> Phase1:
    run, seed = task.run, sandbox.current(task.run)
    for name in (layout.ORS_GRADE, layout.ORS_GRADED_TREE, layout.REPRODUCIBILITY):
        run.file(name).unlink(missing_ok=True)  # it is about an earlier execution
    phase1, receipt = Phase1(tested=seed.tested, snapshot=seed.snapshot, error=seed.error), None
    if SCRIPT not in run.snapshots.entries(seed.snapshot):
        phase1.skipped_reason = seed.error or f"there is no {SCRIPT} to run"
    else:
        try:
            receipt = await _execute(task, request, seed, phase1)
        except ENDS_EVERY_STEP:
            raise
        except AriError as error:
            phase1.error = str(error)
            await _record(task, seed, phase1, None)
            raise
    await _record(task, seed, phase1, receipt)
    return phase1.model_copy(update={"artifacts": phase1.artifacts[:MAX_LISTED]})  # the file has them all


async def _record(task: Task, seed: Seed, phase1: Phase1, receipt: Receipt | None) -> None:
    run = task.run
    if receipt:
        store, limit = run.snapshots, node_files.LARGE_BYTES if phase1.tested == "bundle" else math.inf
        shown = await asyncio.to_thread(store.keep, phase1.output, lambda _, one: one.size <= limit and store.has(one))
        await asyncio.to_thread(sandbox.show, run, shown, "repro/run", link=True)
        printed = job_output(run, receipt.job_id, limit=node_files.LARGE_BYTES)
        for name in (f"{layout.REPRO_SANDBOX}/{LOG}", "repro/repro_output.log"):
            files.write(run.file(name), printed)
    else:
        await asyncio.to_thread(sandbox.discard, run, "repro")
    files.write_json(
        run.file(layout.ORS_PHASE1), phase1.model_dump(exclude_none=True) | {"exit_code": phase1.exit_code}
    )
    report.save(run, await report.check(task, seed, phase1, receipt))


async def _execute(task: Task, request: ReproduceRequest, seed: Seed, phase1: Phase1) -> Receipt:
    store, rubric = task.run.snapshots, rubrics.of_run(task.run)
    contract = rubric.contract if rubric else ReproduceContract()
    study = claims.study_of(task.run)
    expected = sorted({*contract.expected_artifacts, *([REPRODUCED_FILE] if study else [])})
    place = await placement.choose(task, request.sandbox or task.config.ors.sandbox)
    phase1.warnings += filter(None, [place.warning])
    if ignored := placement.ignored_fields(contract.execution_profile):
        phase1.warnings.append(f"the rubric's {', '.join(ignored)} were not passed on; set them in the target")

    # What a run's own nodes were measured from is no output, whatever it is called.
    measured = ("code/", "baseline/", "arm-", f"{TEST_FOLDER}/") if study and seed.tested == "bundle" else ()
    shipped = (name for name in store.entries(seed.snapshot) if not name.startswith(measured))
    phase1.shipped_results = [name for name in shipped if _is_shipped_result(name, expected)]
    job = await _job(task, study if seed.tested == "bundle" else None, phase1, place, contract)
    withheld = sandbox.withheld_files(task.run, seed)
    job.snapshot = store.put(_without(store, seed.snapshot, phase1.shipped_results), withheld)
    if withheld:
        phase1.warnings.append(
            f"it was given {len(withheld)} withheld file(s), which readers must get from the authors"
        )
    job.seconds = request.timeout_sec or job.seconds
    receipt = await _run_within_limits(task, job, contract.execution_profile, phase1)
    written, granted = _written(store, receipt), receipt.request.resources
    if (profile := contract.execution_profile) and (granted.ranks or 1) < profile.min_ranks:
        phase1.warnings.append(f"the rubric asks for {profile.min_ranks} ranks, and the target granted {granted.ranks}")

    if receipt.state == "completed":
        receipt, written = await _less_copies(task, receipt, written, phase1)
    phase1.artifacts, phase1.missing = written, [name for name in expected if not _is_among(name, written)]
    _describe(phase1, receipt)
    phase1.output = _without(store, receipt.output, [_STARTED, _WRITTEN])
    return receipt


async def _job(
    task: Task, study: Study | None, phase1: Phase1, place: placement.Place, contract: ReproduceContract
) -> JobRequest:
    """A run's own bundle gets the datasets, packages and resources that its numbers were measured with."""
    job = JobRequest(command="true", seconds=contract.max_runtime_sec, target=place.target, purpose="reproduce")
    random_seed, repeats = FRESH_SEED, claims.repeats_for(claims.study_of(task.run), task.config.ors.repeats)
    if study and study.best and study.best.measurement:
        best = study.best.measurement
        taken = [node.measurement for node in (study.best, study.baseline) if node and node.measurement]
        # A winner may owe its place to its seeds. A study chose nothing, and new seeds would only add their spread.
        recorded = study.answer.design.seeds if study.answer else []
        random_seed = FRESH_SEED if study.selection else min(recorded, default=best.seed)
        recipes = [*(one.recipe for one in taken), *(cell.recipe for cell in cells_in(study).values())]
        tests = study.inputs.test.given.dataset_names if study.inputs.test and study.looks else []
        job.datasets = experiment_datasets(study) + [f"{TEST_FOLDER}/{name}" for name in tests]
        job.keep_bytes = None if study.inputs.scorer else node_files.LARGE_BYTES  # a scorer reads every output
        job.resources = Resources.model_validate(best.recipe.resources | _most_of(recipes))
        designs = RERUN_HEADROOM * sum(cell.seconds + 1 for cell in cells_in(study).values())
        job.seconds = repeats * (sum(one.recipe.seconds for one in taken) + designs) + SETUP_SECONDS
    if study and study.environment and place.target is None:
        job.environment = study.environment.id
    else:
        job.environment = await placement.environment_for(task, phase1.snapshot, place.target, phase1.warnings)
    job.resources.image = place.image or job.resources.image
    job.variables = {SEED_VARIABLE: str(random_seed), "PYTHONHASHSEED": str(random_seed), "ARI_REPEATS": str(repeats)}
    job.variables |= {"ARI_DESIGNS": "all"} if study and study.results else {}
    job.command = _command(job.datasets)
    return job


def _most_of(recipes: list[Recipe]) -> dict[str, int]:
    """One job runs every cell, so it needs what the largest had."""
    asked = [(name, one.resources.get(name)) for one in recipes for name in ("cpus", "gpus", "ranks", "nodes")]
    return dict(sorted((name, count) for name, count in asked if isinstance(count, int)))


def _command(datasets: list[str]) -> str:
    """Hashes show which files changed; only their times show which were written again just as they were."""
    skip = "".join(f"-path {shlex.quote(f'./{name}')} -prune -o " for name in datasets)
    return (
        f": > {_STARTED}; sleep 0.02; bash {SCRIPT} 2>&1; code=$?\n"
        f"find . {skip}-type f -newer {_STARTED} -print > {_WRITTEN} 2>/dev/null; exit $code"
    )


async def _run_within_limits(task: Task, job: JobRequest, profile: ExecutionProfile | None, phase1: Phase1) -> Receipt:
    """A model wrote the profile. A run's own bundle is known to work without it, so it cannot stop that one."""
    choices = [("run", placement.resources_for(profile, job.resources))]
    if profile and profile.accepts_reduced_scale:
        choices.append(("run-reduced", placement.resources_for(profile, job.resources, least=True)))
    if profile and phase1.tested == "bundle":
        choices.append(("run-as-measured", job.resources))
    while True:
        step, resources = choices[0]
        try:
            return await task.call(step, RUN_JOB, job.model_copy(update={"resources": resources}))
        except BadInput as refusal:
            if not (choices := [choice for choice in choices if choice[1] != resources]):
                raise
            phase1.warnings.append(f"it ran with less than the rubric asks for: {refusal}")


def _is_shipped_result(name: str, expected: Collection[str]) -> bool:
    parts = PurePosixPath(name).parts
    if name in (LOG, REPRODUCED_FILE, _STARTED, _WRITTEN) or parts[0] == "reproduced":
        return True
    is_input = is_source(name) or not {"data", "inputs"}.isdisjoint(parts[:-1])
    return not is_input and (name in expected or node_files.is_named_like_a_result(name))


def _is_among(name: str, written: list[str]) -> bool:
    """A paper names a file as its program does, but a run's own bundle keeps each node's outputs in a folder."""
    return name in written or any(one.startswith("reproduced/") and one.split("/", 2)[-1] == name for one in written)


def _without(store: Snapshots, snapshot: str | None, names: Collection[str]) -> str:
    unwanted = set(names)
    return store.keep(snapshot, lambda name, _: name not in unwanted)


def _written(store: Snapshots, receipt: Receipt) -> list[str]:
    before, after = store.entries(receipt.request.snapshot), store.entries(receipt.output)
    listed = node_files.text_of(store, after[_WRITTEN], node_files.LARGE_BYTES) if _WRITTEN in after else None
    touched = {line.removeprefix("./") for line in (listed or "").splitlines()}
    changed = {name for name, entry in after.items() if name not in before or before[name].sha256 != entry.sha256}
    return sorted((changed | (touched & after.keys())) - {_STARTED, _WRITTEN})


async def _less_copies(task: Task, first: Receipt, written: list[str], phase1: Phase1) -> tuple[Receipt, list[str]]:
    """Computed again or merely copied? Without the originals, only computing can bring them back."""
    store = task.run.snapshots
    results = [REPRODUCED_FILE] if REPRODUCED_FILE in written else results_among(store, first.output, written)
    copies = await asyncio.to_thread(_copies, store, first, results)
    if not copies:
        return first, written
    originals = sorted({name for names in copies.values() for name in names})
    again = first.request.model_copy(update={"snapshot": _without(store, first.request.snapshot, originals)})
    second = await task.call("without-originals", RUN_JOB, again)
    if len(copies) == len(results):
        phase1.shipped_results += originals
        if second.state == "completed":
            return second, _written(store, second)
        phase1.warnings.append("every output was a copy of a shipped file, and the script fails without those")
        return first, []
    # Some originals may be inputs, which a script copies beside its results. So the first execution stands.
    before, after = store.entries(first.output), store.entries(second.output)
    if stale := [name for name in copies if name not in after or after[name].sha256 != before[name].sha256]:
        phase1.warnings.append(f"these outputs repeat shipped files, and do not count: {', '.join(stale[:10])}")
    return first, [name for name in written if name not in stale]


def _copies(store: Snapshots, receipt: Receipt, results: list[str]) -> dict[str, list[str]]:
    """For each result that repeats shipped files, or only adds to the end of one: those files."""
    before, after = store.entries(receipt.request.snapshot), store.entries(receipt.output)
    shipped = defaultdict[str, list[str]](list)
    for name in before.keys() - {SCRIPT}:
        shipped[before[name].sha256].append(name)

    def has_grown(name: str) -> bool:
        if name not in before or not 0 < before[name].size < min(after[name].size, node_files.LARGE_BYTES):
            return False
        if not store.has(after[name]):
            return False
        with store.object_path(after[name].sha256).open("rb") as file:
            return hashlib.sha256(file.read(before[name].size)).hexdigest() == before[name].sha256

    found = {name: [name] if has_grown(name) else shipped[after[name].sha256] for name in results}
    return {name: originals for name, originals in found.items() if originals}


def _describe(phase1: Phase1, receipt: Receipt) -> None:
    asked = receipt.request.resources
    phase1.executed, phase1.job_id, phase1.log_path = True, receipt.job_id, f"{layout.REPRO_SANDBOX}/{LOG}"
    phase1.sandbox_kind, phase1.elapsed_sec = receipt.executor, round(receipt.seconds, 3)
    phase1.timed_out = receipt.state == "timeout"
    phase1.exit_code = None if phase1.timed_out else receipt.exit_code
    phase1.error = None if receipt.state == "completed" else receipt.reason or receipt.state
    if receipt.executor in BATCH_KINDS:
        minutes, seconds = divmod(round(receipt.request.seconds), 60)
        phase1.partition, phase1.cpus = receipt.queue, asked.cpus
        phase1.walltime = f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
        phase1.nodes, phase1.ntasks, phase1.exclusive = asked.nodes, asked.ranks, asked.exclusive or None
        phase1.gpu = {"per_task": None, "per_node": asked.gpus, "type": None} if asked.gpus else None

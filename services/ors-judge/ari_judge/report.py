"""`reproducibility_report.json`: the verdict on an execution, reached with no model."""

from collections.abc import Mapping
from itertools import count, takewhile

from ari_judge import claims, comparison
from ari_judge.evidence import CELLS, EARLIER_RUNS, SCRIPT, results_among
from ari_shared.agentkit.measuring import SEED_VARIABLE, experiment_datasets, measurement_from
from ari_shared.base import files
from ari_shared.base.errors import BadInput
from ari_shared.base.text import one_line
from ari_shared.contracts.jobs import Receipt
from ari_shared.contracts.nodes import Node
from ari_shared.contracts.ors import (
    REPRODUCED_FILE,
    NumberCheck,
    Phase1,
    Reproduced,
    ReproducedTrial,
    ReproducibilityReport,
    Seed,
)
from ari_shared.contracts.trials import Recipe, Results, Trial
from ari_shared.runtime.task import Task
from ari_shared.science.trials import Table
from ari_shared.store import layout
from ari_shared.store.cells import cell_key, cells_in
from ari_shared.store.clearance import clearance
from ari_shared.store.results import MAX_RESULTS_BYTES, job_output, read_results
from ari_shared.store.snapshots import Entry
from ari_shared.store.study import Study
from ari_shared.store.versions import text_version
from ari_shared.store.workspace import Run

WHAT_WAS_TESTED = {
    "bundle": "Repeatability: the authors' published code was run again. The paper's text was not replicated.",
    "paper": "Replication: new code was written from the paper's text alone, and run.",
    "submission": "A submitted folder was run against the paper.",
    None: "Nothing: there was no code to run.",
}
NOT_A_RERUN = "supplied results cannot be rerun, so a model's code was tried, without the authors' data or machine"


def save(run: Run, report: ReproducibilityReport) -> None:
    for name in (layout.REPRODUCIBILITY, f"repro/{layout.REPRODUCIBILITY}"):
        files.write_json(run.file(name), report)


def failure_of(run: Run, phase1: Phase1) -> str:
    """Why the execution gave no results; empty when it gave some."""
    if not phase1.executed or not phase1.job_id:
        return f"nothing ran: {phase1.error or phase1.skipped_reason}"
    shipped = ", ".join(phase1.shipped_results[:3])
    aside = f"; results that came with the code ({shipped}) do not count" if shipped else ""
    if phase1.timed_out:
        return f"{SCRIPT} ran out of time after {phase1.elapsed_sec:.0f} s"
    if phase1.exit_code != 0:
        last = "".join(job_output(run, phase1.job_id, limit=4000).strip().splitlines()[-1:])
        how = f"exit code {phase1.exit_code}" if phase1.exit_code else phase1.error
        return f"{SCRIPT} failed with {how}" + (f" ({one_line(last, 160)})" if last else "") + aside
    if not results_among(run.snapshots, phase1.output, phase1.artifacts):
        return f"{SCRIPT} wrote no results{aside}"
    return ""


async def check(task: Task, seed: Seed, phase1: Phase1, receipt: Receipt | None) -> ReproducibilityReport:
    run, study = task.run, claims.study_of(task.run)
    sandbox_failed = not (phase1.executed or phase1.skipped_reason)  # which says nothing about the paper
    report = ReproducibilityReport(
        verdict="not_reproduced" if seed.tested and not sandbox_failed else "inconclusive",
        reason=failure_of(run, phase1),
        tested=seed.tested,
        what_was_tested=WHAT_WAS_TESTED[seed.tested],
        bundle_sha256=seed.bundle_sha256,
        job_id=phase1.job_id,
        sandbox_kind=phase1.sandbox_kind,
        ors_note="not graded yet",
        text_version=text_version(run),
    )
    if study:
        nodes = {"baseline": study.baseline, "best": study.best}
        reruns: dict[str, list[dict[str, float]]] = {node.id: [] for node in nodes.values() if node}
        claimed, repeated = claims.of_run(run), set[tuple[str, str]]()
        try:
            if receipt and not report.reason:
                execution = _Execution(task, study, phase1, receipt, report)
                reruns |= await execution.reruns(nodes)
                tables = await execution.tables(reruns)
                for part in (source.part for claim in claimed for source in claim.sources if source.part):
                    if table := tables.get(part.analysis.design.id):
                        _add_runs(reruns.setdefault(part.name, []), part.metric, part.values(table))
                        repeated |= {(part.name, part.metric)} if part.is_repeated_in(table) else set()
        except BadInput as error:
            report.reason = str(error)
        report.numbers = comparison.compare(claimed, reruns, task.config.ors.timing_tolerance, repeated)
    if not report.reason:
        report.verdict, report.reason = comparison.verdict_on(report.numbers)
        if report.unscored_nodes and report.verdict != "not_reproduced":
            report.verdict = "inconclusive"
            report.reason += "; but the code reported these values itself, and the run's scorer did not check them"
    if study and study.meta.supplied and seed.tested == "paper" and report.verdict == "not_reproduced":
        report.verdict, report.reason = "inconclusive", f"{NOT_A_RERUN}: {report.reason}"
    if study:
        report.numbers += _unverified(run)
    return report


def _add_runs(runs: list[dict[str, float]], metric: str, values: list[float]) -> None:
    if not any(metric in run for run in runs):
        runs += [{metric: value} for value in values]


class _Execution:
    """The values that the script gave. Where the run has a scorer, it is asked for them."""

    def __init__(
        self, task: Task, study: Study, phase1: Phase1, receipt: Receipt, report: ReproducibilityReport
    ) -> None:
        self._task, self._study, self._receipt, self._report = task, study, receipt, report
        self._store, self._output = task.run.snapshots, phase1.output
        self._first_seed = int(receipt.request.variables[SEED_VARIABLE])
        if REPRODUCED_FILE not in phase1.artifacts:
            raise BadInput(f"{SCRIPT} did not write {REPRODUCED_FILE}, so none of the paper's numbers was reproduced")
        with files.validating(f"{REPRODUCED_FILE} is not valid"):
            written = self._store.read(phase1.output, REPRODUCED_FILE, MAX_RESULTS_BYTES)
            self._given = Reproduced.model_validate_json(written)

    async def reruns(self, nodes: Mapping[str, Node | None]) -> dict[str, list[dict[str, float]]]:
        reruns, is_scored = {}, self._study.inputs.goal.evaluation
        # The best node comes last, so that its runs count where it is also the baseline.
        for name, entry in sorted(self._given.nodes.items(), key=lambda one: one[1].role == "best"):
            node = self._study.nodes.get(name) or nodes[entry.role]  # a replicator knows roles, but not ids
            if node is None or node.measurement is None:
                continue
            # New code need not write what the scorer reads. The run's own code does, so its word counts for nothing.
            if not is_scored or (entry.runs and self._report.tested != "bundle"):
                reruns[node.id] = [_values(read_results(one)) for one in entry.runs]
                if is_scored:
                    self._report.unscored_nodes.append(node.id)
                continue
            reruns[node.id], start = [], self._starting_files(node, entry.role)
            for seed, output in enumerate(self._outputs(name, entry.role), self._first_seed):
                scored = await self._score(node.id, node.measurement.recipe, seed, start, output)
                if scored.problem:
                    raise BadInput(f"the rerun of the {entry.role} node does not count: {scored.problem}")
                reruns[node.id].append(_values(scored))
        return reruns

    async def tables(self, reruns: comparison.Reruns) -> dict[str, Table]:
        """By design, the script's trials. What the script did not measure twice, the scorer does not score twice."""
        study, cells = self._study, cells_in(self._study)
        known = {
            (cell_key(node.measurement.recipe), seed): values
            for node in (study.baseline, study.best)
            if node and node.measurement
            for seed, values in enumerate(reruns.get(node.id, []), self._first_seed)
        }

        async def trial(name: str, again: ReproducedTrial) -> Trial:
            place = f"{name}/{again.cell}" if again.timed else again.cell
            recipe, seed, key = cells[again.cell].recipe, again.seed, (place, again.seed)
            if key not in known and not again.problem:
                known[key] = _values(read_results(again.values))
                if study.inputs.goal.evaluation:
                    start, output = study.starting_snapshot(recipe), self._under(f"{CELLS}{place}/{seed}/")
                    known[key] = _values(await self._score(place.replace("/", "."), recipe, seed, start, output))
            values, job_id = known.get(key, {}), self._receipt.job_id
            return Trial(recipe=recipe, levels=again.levels, seed=seed, job_id=job_id, measurements={**values})

        tables = {}
        for design in (one.design for one in study.results):
            given = self._given.designs.get(design.name, [])
            if trials := [await trial(design.name, one) for one in given if one.cell in cells]:
                seeds = sorted({one.seed for one in trials})
                tables[design.id] = Table(design.model_copy(update={"seeds": seeds}), trials)
        return tables

    async def _score(self, name: str, recipe: Recipe, seed: int, start: str | None, output: dict[str, Entry]) -> Trial:
        """One of the script's runs. A scorer may draw its test from the seed."""
        asked = {
            "variables": self._receipt.request.variables | {SEED_VARIABLE: str(seed), "PYTHONHASHSEED": str(seed)},
            "snapshot": start,
            "split": recipe.split,
            "datasets": experiment_datasets(self._study.on(recipe.split)),
        }
        request = self._receipt.request.model_copy(update=asked)
        produced = self._receipt.model_copy(update={"request": request, "output": self._store.put(start, output)})
        scored = await measurement_from(self._task, f"score.{name}.{seed}", self._study, recipe, produced)
        self._report.scorer_job_ids += filter(None, [scored.scorer_job_id])
        return scored

    def _under(self, folder: str) -> dict[str, Entry]:
        entries = self._store.entries(self._output)
        return {path.removeprefix(folder): one for path, one in entries.items() if path.startswith(folder)}

    def _starting_files(self, node: Node, role: str) -> str:
        """The code that was run, over the provided files that the node kept as they were."""
        study, is_bundle = self._study, self._report.tested == "bundle"
        kept = study.repository_files | self._store.entries(study.inputs.provided.snapshot)
        code = self._under("baseline/") if role == "baseline" else {}
        if is_bundle and node.measurement:
            held = self._store.entries(node.measurement.recipe.snapshot)
            kept = {name: one for name, one in kept.items() if held.get(name) == one}
        # A bundle has no folder for a baseline that consists of provided files.
        if not code and (not is_bundle or node is study.best):
            code = self._under("code/")
        return self._store.save(kept | code)

    def _outputs(self, name: str, role: str) -> list[dict[str, Entry]]:
        """What each of a node's runs wrote."""
        if not (last := self._under(f"reproduced/{name}/")):
            raise BadInput(f"{SCRIPT} left no outputs of the {role} node for the scorer in reproduced/{name}/")
        earlier = (self._under(f"{EARLIER_RUNS}{seed}/{name}/") for seed in count(self._first_seed))
        return [*takewhile(bool, earlier), last]


def _values(results: Results) -> dict[str, float]:
    """An item of a series is `name.index`, as in a claim."""
    values: dict[str, float] = {}
    for name, value in (results.scores | results.measurements).items():
        values |= {f"{name}.{at}": item for at, item in enumerate(value)} if isinstance(value, list) else {name: value}
    return values


def _unverified(run: Run) -> list[NumberCheck]:
    note = "the claim gate could not trace it to a measurement"
    rows = [
        NumberCheck(
            id=one.numeric_id or f"line {one.line}",
            metric=one.metric or "",
            label=f"{one.metric or 'a number'} on line {one.line}",
            printed=one.text or "",
            claimed=claimed,
            status="not_checked",
            note=note,
        )
        for one in clearance(run).unverified
        if (claimed := one.value if one.reported is None else one.reported) is not None
    ]
    return list({(row.metric, row.claimed): row for row in rows}.values())

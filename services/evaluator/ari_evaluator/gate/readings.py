"""Where true values come from: the outputs of jobs, or the `results.json` files that stand in for them."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from pydantic import JsonValue, RootModel

from ari_shared.agentkit.measuring import SEED_VARIABLE, scorer_results
from ari_shared.base import files
from ari_shared.base.errors import BadInput
from ari_shared.contracts.designs import Design
from ari_shared.contracts.jobs import Receipt
from ari_shared.contracts.trials import Results, Trial
from ari_shared.science.reported import is_number
from ari_shared.science.trials import recipe_for
from ari_shared.store.datasets import content_hash
from ari_shared.store.journal import began_in_version_1, current_state
from ari_shared.store.results import numbers_in, read_results, results_of
from ari_shared.store.study import Study

JsonObject = RootModel[dict[str, Any]]
Origin = Literal["receipts", "results.json", "inline"]


@dataclass(frozen=True)
class Reading:
    results: Results
    job_ids: list[str] = field(default_factory=list)
    environment: Mapping[str, JsonValue] = field(default_factory=dict)
    """`executor`, `cpu_model` and `arch`."""
    hardware: Mapping[str, Any] = field(default_factory=dict)


class Readings(Hashable, Protocol):
    """Both methods raise `BadInput`, saying why, when there is nothing that can be trusted."""

    origin: Origin

    def measured(self, node_id: str) -> Reading: ...

    def reread(self, design: Design, trial: Trial) -> Reading: ...


class Receipts:
    """The tree and the trials only say which jobs to look at. The values are read from the jobs again."""

    origin: Origin = "receipts"

    def __init__(self, study: Study) -> None:
        self.study = study
        self._read: dict[str, Reading] = {}
        self.doubts: dict[str, str] = {}
        """By job, why its output would give no value today."""

    def measured(self, node_id: str) -> Reading:
        measurement = self.study.nodes[node_id].measurement
        if measurement is None:
            raise BadInput(f"no job measured {node_id}")
        return self._reading(node_id, measurement)

    def reread(self, design: Design, trial: Trial) -> Reading:
        """Its job must have run its cell's code, on the seed by which it is paired."""
        name = ", ".join(trial.levels.values())
        node = self.study.nodes.get(trial.levels.get(design.treatment.name, ""))
        allowed = [[recipe_for(design, trial.levels)]]
        if node and node.measurement and design.purpose == "confirmation":
            # The search may have measured it again by the winner's command.
            again = current_state(self.study.run).reruns.get(node.id, ())
            allowed.append([one.recipe for one in (node.measurement, *again)])
        ran = trial.recipe.command, trial.recipe.snapshot
        if not all(ran in {(one.command, one.snapshot) for one in recipes} for recipes in allowed):
            raise BadInput(f"a trial of {name} ran other code")
        if trial.recipe.split != design.split:
            raise BadInput(f"a trial of {name} ran on other data")
        return self._reading(name, trial)

    def _reading(self, node_id: str, measurement: Trial) -> Reading:
        key = f"{node_id} {measurement.job_id} {measurement.source_job_id} {measurement.seed}"
        if key not in self._read:
            receipt, recipe = self._intact(measurement.job_id), measurement.recipe
            asked, start = receipt.request, self.study.starting_snapshot(recipe)
            if (asked.command, asked.snapshot, asked.split) != (recipe.command, start, recipe.split):
                raise BadInput(f"job {receipt.job_id} did not run the code of {node_id}")
            if measurement.levels and receipt.request.variables.get(SEED_VARIABLE) != str(measurement.seed):
                raise BadInput(f"job {receipt.job_id} did not run seed {measurement.seed} of {node_id}")
            if self.study.inputs.goal.evaluation and not measurement.scorer_job_id:
                raise BadInput(f"the scorer never scored {node_id}")
            scoring = self._intact(measurement.scorer_job_id) if measurement.scorer_job_id else None
            results = self._results(measurement, scoring or receipt)
            hardware = receipt.hardware
            environment = {"executor": receipt.executor, "cpu_model": hardware.cpu_model, "arch": hardware.arch}
            machine = hardware.model_dump() | receipt.request.resources.model_dump(exclude_none=True, exclude={"gpus"})
            machine |= {"gpu_count": len(hardware.gpus), "time_limit_seconds": recipe.seconds, "seed": measurement.seed}
            self._read[key] = Reading(results, [measurement.source_job_id], environment, machine)
        return self._read[key]

    def _results(self, trial: Trial, source: Receipt) -> Results:
        """1.0.0 also took values that are ambiguous, such as `1,250`. One that the job did print stands, in doubt."""
        run, refusal = self.study.run, None
        try:
            scored = source.job_id == trial.scorer_job_id
            results = scorer_results(self.study, source) if scored else results_of(run, source, trial.recipe.captions)
        except BadInput as error:
            results, refusal = Results(), error
        lacking = {name: value for name, value in trial.measurements.items() if name not in results.measurements}
        if lacking and not trial.problem and began_in_version_1(run):
            printed = numbers_in(run, source)
            taken = {name: value for name, value in lacking.items() if is_number(value) and value in printed}
            self.doubts[source.job_id] = str(refusal or f"{min(lacking)} does not stand by itself in the output")
            return results.model_copy(update={"measurements": results.measurements | taken, "params": trial.params})
        if refusal:
            raise refusal
        return results

    def _intact(self, job_id: str) -> Receipt:
        run = self.study.run
        if not run.has_receipt(job_id):
            raise BadInput(f"job {job_id} has no receipt")
        receipt = self.study.receipt(job_id)
        if receipt.state != "completed":
            raise BadInput(f"job {job_id} did not complete")
        expected = {run.job_log(job_id, "stdout"): receipt.stdout_sha256}
        if receipt.output:
            written = run.snapshots.entries(receipt.output).get("results.json")
            objects = [receipt.output, *([written.sha256] if written else [])]
            expected |= {run.snapshots.object_path(digest): digest for digest in objects}
        if not all(path.is_file() and content_hash(path) == digest for path, digest in expected.items()):
            raise BadInput(f"the output of job {job_id} is not what its receipt says")
        return receipt


class ResultFiles:
    """A checkpoint of ARI 0.9, or one made from supplied results."""

    origin: Origin = "results.json"

    def __init__(self, study: Study, environments: Mapping[str, Mapping[str, JsonValue]]) -> None:
        self.study = study
        self.environments = environments

    def measured(self, node_id: str) -> Reading:
        node, path = self.study.nodes[node_id], self.study.run.node_dir(node_id) / "results.json"
        if node.measurement and not node.hearsay:
            results: Results = node.measurement
        elif path.is_file() and not self.study.meta.supplied:
            results = read_results(files.read_json(path, JsonObject).root)
        else:
            raise BadInput(f"{node_id} has no results.json, and values that a model extracted are not evidence")
        ran_on = self.study.ran_on(node)
        environment = ran_on.environment if ran_on.cpu_info.get("model") else self.environments.get(node_id, {})
        hardware = {**environment, **ran_on.cpu_info, **ran_on.model_dump(include={"mem_total_kb", "compilers"})}
        return Reading(results, [], environment, hardware)

    def reread(self, design: Design, trial: Trial) -> Reading:
        if not self.study.meta.supplied:
            raise BadInput(f"no job ran the trials of {design.name}")
        return Reading(trial)


class Inline:
    origin: Origin = "inline"

    def __init__(self, results: Mapping[str, Mapping[str, Any]]) -> None:
        self.results = {name: read_results(data) for name, data in results.items()}

    def measured(self, node_id: str) -> Reading:
        return Reading(self.results[node_id])

    def reread(self, design: Design, trial: Trial) -> Reading:
        raise BadInput(f"no job ran the trials of {design.name}")

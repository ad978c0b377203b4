"""All that a paper is held against, and the value of an operand in it."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from pydantic import Field, JsonValue

from ari_evaluator.gate.designs import recompute
from ari_evaluator.gate.readings import Inline, Reading, Readings, Receipts, ResultFiles
from ari_shared.base.errors import BadInput
from ari_shared.base.operations import Data
from ari_shared.contracts.evaluation import MetricContract
from ari_shared.contracts.gate import Assertion, Claim, GateRequest, MeasuredOperand, Operand, Printed
from ari_shared.contracts.trials import Results
from ari_shared.science.contract_checks import near_miss
from ari_shared.science.reported import is_number
from ari_shared.store import layout
from ari_shared.store.migrations import read_old_tree
from ari_shared.store.study import Study
from ari_shared.store.workspace import Run

_SECTIONS = ("measurements", "scores", "params", "predictions")


class _Configuration(Data):
    node_id: str
    environment: dict[str, JsonValue] | None = None


class CitableWork(Data):
    key: str = ""
    title: str = ""
    abstract: str | None = None


class _Literature(Data):
    papers: list[CitableWork] = []


class _ScienceData(Data):
    """The part of `science_data.json` that names things. None of its values is used."""

    config_nodes: dict[str, _Configuration] = Field({}, alias="_config_nodes")
    claims: list[Claim] = []
    numeric_assertions: list[Assertion] = []
    metric_contract: MetricContract | None = None
    summary_stats: dict[str, Any] = {}


@dataclass
class Evidence:
    readings: Readings
    valid: dict[str, bool]
    """Every node, and whether the evaluator holds its measurement valid."""
    handles: dict[str, str]
    """`cfg1` to its node."""
    contract: MetricContract = field(default_factory=MetricContract)
    claims: list[Claim] = field(default_factory=list)
    assertions: list[Assertion] = field(default_factory=list)
    baseline_id: str | None = None
    study: Study | None = None
    references: dict[str, CitableWork] | None = None
    """What may be cited, by key. None when the run keeps no such list."""
    known_titles: list[str] = field(default_factory=list)
    """The same for ARI 0.9, whose records have no keys."""
    printed: Printed = field(default_factory=Printed)

    @classmethod
    def of_run(cls, run: Run) -> "Evidence":
        study = Study(run, None if run.file(layout.JOURNAL).is_dir() else read_old_tree(run))
        science = run.read_optional(layout.SCIENCE_DATA, _ScienceData) or _ScienceData()
        nodes, configurations = study.nodes.values(), science.config_nodes
        has_jobs = run.file(layout.JOBS).is_dir() or any(node.measurement and node.measurement.job_id for node in nodes)
        environments = {one.node_id: one.environment or {} for one in configurations.values()}
        with_data = [node.id for node in nodes if node.has_real_data]
        own = [node.id for node in nodes if node.is_user_baseline]
        baseline = [study.confirmation.control.node_id] if study.confirmation else own + with_data
        nested = [one.model_copy(update={"claim_id": c.id}) for c in science.claims for one in c.numeric_assertions]
        papers = (run.read_optional(layout.RELATED_REFS, _Literature) or _Literature()).papers
        keyed = {paper.key: paper for paper in papers if paper.key}
        return cls(
            readings=Receipts(study) if has_jobs and not study.meta.supplied else ResultFiles(study, environments),
            valid={node.id: node.has_real_data for node in nodes},
            handles={handle: one.node_id for handle, one in configurations.items()}
            or {f"cfg{number}": node_id for number, node_id in enumerate(with_data, 1)},
            contract=_contract(run, science),
            claims=science.claims,
            assertions=list({(one.claim_id, one.id): one for one in nested + science.numeric_assertions}.values()),
            baseline_id=next(iter(baseline), None),
            study=study,
            references=keyed if keyed or has_jobs or study.meta.supplied else None,
            known_titles=[paper.title for paper in papers if paper.title],
            printed=run.read_optional(layout.MANUSCRIPT, Printed) or Printed(),
        )

    @classmethod
    def inline(cls, request: GateRequest) -> "Evidence":
        results, keys = request.results or {}, request.references
        return cls(
            readings=Inline(results),
            valid=dict.fromkeys(results, True),
            handles={name: name for name in results},
            contract=request.contract or MetricContract(),
            assertions=request.assertions,
            baseline_id=next(iter(results), None),
            references=None if keys is None else {key: CitableWork(key=key) for key in keys},
        )

    @cached_property
    def readable(self) -> dict[str, Reading]:
        found = {}
        for node_id in self.valid:
            with suppress(BadInput):  # the reason is reported if the paper cites the node
                found[node_id] = self.readings.measured(node_id)
        return found

    @cached_property
    def metric_names(self) -> list[str]:
        every = (reading.results for reading in self.readable.values())
        return list(dict.fromkeys(name for results in every for name in (*results.measurements, *results.scores)))

    @cached_property
    def _assertions(self) -> dict[tuple[str, str], Assertion]:
        return {(one.claim_id, one.id): one for one in reversed(self.assertions + self.printed.assertions)}

    def assertion(self, claim_id: str, numeric_id: str) -> Assertion | None:
        return self._assertions.get((claim_id, numeric_id)) or self._assertions.get(("", numeric_id))

    def handle(self, node_id: str) -> str:
        return next((handle for handle, node in self.handles.items() if node == node_id), node_id)

    def resolve(self, role: str, operand: Operand) -> MeasuredOperand:
        """Raises `BadInput`, saying why, unless a job or a results file holds the value."""
        node_id, path = operand.node_id, operand.metric_path
        if path.startswith(("confirmed.", "compared.")):
            value, readings = recompute(self.study, self.readings, operand, self.handle(node_id))
        else:
            readings = [self.readable.get(node_id) or self.readings.measured(node_id)]
            value, path = _look_up(readings[0].results, path, self.handle(node_id))
        return MeasuredOperand(
            role=role,
            node_id=node_id,
            metric_path=path,
            design=operand.design,
            levels=operand.levels,
            contrast=operand.contrast,
            value=value,
            job_ids=[job for reading in readings for job in reading.job_ids],
            environment=(dict(readings[0].environment) or None) if readings else None,
        )


def metric_of(path: str) -> str:
    section, _, rest = path.partition(".")
    if section == "confirmed":
        return rest.rpartition(".")[0] or rest
    return rest if section in (*_SECTIONS, "metrics") and rest else path


def _look_up(results: Results, path: str, owner: str) -> tuple[float, str]:
    """The value, and the path at which it was really found."""
    prefix, name = path.partition(".")[0], metric_of(path)
    is_placed = prefix in _SECTIONS and name != path
    sections = (prefix,) if is_placed else ("measurements", "scores", "predictions", "params")
    series, _, index = name.rpartition(".")
    for section in sections:
        values = getattr(results, section)
        found = values.get(name, values.get(name.replace(".", "_")))
        if found is None and index.isdecimal() and isinstance(values.get(series), list):
            found = dict(enumerate(values[series])).get(int(index[:9]))
        if is_number(found):
            return float(found), f"{section}.{name}"
        if found is not None:
            raise BadInput(f"{name} of {owner} is not a single number")
    near = near_miss(name, [*results.measurements, *results.scores])
    raise BadInput(f"{owner} did not report {name}" + (f"; is {near} meant?" if near else ""))


def _contract(run: Run, science: _ScienceData) -> MetricContract:
    contract = run.read_optional(layout.METRIC_CONTRACT, MetricContract) or science.metric_contract or MetricContract()
    stats, known = science.summary_stats, dict[str, Any]()
    if not contract.key and isinstance(stats.get("primary_metric"), str):
        known["key"] = stats["primary_metric"]
    if "higher_is_better" not in contract.model_fields_set and stats.get("direction"):
        known["higher_is_better"] = stats["direction"] == "higher_is_better"
    return contract.model_copy(update=known)

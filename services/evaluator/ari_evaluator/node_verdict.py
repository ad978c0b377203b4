"""The verdict on a node: whether its measurement counts, and how good the science is."""

import difflib
import logging
import math

from ari_evaluator.axes import choose_axes, composite, venue_axes
from ari_evaluator.review.rubrics import load_rubric
from ari_shared import node_files
from ari_shared.config.search import Axis
from ari_shared.constants import agents_texts, find_constant
from ari_shared.contract_checks import violations
from ari_shared.contracts.evaluation import EVALUATE_NODE, EvaluateNode, Verdict
from ari_shared.contracts.nodes import Measurement
from ari_shared.errors import BadReply, BudgetSpent
from ari_shared.operations import Data
from ari_shared.prompts import templates
from ari_shared.results import job_output, last_json_line, number_after
from ari_shared.service import handles
from ari_shared.snapshots import Entry, Snapshots
from ari_shared.study import Study
from ari_shared.task import Task

log = logging.getLogger(__name__)
render = templates(__file__)


class AxisScore(Data):
    name: str
    score: float
    rationale: str = ""


class NodeJudgement(Data):
    reason: str
    genuine: bool
    comparison_found: bool = False
    axes: list[AxisScore]


class PrintedValue(Data):
    caption: str
    value: float | None


@handles(EVALUATE_NODE)
async def evaluate_node(task: Task, request: EvaluateNode) -> Verdict:
    study, taken = Study(task.run), request.measurement
    if not taken.problem and not taken.scorer_job_id and taken.value(study.contract.key) is None:
        await _read_plain_output(task, study, taken)
    verdict = _check(study, taken, request.is_user_baseline)
    # The user's word on their own baseline is final, and a small model's opinion is noise.
    if not verdict.valid or request.is_user_baseline or task.config.llm.small:
        return verdict
    try:
        return await _judge(task, study, request, verdict)
    except (BadReply, BudgetSpent) as error:
        log.warning("the measurement stands without a score: %s", error)
        verdict.flags.append("no model reviewed this node's code")
        return verdict


async def _read_plain_output(task: Task, study: Study, taken: Measurement) -> None:
    """The model may only point at a value: it counts if the output really has that number after that caption."""
    key, output = study.contract.key, job_output(task.run, taken.job_id)
    caption, value = key, number_after(key, output)
    if value is None and any(char.isdigit() for char in output):
        model = task.model("eval")
        prompt = render("read_value.md", contract=study.contract, output=output, room=600 if model.small else 4000)
        try:
            seen = await model.ask("read", prompt, PrintedValue, temperature=0, max_tokens=60 if model.small else 1000)
        except BadReply as error:
            log.warning("could not read %s from the output: %s", key, error)
            return
        printed = number_after(seen.caption, output) if seen.caption.strip() else None
        caption, value = seen.caption, printed if printed == seen.value else None
    if value is not None:
        taken.measurements[key], taken.recipe.captions[key] = value, caption


def _check(study: Study, taken: Measurement, is_user_baseline: bool) -> Verdict:
    """What needs no model."""
    contract, value = study.contract, taken.value(study.contract.key)

    def refused(reason: str, *flags: str) -> Verdict:
        return Verdict(valid=False, measurement=taken, reason=reason, flags=list(flags))

    if taken.problem or value is None:
        found = f"; it reported {', '.join(taken.measurements)}" if taken.measurements else ""
        return refused(taken.problem or f"the job reported no finite number for {contract.key}{found}")
    if broken := violations(contract, taken):
        return refused("; ".join(broken))
    flags = []
    if not taken.scorer_job_id and (constant := find_constant(contract.key, value, agents_texts(study, taken))):
        flags.append(f"{contract.key} = {value:g} is also a constant in {constant.place}")
        if constant.certain:
            return refused(f"the value was typed in, not measured: {flags[0]}", *flags)
    threshold = None if is_user_baseline else contract.min_expected
    if threshold is not None and contract.merit(value) < contract.merit(threshold):
        return refused(f"{contract.key} = {value:g} is worse than the goal's min_expected_metric, {threshold:g}")
    return Verdict(valid=True, measurement=taken, reason=f"Measured {contract.key} = {value:.10g}.", flags=flags)


async def _judge(task: Task, study: Study, request: EvaluateNode, verdict: Verdict) -> Verdict:
    model, taken, store, axes = task.model("eval"), request.measurement, task.run.snapshots, _axes(task, study, request)
    provided, before = store.entries(study.inputs.provided.snapshot), store.entries(request.parent_snapshot)
    code = {name: entry for name, entry in store.entries(taken.recipe.snapshot).items() if provided.get(name) != entry}
    receipt = study.receipt(taken.job_id)
    left = store.entries(receipt.output)
    rewritten = [name for name, entry in code.items() if left.get(name) != entry]
    prompt = render(
        "judge.md",
        study=study,
        axes=axes,
        request=request,
        flags=verdict.flags,
        receipt=receipt,
        rewritten=rewritten[:10],
        errors=job_output(task.run, taken.job_id, "stderr", min(1000, model.room // 16)),
        changed=[name for name, entry in code.items() if before.get(name) != entry][:20],
        edits=_edits(store, before, code),
        wrote_nothing=left == store.entries(taken.recipe.snapshot),
        code=node_files.listing(store, code, min(40_000, model.room // 2)),
        output=_besides_results(job_output(task.run, taken.job_id), taken),
        output_room=min(4000, model.room // 8),
    )
    judgement = await model.ask("judge", prompt, NodeJudgement, temperature=0)
    names = {axis.name for axis in axes}
    scored = [axis for axis in judgement.axes if axis.name in names and math.isfinite(axis.score)]
    verdict.axis_scores = {axis.name: min(max(axis.score, 0), 1) for axis in scored}
    verdict.axis_rationales = {axis.name: axis.rationale for axis in scored}
    verdict.reason, verdict.comparison_found = judgement.reason, judgement.comparison_found
    if not judgement.genuine:
        verdict.flags.append(f"the reviewer of its code doubts the measurement: {judgement.reason}")
        verdict.valid = bool(taken.scorer_job_id)  # the user's own word is final
    verdict.scientific_score = composite(task.config.evaluator.composite, axes, verdict.axis_scores) * verdict.valid
    return verdict


def _edits(store: Snapshots, before: dict[str, Entry], after: dict[str, Entry]) -> str:
    """The changed lines of each file that was edited rather than rewritten."""
    shown = []
    for name in [name for name in after if name in before and before[name] != after[name]][:10]:
        old, new = ((node_files.text_of(store, one[name], 2**16) or "").splitlines() for one in (before, after))
        lines = list(difflib.unified_diff(old, new, name, name, n=0, lineterm=""))
        shown += lines if len(lines) < len(new) // 2 else []
    return "\n".join(shown)


def _besides_results(output: str, taken: Measurement) -> str:
    """The judge is shown the values already, unless they are a scorer's."""
    earlier, _, last = output.rstrip().rpartition("\n")
    return earlier if not taken.scorer_job_id and last_json_line(last) else output


def _axes(task: Task, study: Study, request: EvaluateNode) -> list[Axis]:
    """The first measurement is meant to be plain, so it is held to neither the plan nor the venue."""
    plan = study.idea.experiment_plan if study.idea else ""
    extras = venue_axes(load_rubric(task.config.review), plan) if request.parent_snapshot else []
    return choose_axes(task.config.evaluator, study.contract.axis_weights, extras)

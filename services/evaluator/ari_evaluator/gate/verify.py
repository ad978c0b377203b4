"""The verdict on each number of a paper."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

from ari_evaluator.gate.anchors import Anchor, Truth, UnknownNode, read_anchors, recompute, unit_of
from ari_evaluator.gate.binding import Binder
from ari_evaluator.gate.classify import RESULT, SETTING, Classifier, Role
from ari_evaluator.gate.compare import Comparer, shown
from ari_evaluator.gate.direction import trend
from ari_evaluator.gate.evidence import Evidence, metric_of
from ari_evaluator.gate.owners import other_label
from ari_shared.base.errors import BadInput
from ari_shared.config.gate import Tolerance
from ari_shared.contracts.gate import Finding, VerifiedNumber
from ari_shared.latex.document import Document, placed
from ari_shared.prose.numbers import Mention, scan
from ari_shared.prose.units import NONE, Unit

_FORECAST = re.compile(r"predict|estimat|expect|forecast|theoretical|予測|预测", re.I)


@dataclass
class Verification:
    document: Document
    evidence: Evidence
    roles: dict[Mention, Role]
    anchors: list[Anchor]
    truths: dict[Anchor, Truth] = field(default_factory=dict)
    bound: dict[Anchor, Mention] = field(default_factory=dict)
    verified: dict[Mention, VerifiedNumber] = field(default_factory=dict)
    uncovered: list[Mention] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    """All but the uncovered numbers, whose weight depends on the policy."""

    def about(self, mention: Mention, kind: str, message: str, **details: Any) -> Finding:
        return Finding(
            **dict(mention.place(self.document)),
            type=kind,
            message=message,
            reported=mention.value,
            sentence=mention.sentence,
            **details,
        )

    def about_anchor(self, anchor: Anchor, kind: str, message: str, **details: Any) -> Finding:
        details |= {"claim_id": anchor.claim_id, "numeric_id": anchor.numeric_id}
        if mention := self.bound.get(anchor):
            return self.about(mention, kind, message, **details)
        place = placed(anchor.mark.token, self.document.section(anchor.mark.at))
        return Finding(**dict(place) | {"text": None}, type=kind, message=message, **details)


def verify(document: Document, evidence: Evidence, tolerance: Tolerance) -> Verification:
    classifier = Classifier(document, evidence)
    roles = {mention: classifier.role(mention) for mention in scan(document)}
    result = Verification(document, evidence, roles, read_anchors(document, evidence))
    comparer, failures = Comparer(evidence, tolerance), _recompute_all(result)
    checked = {anchor: result.truths.get(anchor) for anchor in result.anchors if anchor.assertion}
    result.bound = Binder(document, roles, comparer).bind(checked)
    for anchor in result.anchors:
        if anchor.unresolved:
            result.findings.append(
                result.about_anchor(anchor, "unresolved_anchor", f"{anchor.name}: {anchor.unresolved}")
            )
        if anchor in failures:
            kind, reason = failures[anchor]
            subject = result.bound[anchor].printed if anchor in result.bound else anchor.name
            result.findings.append(result.about_anchor(anchor, kind, f"{subject} cannot be recomputed: {reason}"))
    units: dict[str, Unit] = {}
    for anchor, truth in result.truths.items():
        result.findings += _judge(result, anchor, truth, comparer, units)
    _cover(result, comparer)
    result.findings += _trends(result)
    return result


def _recompute_all(result: Verification) -> dict[Anchor, tuple[str, str]]:
    failures = {}
    for anchor in result.anchors:
        if anchor.assertion is None:
            continue
        try:
            if anchor.unresolved:
                raise BadInput(anchor.unresolved)
            result.truths[anchor] = recompute(anchor.assertion, result.evidence)
        except BadInput as error:
            kind = "missing_evidence" if isinstance(error, UnknownNode) else "operand_unresolved"
            failures[anchor] = kind, str(error)
    return failures


def _judge(
    result: Verification, anchor: Anchor, truth: Truth, comparer: Comparer, units: dict[str, Unit]
) -> Iterator[Finding]:
    mention, evidence = result.bound.get(anchor), result.evidence
    owners = " against ".join(evidence.handle(operand.node_id) for operand in reversed(truth.operands))
    quantity = truth.operands[-1].metric_path.removeprefix("measurements.")
    source = f"{quantity} of {owners}" if truth.formula == "identity" else f"{truth.formula} in {quantity} of {owners}"
    if mention is None:
        yield result.about_anchor(anchor, "anchor_without_number", f"{anchor.name} ({source}) has no number near it")
        return
    objection = comparer.objection(mention, truth)
    if objection is None and (label := other_label(mention, anchor.claim_id, truth.metric, evidence)):
        objection = f', but in its table it stands under or beside "{label}"'
    if objection is None and truth.unit == NONE and mention.unit.dimension not in ("", "percent"):
        # Nothing says what this metric's unit is, but it has only one.
        first = units.setdefault(truth.metric, mention.unit)
        objection = None if first.same_as(mention.unit) else f", which the paper elsewhere gives in {first.symbol}"
    if objection is not None:
        message = f"the paper says {mention.printed}; {source} is {shown(truth, mention)}{objection}"
        allowed = {
            "absolute": max(mention.step / 2, comparer.tolerance.absolute),
            "relative": comparer.tolerance.relative,
        }
        details = {"recomputed": truth.value, "formula": truth.formula, "metric": truth.metric, "tolerance": allowed}
        yield result.about_anchor(anchor, "numeric_mismatch", message, **details)
        return
    if any(operand.metric_path.startswith("predictions.") for operand in truth.operands):
        message = f"{mention.printed} rests on a prediction, not on a measurement"
        if not _FORECAST.search(mention.sentence):
            yield result.about_anchor(anchor, "operand_unresolved", f"{message}, and the sentence does not say so")
            return
        yield result.about_anchor(anchor, "predicted_value", message)
    if len(metrics := {metric_of(operand.metric_path) for operand in truth.operands}) > 1:
        yield result.about_anchor(
            anchor, "mixed_metrics", f"{mention.printed} compares {' with '.join(sorted(metrics))}"
        )
    result.verified[mention] = _record(result, mention, anchor, truth)


def _record(result: Verification, mention: Mention, anchor: Anchor, truth: Truth) -> VerifiedNumber:
    return VerifiedNumber(
        **dict(mention.place(result.document)),
        printed=mention.printed,
        reported=mention.value,
        recomputed=truth.value,
        unit=mention.unit.symbol,
        claim_id=anchor.claim_id,
        numeric_id=anchor.numeric_id,
        anchor=anchor.name,
        repeated=result.bound[anchor] is not mention,
        metric=truth.metric,
        formula=truth.formula,
        operands=truth.operands,
        sentence=mention.sentence,
    )


def _cover(result: Verification, comparer: Comparer) -> None:
    """A number without an anchor may only repeat a verified number, or an operand of one, in value and unit."""
    sound = [(anchor, result.truths[anchor], one) for anchor, one in result.bound.items() if one in result.verified]
    anchored = set(result.bound.values())
    for mention, role in result.roles.items():
        if mention in anchored or not role.needs_evidence:
            continue
        for anchor, truth in _repeated(mention, sound, result.evidence):
            if role.type != SETTING and comparer.objection(mention, truth) is None:
                result.verified[mention] = _record(result, mention, anchor, truth)
                break
        else:
            result.uncovered.append(mention)


def _repeated(
    mention: Mention, sound: list[tuple[Anchor, Truth, Mention]], evidence: Evidence
) -> Iterator[tuple[Anchor, Truth]]:
    units = [mention.unit] if mention.unit != NONE else [NONE, mention.possible_unit]
    for anchor, truth, original in sound:
        same_unit = any(
            unit.same_as(one)
            for unit in units
            for one in {original.unit, original.possible_unit}
            if one != NONE or original.unit == NONE
        )
        same_size = math.isclose(abs(mention.value), abs(original.value))
        if same_unit and same_size and mention.bound in ("", original.bound):
            yield anchor, truth
    for anchor, truth, original in sound:
        for operand in truth.operands if len(truth.operands) == 2 else ():
            unit = unit_of(operand, evidence)
            exact = math.isclose(mention.value, operand.value) and (unit == NONE or any(map(unit.same_as, units)))
            if exact or (mention.sentence == original.sentence and not mention.bound and mention.form != "words"):
                yield anchor, replace(
                    truth, value=operand.value, formula="identity", metric=metric_of(operand.metric_path), unit=unit,
                    operands=[operand.model_copy(update={"role": "value"})],
                )  # fmt: skip


def _trends(result: Verification) -> Iterator[Finding]:
    results = [mention for mention, role in result.roles.items() if role.type == RESULT]
    for first, second in pairwise(results):
        said = trend(first, second) if first in result.verified and second in result.verified else None
        if said is None or first.value < 0 or result.verified[first].metric != result.verified[second].metric:
            continue
        start, end = result.verified[first].recomputed, result.verified[second].recomputed
        if start != end and (end > start) != (said.way == "up"):
            message = f'"{said.word}" is the wrong way for a change from {first.printed} to {second.printed}'
            yield result.about(second, "numeric_mismatch", message, recomputed=result.verified.pop(second).recomputed)

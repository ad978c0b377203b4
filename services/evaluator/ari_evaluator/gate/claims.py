"""What stands behind the numbers: the claims' evidence, the metric contract, and the machines."""

import math
from collections.abc import Iterator

from ari_evaluator.gate.anchors import recompute
from ari_evaluator.gate.evidence import Evidence
from ari_evaluator.gate.readings import Receipts
from ari_evaluator.gate.verify import Verification
from ari_shared.base.errors import BadInput
from ari_shared.contracts.gate import Claim, Finding
from ari_shared.science.contract_checks import check_results, check_run


def supporting_nodes(claim: Claim) -> list[str]:
    operands = [one for assertion in claim.numeric_assertions for one in assertion.operands.values()]
    nodes = [*claim.supported_by.nodes, *(operand.node_id for operand in claim.supported_by.results + operands)]
    return list(dict.fromkeys(nodes))


def is_grounded(claim: Claim, evidence: Evidence) -> bool:
    nodes = supporting_nodes(claim)
    return bool(nodes) and all(evidence.valid.get(node_id) for node_id in nodes)


def cited_nodes(result: Verification) -> list[str]:
    anchored = {anchor.claim_id for anchor in result.anchors if not anchor.declared}
    by_claims = [node for claim in result.evidence.claims if claim.id in anchored for node in supporting_nodes(claim)]
    by_numbers = [operand.node_id for truth in result.truths.values() for operand in truth.operands]
    return list(dict.fromkeys(by_numbers + by_claims))


def check_claims(result: Verification) -> Iterator[Finding]:
    evidence, anchored = result.evidence, {anchor.claim_id for anchor in result.anchors}
    for claim in evidence.claims:
        nodes, support = supporting_nodes(claim), claim.supported_by
        problems = [
            ("missing_evidence", f"rests on {n}, which is not a node") for n in nodes if n not in evidence.valid
        ]
        if claim.status == "supported" and not (nodes or support.figures or support.artifacts):
            problems.append(("missing_evidence", "is called supported, but lists no evidence"))
        if claim.status == "supported" and claim.id not in anchored and evidence.readings.origin != "receipts":
            problems.append(("no_paper_anchor", "has no anchor in the paper"))
        for kind, problem in [*problems, *_stale(claim, evidence)]:
            yield Finding(type=kind, message=f"claim {claim.id} {problem}", claim_id=claim.id)
    for node_id in cited_nodes(result):
        if evidence.valid.get(node_id) is False:
            message = f"the paper cites {evidence.handle(node_id)}, whose measurement the evaluator does not hold valid"
            yield Finding(type="node_not_executed", message=message, config_id=evidence.handle(node_id))


def _stale(claim: Claim, evidence: Evidence) -> Iterator[tuple[str, str]]:
    for assertion in (one for one in evidence.assertions if one.claim_id == claim.id):
        try:
            true = recompute(assertion, evidence).value
        except BadInput as error:
            yield "result_unresolved", f"cannot be recomputed: {error}"
            continue
        if assertion.value is not None and not math.isclose(assertion.value, true, rel_tol=1e-3, abs_tol=1e-12):
            yield "declared_value_drift", f"is stored as {assertion.value:.6g}, but recomputes to {true:.6g}"
    if evidence.study is None:
        return
    run = evidence.study.run
    for artifact in claim.supported_by.artifacts:
        folders = [run.checkpoint, *(run.node_dir(n) for n in supporting_nodes(claim) if n in evidence.valid)]
        if isinstance(artifact, str) and not any((folder / artifact).exists() for folder in folders):
            yield "artifact_missing", f"lists the file {artifact}, which does not exist"


def check_contract(result: Verification) -> Iterator[Finding]:
    """A configuration that the paper does not cite cannot spoil it."""
    evidence = result.evidence
    for node_id in (node_id for node_id in cited_nodes(result) if node_id in evidence.readable):
        handle = evidence.handle(node_id)
        for finding in check_results(evidence.contract, evidence.readable[node_id].results):
            yield finding.model_copy(update={"config_id": handle, "message": f"{handle}: {finding.message}"})
    everything = [reading.results for node_id, reading in evidence.readable.items() if evidence.valid[node_id]]
    for finding in check_run(evidence.contract, everything):
        yield finding.model_copy(update={"config_id": "*"})


def check_readings(result: Verification) -> Iterator[Finding]:
    readings = result.evidence.readings
    doubts = readings.doubts if isinstance(readings, Receipts) else {}
    for anchor, truth in result.truths.items():
        if job := next((job for operand in truth.operands for job in operand.job_ids if job in doubts), None):
            message = f"{anchor.name} rests on output that ARI 1.0.0 may have misread. In job {job}, {doubts[job]}"
            yield result.about_anchor(anchor, "doubtful_reading", message)


def check_environments(result: Verification) -> Iterator[Finding]:
    for anchor, truth in result.truths.items():
        places = [operand.environment or {} for operand in truth.operands]
        described = [", ".join(str(place.get(key)) for key in ("cpu_model", "arch", "executor")) for place in places]
        if all(place.get("cpu_model") for place in places) and len(set(described)) > 1:
            message = f"{anchor.name} compares measurements from different machines: {' and '.join(described)}"
            yield result.about_anchor(anchor, "environment_mismatch", message)

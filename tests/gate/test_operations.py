"""The operations, clearance and `ari gate`."""

import json

import pytest

from ari_shared.base.errors import BadInput, Blocked
from ari_shared.contracts.gate import CLAIM_GATE, LINK_PAPER_CLAIMS, GateRequest, LinkRequest, report_file
from ari_shared.store.clearance import CODE_AVAILABILITY_BEGIN, CODE_AVAILABILITY_END, clearance, require_clearance
from tests.support.gate import DATA, errors, paper, value
from tests.support.processes import ari

TRUE = value("rate", 2) + "It sustains 41.4 GB/s."
FALSE = TRUE + " That is 94.2\\% of the peak."


def prepare(run, body, mode="strict"):
    run.file("claim_gate_policy.json").write_text(json.dumps({"mode": mode}))
    run.file("full_paper.tex").write_text(paper(body))
    run.file("full_paper.pdf").write_text("an earlier PDF")


async def test_a_strict_block_withdraws_the_pdf(runtime, legacy):
    prepare(legacy, FALSE)
    draft = await runtime.call(CLAIM_GATE, GateRequest(phase="draft"), run_id=legacy.id)
    assert (draft.status, draft.should_block, legacy.file("full_paper.pdf").exists()) == ("failed", False, True)
    with pytest.raises(Blocked, match=r"line 5: 94\.2%"):
        await runtime.call(CLAIM_GATE, GateRequest(), run_id=legacy.id)
    assert not legacy.file("full_paper.pdf").exists()
    assert json.loads(legacy.file(report_file("final")).read_text())["should_block"]
    with pytest.raises(Blocked):
        require_clearance(legacy)


async def test_in_warn_mode_the_pdf_is_told_what_to_flag(runtime, legacy):
    prepare(legacy, FALSE, "warn")
    assert require_clearance(legacy).unchecked
    await runtime.call(CLAIM_GATE, GateRequest(), run_id=legacy.id)
    assert [(one.line, one.column, one.text) for one in require_clearance(legacy).unverified] == [(5, 32, "94.2\\%")]
    legacy.file("claim_gate_policy.json").write_text('{"mode": "strict"}')
    assert clearance(legacy).blocked


async def test_clearance_is_for_the_very_text_that_was_checked(runtime, legacy):
    prepare(legacy, r"\input{part}")
    legacy.file("part.tex").write_text(TRUE)
    assert clearance(legacy).blocked
    await runtime.call(CLAIM_GATE, GateRequest(), run_id=legacy.id)
    block = f"\n{CODE_AVAILABILITY_BEGIN}\n\\section*{{Code Availability}}\n{CODE_AVAILABILITY_END}\n"
    legacy.file("full_paper.tex").write_text(paper("\\input{part}\n" + block))
    assert not clearance(legacy).blocked
    legacy.file("part.tex").write_text(FALSE)
    with pytest.raises(Blocked, match="has changed"):
        require_clearance(legacy)


async def test_a_gate_that_crashed_has_not_passed(runtime, legacy):
    prepare(legacy, TRUE)
    await runtime.call(CLAIM_GATE, GateRequest(), run_id=legacy.id)
    legacy.file("science_data.json").write_text("{torn")
    with pytest.raises(BadInput, match=r"science_data\.json"):
        await runtime.call(CLAIM_GATE, GateRequest(), run_id=legacy.id)
    assert clearance(legacy).blocked
    assert not legacy.file("full_paper.pdf").exists()


async def test_a_paper_can_be_checked_without_a_workspace(runtime):
    given = {"results": {"cfg2": {"rate": 41.4}}, "references": []}
    report = await runtime.call(CLAIM_GATE, GateRequest(paper=FALSE + r"\cite{made_up}", **given))
    assert (report.should_block, errors(report)) == (True, ["uncovered_numeric", "citation_unknown"])
    assert [one.printed for one in report.verified] == ["41.4 GB/s"]
    with pytest.raises(BadInput, match="need a paper"):
        await runtime.call(CLAIM_GATE, GateRequest(**given))


async def test_links(runtime, legacy):
    prepare(legacy, FALSE + "\n% CLAIM:C9:NC9\nIt helps.")
    reply = await runtime.call(LINK_PAPER_CLAIMS, LinkRequest(), run_id=legacy.id)
    links = json.loads(legacy.file(reply.file).read_text())
    assert [(one["line_range"], one["resolved"]) for one in links["paper_claim_links"]] == [
        ([5, 5], True),
        ([7, 7], False),
    ]
    assert links["writer_assertions"][0]["operands"]["value"]["node_id"] == "node_00000002"
    assert [one["value"] for one in links["uncovered_numeric_candidates"]] == [94.2]


def test_the_command(legacy, env):
    def gate(name, *options):
        return ari("gate", legacy.checkpoint, "--paper", DATA / "papers" / name, *options, env=env)

    before = sorted(legacy.checkpoint.rglob("*"))
    blocked = gate("false_rate.tex", "--mode", "strict")
    assert blocked.returncode == 3
    assert "false_rate.tex:6:27: error: the paper says 61.4 GB/s; rate of cfg2 is 41.4" in blocked.stdout
    warned = gate("false_rate.tex", "--json")
    assert (warned.returncode, json.loads(warned.stdout)["status"]) == (0, "failed")
    assert gate("true_rate.tex", "--mode", "strict").returncode == 0
    assert gate("true_rate.tex", "--mode", "harsh").returncode == 2
    assert sorted(legacy.checkpoint.rglob("*")) == before

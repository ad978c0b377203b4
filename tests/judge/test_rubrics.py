"""Reading, writing, auditing and scoring rubrics."""

import hashlib
import json
import uuid
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ari_judge import audit, papers, rubrics, tree
from ari_judge.vocabulary import repair_category, repair_fine_category
from ari_shared.base.errors import BadInput, BadReply
from ari_shared.base.operations import Nothing
from ari_shared.contracts import ors_rubrics
from ari_shared.store import layout
from tests.scripted import Raw
from tests.scripted.ors import leaf, outline
from tests.support.processes import third_party_data
from tests.support.reproductions import PAPER, study_run, task_node

QUOTE = "sample the integrand with a stratified rule"


def branch_of(*leaves):
    return {"groups": [{"requirements": "A group of leaves.", "leaves": list(leaves)}]}


async def generated(runtime, run):
    await runtime.call(ors_rubrics.GENERATE_RUBRIC, ors_rubrics.RubricRequest(), run_id=run.id)
    return rubrics.of_run(run)


@pytest.mark.parametrize(("name", "count"), [("semantic-self-consistency", 77), ("stochastic-interpolants", 69)])
def test_real_rubrics_survive_a_round_trip(name, count):
    document = rubrics.read_document(third_party_data(f"paperbench/rubrics/{name}/rubric.json"))
    loaded = rubrics.load(document)
    assert (len(loaded.root.leaves), loaded.warnings) == (count, [])
    assert json.dumps(loaded.rewritten(), sort_keys=True) == json.dumps(document, sort_keys=True)
    assert tree.as_json(rubrics.load(rubrics.enveloped(loaded, PAPER)).root) == document


def test_the_real_graded_tree_is_recomputed_at_every_node():
    graded = rubrics.read_document(third_party_data("paperbench/graded/semantic-self-consistency/expected_result.json"))
    scores, pending = tree.leaf_scores(graded), [graded]
    assert (tree.score(tree.read_tree(graded, []), scores), tree.raw_score(scores)) == pytest.approx((0.91, 74 / 79))
    while pending:
        node = pending.pop()
        assert tree.score(tree.read_tree(node, []), scores) == pytest.approx(node["score"])
        pending += node["sub_tasks"]


def test_scores_are_weighted_and_a_weightless_group_is_zero():
    root = tree.read_tree(task_node("r", task_node("a", weight=3), task_node("b", task_node("c"), task_node("d"))), [])
    assert tree.score(root, {"a": 1, "c": 1, "d": 0}) == 0.875
    assert tree.score(tree.read_tree(task_node("r", task_node("a", weight=0)), []), {"a": 1}) == 0


def nested(levels):
    node = task_node("leaf")
    for level in range(levels):
        node = task_node(str(level), node)
    return node


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ({}, "root is not an object with an id"),
        (task_node("a", task_node("b", task_node("a"))), "cyclic"),
        (task_node("a", task_node("b"), task_node("b")), "two tasks"),
        (task_node("a", "a"), "a sub-task of a is not an object"),
        (task_node("a", weight=-1), "weight"),
        (task_node("a", weight=float("nan")), "weight"),
        (task_node("a", weight=True), "weight"),
        (task_node("a", requirements=" "), "no requirements"),
        (task_node("a", sub_tasks={}), "not a list"),
        (nested(40), "levels deep"),
        ({"version": "4", "rubric": task_node("a")}, "version"),
        ({"rubric_sha256": "0" * 64, "rubric": task_node("a")}, "changed after it was written"),
        ({"reproduce_contract": {"max_runtime_sec": 1}, "rubric": task_node("a")}, "max_runtime_sec"),
    ],
)
def test_bad_rubrics_are_refused(document, message):
    with pytest.raises(BadInput, match=message):
        rubrics.load(document)


@pytest.mark.parametrize(("text", "message"), [('{"a":' * 200_000, "levels deep"), ("{", "not JSON"), ("[]", "object")],
                         ids=["deep", "torn", "list"])  # fmt: skip
def test_bad_files_are_refused(tmp_path, text, message):
    (tmp_path / "rubric.json").write_text(text)
    with pytest.raises(BadInput, match=message):
        rubrics.read_document(tmp_path / "rubric.json")


KEYS = st.sampled_from(["id", "requirements", "weight", "sub_tasks", "task_category", "flags", "rationale_from_paper"])
ATOMS = st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["", " ", "root", "é"])
VALUES = ATOMS | st.lists(ATOMS, max_size=2) | st.dictionaries(KEYS, ATOMS, max_size=2)


@given(st.dictionaries(KEYS, VALUES, max_size=2))
def test_any_node_is_read_or_refused(changes):
    try:
        root = rubrics.load(task_node("root", task_node("child") | changes)).root
    except BadInput:
        return
    assert 0 <= tree.score(root, {one.id: 1 for one in root.leaves}) <= 1


def test_an_audited_rubric_of_version_0_9_is_accepted():
    document = rubrics.sealed({"version": "3", "rubric": task_node("r", task_node("a"))})
    document["rubric"]["sub_tasks"][0]["flags"] = ["duplicate"]
    assert rubrics.load(document).root.leaves[0].flags == ["duplicate"]


def test_vocabularies_are_repaired():
    assert [repair_category(name) for name in ("result ANALYSIS", "Testing")] == ["Result Analysis", "Code Development"]
    assert repair_fine_category("plots", None) == "Logging, Analysis & Presentation"
    assert repair_fine_category("experimental setup", None) == "Experimental Setup"
    assert repair_fine_category("other", "Result Analysis") == "Evaluation, Metrics & Benchmarking"


@pytest.mark.parametrize("two_stage", [True, False])
async def test_a_written_rubric_is_valid_and_results_carry_most_of_it(runtime, model, two_stage):
    code = [leaf(f"Step {n} is implemented.", "code development", QUOTE, weight="heavy") for n in range(9)]
    rest = [leaf("The experiment runs.", "Code Execution", QUOTE), leaf("The gain is 80.", "Result Analysis", QUOTE)]
    reply = branch_of(*code, *rest, leaf("Its quote is too short.", "Code Execution", "rule"))
    model.script("RubricBranch", reply)
    model.script("WholeRubric", outline(None) | reply)
    run = study_run(runtime, ors={"two_stage": two_stage})
    loaded = await generated(runtime, run)
    stored = json.loads(run.file(layout.ORS_RUBRIC).read_text())
    body = {key: value for key, value in stored.items() if key != "rubric_sha256"}
    canonical = json.dumps(body, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    assert stored["rubric_sha256"] == hashlib.sha256(canonical.encode()).hexdigest()
    assert ors_rubrics.Rubric.model_validate(stored).paper_sha256 == hashlib.sha256(PAPER.encode()).hexdigest()
    shares, carried = tree.shares(loaded.root), Counter()
    for one in loaded.root.leaves:
        assert uuid.UUID(one.id) and isinstance(one.weight, int)
        carried[one.task_category] += shares[one.id]
    assert carried == pytest.approx({"Code Development": 0.2, "Code Execution": 0.2, "Result Analysis": 0.6}, abs=0.03)
    meta = run.read(layout.ORS_RUBRIC_META, ors_rubrics.RubricMeta)
    assert (meta.leaves_count, meta.depth, meta.target_leaf_count) == (11, 1, 16)
    assert any("is dropped" in warning for warning in meta.warnings)


async def test_backslashes_survive_a_model_that_does_not_escape_them(runtime, model):
    quote = r"using $\beta = 2$ and a $4\times 4$ grid"
    careless = json.dumps(outline(None) | branch_of(leaf(r"It uses $\beta$ and $\alpha$.", "Code Development", quote)))
    model.script("WholeRubric", Raw(careless.replace("\\\\", "\\")))
    reply = await runtime.call(ors_rubrics.GENERATE_RUBRIC, ors_rubrics.RubricRequest(paper_text=PAPER))
    (only,) = rubrics.load(reply.rubric).root.leaves
    assert (only.requirements, only.rationale_from_paper.quote) == (r"It uses $\beta$ and $\alpha$.", quote)


async def test_a_branch_with_invented_quotes_is_asked_again_and_then_fails_the_stage(runtime, model):
    invented = branch_of(leaf("It is implemented.", "Code Development", "words that are not there"))
    model.script("RubricBranch", lambda prompt: None if prompt.turn else invented)
    run = study_run(runtime, ors={"two_stage": True})
    assert len((await generated(runtime, run)).root.leaves) == 3
    model.script("RubricBranch", invented)
    with pytest.raises(BadReply, match="no rubric was written for 'The experiment"):
        await generated(runtime, run)
    assert not run.file(layout.ORS_RUBRIC).exists()
    assert "not in the paper" in run.read(layout.ORS_RUBRIC_META, ors_rubrics.RubricMeta).error


async def test_the_audit_flags_weak_leaves_and_keeps_the_hash_true(runtime, model):
    wordings = ["It is well-tuned.", "It has a rule.", "it has  a RULE.", "It is novel here.", "It is invented."]
    drafts = [
        leaf(words, "Code Development", "not in the paper" if "invented" in words else QUOTE) for words in wordings
    ]
    model.script("RubricBranch", branch_of(*drafts, leaf("It agrees with it.", "Result Analysis", "also not there")))
    model.script("AuditFindings", {"unverifiable": [4, 99]})
    run = study_run(runtime, ors={"two_stage": True})
    await generated(runtime, run)
    found = await runtime.call(ors_rubrics.AUDIT_RUBRIC, Nothing(), run_id=run.id)
    assert found.by_flag == {"vague_qualifier": 1, "duplicate": 2, "unverifiable": 1, "no_paper_evidence": 2}
    assert found.regen_recommended
    loaded = rubrics.of_run(run)
    assert (
        loaded.sha256
        == loaded.document["rubric_sha256"]
        == run.read(layout.ORS_RUBRIC_META, ors_rubrics.RubricMeta).rubric_sha256
    )
    excluded = audit.excluded_leaves(loaded.root)
    assert [excluded.get(one.id) for one in loaded.root.leaves] == [
        None, None, "duplicate", "unverifiable", "no_paper_evidence", None,  # the only result leaf stays
    ]  # fmt: skip


def test_latex_inputs_are_read_only_from_the_papers_folder(tmp_path):
    (tmp_path / "paper").mkdir()
    (tmp_path / "outside.tex").write_text("PRIVATE")
    (tmp_path / "paper/part.tex").write_text("words " * 30 + r"100\% % a remark" + "\n\\input{main}")
    (tmp_path / "paper/main.tex").write_text("\\input{part}\n\\input{../outside}")
    text = papers.read_paper(tmp_path / "paper/main.tex")
    assert r"words 100\%" in text and "remark" not in text and "PRIVATE" not in text


def test_a_pdf_is_read_and_a_broken_one_refused(tmp_path):
    from matplotlib.figure import Figure

    page = Figure()
    page.text(0, 0.5, "the sieve is quick\n" * 8)
    page.savefig(tmp_path / "paper.pdf")
    assert "the sieve is quick" in papers.read_paper(tmp_path / "paper.pdf")
    (tmp_path / "broken.pdf").write_text("%PDF-1.4 nothing")
    with pytest.raises(BadInput, match="not a readable PDF"):
        papers.read_paper(tmp_path / "broken.pdf")


def test_the_judge_reads_a_listing_with_its_percent_signs():
    listing = "\\begin{verbatim}\nk = i % n;\n\\end{verbatim} \\verb|a % b| 5\\%"
    assert papers.readable(f"\\begin{{document}}% gone\n{listing}% gone") == f"\\begin{{document}}{listing}"

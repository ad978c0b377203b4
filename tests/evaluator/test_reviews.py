import base64
import io
import json
import re

import pytest
from PIL import Image

from ari_evaluator.review.rubrics import load_rubric
from ari_shared.agentkit.grounds import Grounds
from ari_shared.base import files
from ari_shared.base.errors import BadInput, NotFound
from ari_shared.base.operations import Nothing
from ari_shared.config.review import ReviewConfig
from ari_shared.contracts import review as contracts
from ari_shared.contracts.gate import Finding, GateReport, report_file
from ari_shared.contracts.review import REVIEW_PAPER, ReviewPaper
from ari_shared.store.study import Study
from tests.paper.question import question_run
from tests.scripted.review import venue_review
from tests.support.runs import searched_run
from tests.support.system import empty_run

IDS = (
    "acl aer ahr apsr chi cvpr econometrica generic_conference iclr icml icra journal_generic nature neurips osdi "
    "philreview pmla qje sc siggraph stoc usenix_security workshop"
)
OWN = """
id: lab
venue: Our lab
score_dimensions: [{name: Fit for use, scale: [0, 3]}]
text_sections: [summary, {name: decision, required: false}]
decision: {type: categorical, options: [ship, hold], threshold_dimension: Fit for use}
params: {fewshot_dir: examples, num_reflections: 0}
lineage_thresholds: {stagnation_window: 3}
"""


def picture(kind="PNG"):
    Image.new("RGB", (40, 30), "white").save(data := io.BytesIO(), kind)
    return data.getvalue()


def scoring(overall, **more):
    return lambda prompt: venue_review(prompt) | {"scores": {"overall": overall}} | more


async def test_all_the_venues_are_there(runtime):
    ids = [one.id for one in (await runtime.call(contracts.LIST_RUBRICS, Nothing())).rubrics]
    binary = [name for name in ids if load_rubric(ReviewConfig(), name).decision.type == "binary"]
    assert ids == IDS.split()
    assert binary == ["generic_conference", "iclr", "icml", "neurips"]
    with pytest.raises(NotFound, match="did you mean neurips"):
        load_rubric(ReviewConfig(rubric="nuerips"))


@pytest.mark.parametrize(
    ("rubric", "said", "overall", "decision"),
    [
        ("neurips", "", 6, "accept"),
        ("neurips", "maybe", 5, "reject"),
        ("neurips", "Reject", 9, "reject"),
        ("nature", "Minor revision", 1, "minor_revision"),
        ("nature", "", 5, "accept"),
        ("nature", "", 3, "major_revision"),
        ("nature", "", None, "reject"),
    ],
)
def test_decisions(rubric, said, overall, decision):
    assert load_rubric(ReviewConfig(), rubric).decide(said, {"overall": overall}) == decision


async def test_a_reviewer_reflects_until_it_is_settled_and_scores_are_clamped(runtime, model):
    replies = iter([scoring(3, settled=False), scoring(5, settled=False), scoring(99)])
    model.script("VenueReview", lambda prompt: next(replies)(prompt))
    report = await runtime.call(REVIEW_PAPER, ReviewPaper(paper_text="Figure 1: Speed.\nIt is fast."))
    assert [step["scores"]["overall"] for step in report.reflection_trace] == [3, 5, 10]
    assert (report.score, report.verdict, report.scores["clarity"], report.n) == (10, "accept", None, 1)
    assert report.captions_found == ["Figure 1: Speed."] and report.citation_ok is None and report.strengths


@pytest.mark.parametrize(("chair", "score"), [(scoring(2), 2), (lambda _: "no JSON", 7)])
async def test_the_area_chair_has_the_last_word(runtime, model, chair, score):
    model.script("VenueReview", lambda prompt: (chair if "Area Chair" in prompt.last else scoring(7))(prompt))
    report = await runtime.call(REVIEW_PAPER, ReviewPaper(paper_text="A.", num_reviews_ensemble=3, num_reflections=0))
    assert (report.score, report.meta_review.source_review_count, len(report.ensemble_reviews)) == (score, 3, 3)
    assert sorted(round(prompt.body["temperature"], 2) for prompt in model.prompts[:3]) == [0.65, 0.75, 0.85]


async def test_dynamic_examples_are_those_of_similar_papers(runtime):
    async def example(text, mode, run=None):
        request = ReviewPaper(paper_text=text, fewshot_mode=mode, num_reflections=0)
        return (await runtime.call(REVIEW_PAPER, request, run_id=run)).fewshot_sources[0]["id"]

    assert await example("Cache blocking speeds up a matrix kernel.", "dynamic") == "sparse_kernel"
    assert await example("Cache blocking speeds up a matrix kernel.", "static") == "learning_rate_schedule"
    with pytest.raises(BadInput, match="ARI_STRICT_DYNAMIC"):
        await example("Zebras.", "dynamic", empty_run(runtime, review={"strict_dynamic": True}).id)


async def test_a_users_own_rubric_and_examples(runtime, model, tmp_path):
    files.write(tmp_path / "rubrics/lab.yaml", OWN)
    files.write(tmp_path / "rubrics/examples/old.json", '{"summary": "What we said last year."}')
    run = empty_run(runtime, review={"rubric": "lab", "rubric_dir": str(tmp_path / "rubrics")})
    files.write(run.file("full_paper.tex"), "5\\% faster% CLAIM:C1:NC1\n \\cite{gone}\\bibitem{here}")
    report = await runtime.call(REVIEW_PAPER, ReviewPaper(), run_id=run.id)
    assert (report.scores, report.decision, report.citation_ok) == ({"Fit for use": 2}, "hold", False)
    assert "last year" in model.prompts[0].text and "CLAIM" not in model.prompts[0].text
    summary = await runtime.call(contracts.DESCRIBE_RUBRIC, Nothing(), run_id=run.id)
    assert summary.lineage_thresholds.stagnation_window == 3


def with_figures(runtime, **llm):
    run = empty_run(runtime, llm=llm)
    figure = {"origin": "standard", "pdf": "", "source": "", "job_id": "j"}
    figures = [figure | {"id": f"fig_{n}", "png": f"fig_{n}.png", "caption": f"Caption {n}"} for n in (1, 2)]
    files.write_json(run.file("figures_manifest.json"), {"figures": figures})
    for one in figures:
        files.write(run.file(one["png"]), picture())
    return run


async def test_the_worst_figure_sets_the_score(runtime, model):
    poor = {"issues": ["No unit."], "suggestions": ["Add one."], "score": 0.4}
    model.script("VisualReview", lambda prompt: poor if "Caption 2" in prompt.text else None)
    report = await runtime.call(contracts.REVIEW_FIGURES, Nothing(), run_id=with_figures(runtime, sees_images=True).id)
    assert (report.score, report.feedback) == (0.4, "fig_2: No unit. Add one.")


async def test_single_figures_and_tables(runtime, model):
    run = empty_run(runtime, llm={"sees_images": True})
    request = contracts.ReviewFigure(image_base64=base64.b64encode(picture("PDF")).decode())
    assert (await runtime.call(contracts.REVIEW_FIGURE, request, run_id=run.id)).score == 0.9
    assert "data:image/png;base64,iVBOR" in json.dumps(model.prompts[0].body)
    assert (await runtime.call(contracts.REVIEW_TABLE, contracts.ReviewTable(latex="a & b"))).score == 0.9
    with pytest.raises(BadInput, match="neither a PNG nor a PDF"):
        await runtime.call(
            contracts.REVIEW_FIGURE, contracts.ReviewFigure(image_path="launch_config.json"), run_id=run.id
        )


async def test_a_blind_or_small_model_is_not_asked(runtime, model):
    blind = await runtime.call(contracts.REVIEW_FIGURES, Nothing(), run_id=with_figures(runtime).id)
    assert "ARI_LLM_SEES_IMAGES" in blind.skipped_reason and blind.score is None
    run = with_figures(runtime, small=True)
    for operation in (contracts.REVIEW_FIGURES, REVIEW_PAPER, contracts.SEMANTIC_REVIEW):
        await runtime.call(operation, operation.request(), run_id=run.id)
    merged = await runtime.call(contracts.MERGE_REVIEWS, Nothing(), run_id=run.id)
    assert sum("too small" in state for state in merged.sources.values()) == 3 and not model.prompts


async def test_merging_puts_the_gates_findings_first(runtime):
    run = empty_run(runtime)
    finding = Finding(type="numeric_mismatch", message="It says 94.2; the value is 41.5.", line=7, section="Results")
    warning = {"type": "method_mismatch", "section": "Method", "message": "The code does not tile."}
    files.write_json(
        run.file(report_file("draft")),
        GateReport(phase="draft", policy="warn", status="failed", should_block=False, errors=[finding]),
    )
    files.write_json(run.file(contracts.SEMANTIC_FILES["draft"]), {"status": "revise", "warnings": [warning]})
    files.write_json(run.file("review_report.json"), {"recommendations": ["Shorten it."] * 2, "summary": "Fine."})
    merged = await runtime.call(contracts.MERGE_REVIEWS, Nothing(), run_id=run.id)
    found = [(one.source, one.line) for one in merged.suggested_revisions]
    assert found == [("claim_gate", 7), ("semantic_review", None), ("paper_review", None)]
    report = json.loads(run.file("review_report.json").read_text())
    assert (report["summary"], report["_review_composition"]["figure_review"]) == ("Fine.", "missing")


async def test_the_semantic_review_sees_the_code_and_counts_what_refining_resolved(runtime, model):
    run = await searched_run(runtime, bfts={"max_total_nodes": 2}, confirmation={"runs": 2})
    study = Study(run)
    warnings = [{"type": kind, "section": "Method", "message": "Not so."} for kind in ("overclaim", "method_mismatch")]
    low = dict.fromkeys(("reasoning", "data_interpretation", "visual_semantics"), 0.5)
    critical = {"warnings": warnings, "suggested_revisions": [], "scores": low}
    model.script("EvidenceReview", lambda prompt: critical if "optimal" in prompt.last else None)

    async def review(text, phase):
        files.write(run.file("full_paper.tex"), text)
        return await runtime.call(
            contracts.SEMANTIC_REVIEW, contracts.SemanticReviewRequest(phase=phase), run_id=run.id
        )

    files.write_json(run.file("manuscript.json"), {"notes": "Run at night.", "profile": "90.0 sieve"})
    draft = await review("Our method is optimal.", "draft")
    assert (draft.status, draft.detected_overclaim_count) == ("revise", 1)
    [prompt] = model.asked("EvidenceReview")
    source = next(iter(study.sources(study.best)))
    assert run.snapshots.read(study.best.snapshot, source).decode().strip() in prompt.text
    assert Grounds(study).text("90.0 sieve", 100_000) in prompt.text and "Run at night." in prompt.text
    assert "4 trials on 2 seeds" in prompt.text and "cfg1 (the control), cfg2" in prompt.text
    assert (await review("Our method is optimal.", "post_refine")).score_delta == 0
    assert len(model.asked("EvidenceReview")) == 1
    after = await review("Our method is fast here.", "post_refine")
    assert (after.status, after.resolved_overclaim_count, after.score_delta) == ("ok", 1, 0.4)
    warnings += [warnings[0]] * 2
    assert (await review("It is optimal everywhere.", "post_refine")).resolved_overclaim_count == -2


async def test_the_semantic_review_of_a_study_sees_its_trials_and_a_readable_paper(runtime, model):
    run = question_run(runtime)
    table = r"\begin{tabular}{lr}Method & Loss \\ \textbf{Platt} & 0.4 \\\end{tabular}"
    files.write(run.file("full_paper.tex"), rf"\section{{Results}} With $\sigma$ fixed, it helps. {table}")
    await runtime.call(contracts.SEMANTIC_REVIEW, contracts.SemanticReviewRequest(), run_id=run.id)
    [prompt] = model.asked("EvidenceReview")
    assert "120 trials on 5 seeds" in prompt.text and "Nothing was rerun" not in prompt.text
    assert "H1 is supported" in prompt.text and "H3 is refuted" in prompt.text
    assert re.search(r"- platt, nb, wine, 25%: 0\.\d+; -0\.\d+ \[.*\], clearly lower", prompt.text)
    assert "1 trials of isotonic failed: ValueError" in prompt.text
    assert "Results\nWith σ fixed, it helps.\nMethod | Loss\nPlatt | 0.4" in prompt.text

import re
from typing import get_args

import pytest

from ari_paper.science.data import context_of
from ari_paper.writing.phrases import sources
from ari_shared.base import files
from ari_shared.base.errors import BadReply, NotFound
from ari_shared.base.operations import Nothing
from ari_shared.config.paper import VenueId
from ari_shared.contracts.gate import CLAIM_GATE, GateRequest
from ari_shared.contracts.paper import (
    GENERATE_SECTION,
    GET_TEMPLATE,
    LIST_VENUES,
    PAPER_REFINE,
    REVIEW_SECTION,
    REVISE_SECTION,
    WRITE_PAPER,
    Figure,
    FiguresManifest,
    Refine,
    ReviewSection,
    ReviseSection,
    SectionRequest,
    VenueRequest,
    WritePaper,
)
from ari_shared.contracts.review import SEMANTIC_FILES, MergedReviews, Revision, SemanticReview, SemanticWarning
from tests.paper.studies import invented_run, laid_out, on_disk
from tests.scripted import Raw, call
from tests.scripted.paper import DRAFT, REVISE, check, draft, reply
from tests.scripted.research import measuring
from tests.support.nodes import GOAL, printing, script_nodes
from tests.support.runs import searched_run

LIES = (
    "It is exact. The fast sieve takes [[baseline]] and the plain one [[best]]. It is 94.2% faster [@invented]. "
    "So $t_{best} = 0.0037\\,t_{base}$. It won nineteen of the twenty runs."
)


def tex_of(run):
    return run.file("full_paper.tex").read_text()


@pytest.mark.parametrize(
    ("study", "words"),
    [
        ({"outcome": "no_gain"}, ["We found no improvement", "and the baseline do not differ clearly"]),
        ({"outcome": "unconfirmed"}, ["we claim no improvement", "Nothing was confirmed by reruns"]),
        ({"outcome": "single"}, ["no comparison to report"]),
        ({"outcome": "unconfirmed", "supplied": True}, ["supplied by the user, not measured by ARI"]),
        ({"runs": 3}, ["fewer reruns than planned"]),
        ({"flags": ["it prints 0.0287 itself"]}, ["the selected program was flagged: it prints … itself"]),
        (
            {},
            ["Wheel factorisation", "& Slice assignment &", "Machine-generated"],
        ),
    ],
)
def test_the_paper_owns_up_without_any_model(tmp_path, study, words):
    run = invented_run(on_disk(tmp_path), **study)
    tex = " ".join(laid_out(run).render().tex.split())
    assert [phrase for phrase in words if phrase not in tex] == []
    assert not re.search(r"/home/ada|cfg\d|\[…\]|one task", tex)
    for language in ("en", "ja", "zh"):
        assert not re.search(r"\?\?|\[\[|¶|&\\#", laid_out(run, language=language).render()[0])


def test_every_language_has_every_phrase():
    assert sources("en").keys() == sources("ja").keys() == sources("zh").keys()


async def test_a_real_runs_paper_passes_the_strict_gate_in_each_language(runtime):
    run = await searched_run(runtime)
    for language in ("en", "ja", "zh"):
        await runtime.call(WRITE_PAPER, WritePaper(language=language), run_id=run.id)
        report = await runtime.call(CLAIM_GATE, GateRequest(phase="draft", mode="strict"), run_id=run.id)
        assert [finding.describe() for finding in report.errors] == []
        assert len(report.verified) > 15 and "improve:" not in tex_of(run)
        assert "The trials ran on" in tex_of(run) or language != "en"


@pytest.mark.parametrize("mode", ["off", "warn", "strict"])
async def test_false_statements_go_back_once_and_are_then_removed(runtime, model, mode):
    model.script(DRAFT, lambda prompt: draft(prompt, results=LIES, title="Ninety times faster"))
    run = invented_run(runtime, claim_gate_policy={"mode": mode})
    written = await runtime.call(WRITE_PAPER, WritePaper(), run_id=run.id)
    (asked,) = model.asked(REVISE)
    assert "'94.2%' is typed in" in asked.last and len(written.notices) == 5
    assert "It is exact." in tex_of(run) and "\\title{Counting primes quickly}" in tex_of(run)
    assert not re.search("fast sieve|94.2|0.0037|nineteen|invented", tex_of(run) + run.file("refs.bib").read_text())


async def test_a_mended_sentence_stays(runtime, model):
    model.script(DRAFT, lambda prompt: draft(prompt, results=LIES))
    model.script(REVISE, lambda prompt: reply(results="Here [[cfg4 vs cfg1, percent]]."))
    run = invented_run(runtime)
    assert (await runtime.call(WRITE_PAPER, WritePaper(), run_id=run.id)).notices == []
    assert "Here the selected program gives a\n92.8\\%% CLAIM:C2:NC2\n{} lower wall time" in tex_of(run)


async def test_a_revision_may_replace_a_few_words_or_change_nothing(runtime, model):
    run, text = invented_run(runtime), "It sieves. It counts $\\sigma$. It stops."
    for said, revised in [
        ("OLD: It sieves.\nNEW: It marks.\n\nOLD: It stops.\nNEW:", "It marks. It counts $\\sigma$. "),
        ("OLD: It stops.\nNEW: It ends.\n\nIt prints.", text.replace("stops.", "ends.\n\nIt prints.")),
        ("OLD: It\nNEW: That", text),
        ("OLD: It starts.\n\nIt stops.\nNEW: It ends.", text),
        ("No change.", text),
    ]:
        model.script(REVISE, lambda prompt, said=said: said)
        request = ReviseSection(section="method", text=text, instructions=["Be exact."])
        assert (await runtime.call(REVISE_SECTION, request, run_id=run.id)).text == revised


async def test_a_replacement_that_fits_nowhere_goes_back_and_the_others_are_kept(runtime, model):
    replies = iter(["OLD: It sieves.\nNEW: It marks.\n\nOLD: It halts.\nNEW: It ends.", "OLD: stops\nNEW: ends"])
    model.script(REVISE, lambda prompt: next(replies))
    request = ReviseSection(section="method", text="It sieves. It stops.", instructions=["Be exact."])
    assert (await runtime.call(REVISE_SECTION, request, run_id=invented_run(runtime).id)).text == "It marks. It ends."
    assert "OLD: It halts." in model.asked(REVISE)[1].last


async def test_a_name_that_claims_a_result_goes_back(runtime, model):
    names = iter(["the 14× sieve", "the odd-only sieve"])
    model.script("ReadableNames", lambda prompt: {"names": [{"key": "cfg4", "name": next(names)}]})
    run = invented_run(runtime)
    await runtime.call(WRITE_PAPER, WritePaper(), run_id=run.id)
    assert "odd-only sieve" in tex_of(run) and "14× sieve" not in tex_of(run)


async def test_a_citation_is_checked_against_the_open_full_text(runtime, model):
    model.script(DRAFT, lambda prompt: draft(prompt, related_work="Wheels skip $\\sigma$ multiples [@sieve1981]."))
    support = {"sentence": 5, "key": "sieve1981", "passage": "wheels skip the multiples"}
    model.script("PaperCheck", lambda prompt: {"citations": [support | {"sentence": at} for at in range(20)]})
    run = invented_run(runtime)
    files.write(run.file("full_texts/sieve1981.txt"), "filler " * 900 + "Our wheels skip the multiples of primes.")
    assert (await runtime.call(WRITE_PAPER, WritePaper(), run_id=run.id)).notices == []
    assert "Wheels skip $\\sigma$ multiples" in model.asked("PaperCheck")[0].last


async def test_the_writer_knows_the_datas_size_and_can_print_none_of_its_rows(runtime, model):
    rows = "name,age,ward\nAda Quill,36,oncology\n" + "".join(f"P{at},{at % 50},day\n" for at in range(1233))
    setup = "There are [[setting: 1,234]] rows. One is Ada Quill,36,oncology. There are [[setting: 1,235]] wards."
    model.script(DRAFT, lambda prompt: draft(prompt, setup=setup))
    run = invented_run(runtime, flags=["it prints Ada Quill"], provided={"patients.csv": rows.encode()})
    await runtime.call(WRITE_PAPER, WritePaper(), run_id=run.id)
    shown = model.asked(DRAFT)[0].text
    assert "1,234 rows of 3 columns" in shown and "age: integer, 50 distinct, 25 zero" in shown
    assert "1{,}234" in tex_of(run) and not re.search("Quill|wards", tex_of(run) + shown)


def test_floats_are_numbered_as_cited_and_those_passed_over_follow_the_code(tmp_path):
    run = invented_run(on_disk(tmp_path))
    plot = Figure(id="", origin="standard", caption="Times.", pdf="", png="", source="", job_id="")
    plots = [plot.model_copy(update={"id": f"fig_{at}", "name": f"plot{at}"}) for at in (1, 2, 3)]
    files.write_json(run.file("figures_manifest.json"), FiguresManifest(figures=plots))
    layout = laid_out(run, sections={"results": "See [[fig_3]].\n\nAlso [[fig_1]] and [[table.confirmation]]."})
    order = re.findall(r"\\label\{(.*?)\}", layout.render().tex)
    assert order == ["fig:3", "fig:1", "tab:confirmation", "app:code", "fig:2", "tab:search"]
    assert layout.numbering()["Figure 1"] == "[[fig_3]]"


async def test_a_second_reader_checks_citations_claims_and_what_the_goal_requires(runtime, model):
    def reader(prompt):
        numbers = {text: int(at) for at, text in re.findall(r"(?m)^(\d+)\. (\w+ \w+)", prompt.last)}
        found = check(prompt) | {"objections": [{"sentence": numbers["Trial division"], "why": "It was the slowest."}]}
        found["citations"][1]["passage"] = "words that the work does not hold"
        return found | {"required": [{"item": "The count must be exact.", "met": False, "where": "not shown"}]}

    related = "Sieves are additive [@sieve1981]. Caches were invented there [@co2]."
    model.script(DRAFT, lambda prompt: draft(prompt, related_work=related, discussion="Trial division was best."))
    model.script("PaperCheck", reader)
    run = invented_run(runtime)
    written = await runtime.call(WRITE_PAPER, WritePaper(), run_id=run.id)
    assert "Sieves are additive" in tex_of(run) and not re.search("Caches were|division was best", tex_of(run))
    assert "lacks what the goal requires: The count" in written.notices[1] and "must be exact" not in tex_of(run)
    assert "still lacks" in model.asked("PaperPlan")[1].last


async def test_the_writer_plans_by_name_and_sees_what_it_asked_for_and_the_code(runtime, model):
    table = {"name": "spread", "experiment": "confirm", "metrics": ["wall_time"], "show": ["mean_sd"], "rows": []}
    plan = {
        "claims": [{"text": "Skipping evens helps.", "facts": ["cfg4 vs cfg2, percent"]}],
        "figures": [{"experiment": "pie", "show": "mean"}],
    }
    model.script("PaperPlan", lambda prompt: plan | {"tables": [table]})
    names = [{"key": "cfg4", "name": "the odd sieve"}, {"key": "cfg2", "name": "the 10x sieve"}]
    model.script("ReadableNames", lambda prompt: {"names": names})
    run = invented_run(runtime)
    await runtime.call(WRITE_PAPER, WritePaper(), run_id=run.id)
    assert "there is no experiment pie" in model.asked("PaperPlan")[1].last
    shown = model.asked(DRAFT)[0].text
    assert "The odd sieve gives a 47.6% lower wall time than variant A" in shown
    assert "Odd sieve | 0.0301 ± 0.0008" in shown and shown.count("bytearray") == 1
    assert "\\label{tab:spread}" in tex_of(run) and "\\label{tab:confirmation}" in tex_of(run)


async def test_the_refiner_revises_text_and_captions_and_refuses_new_numbers(runtime, model):
    run = invented_run(runtime)
    drawn = Figure(id="fig_1", origin="model", caption="Times.", pdf="fig_1.pdf", png="", source="", job_id="")
    files.write_json(run.file("figures_manifest.json"), FiguresManifest(figures=[drawn]))
    await runtime.call(WRITE_PAPER, WritePaper(), run_id=run.id)
    asked = MergedReviews(suggested_revisions=[Revision(section="Discussion", instruction="Hedge.")])
    files.write_json(run.file("review_merge_log.json"), asked)
    revised = reply(discussion="Perhaps it is the cache. It is 94.2% faster.", fig_1="Wall-clock times.")
    model.script(REVISE, lambda prompt: revised)
    refined = await runtime.call(PAPER_REFINE, Refine(), run_id=run.id)
    assert refined.changed_sections == ["discussion", "fig_1"] and "94.2" in refined.notices[0]
    assert "Perhaps it is the cache." in tex_of(run) and "94.2" not in tex_of(run)
    assert "\\caption{Wall-clock times.}" in tex_of(run)

    assert (await runtime.call(PAPER_REFINE, Refine(after_audit=True), run_id=run.id)).skipped_reason
    audit = SemanticReview(warnings=[SemanticWarning(type="unsupported_claim", message="No cache was measured.")])
    files.write_json(run.file(SEMANTIC_FILES["post_refine"]), audit)
    files.write_json(run.file(SEMANTIC_FILES["draft"]), audit)
    assert (await runtime.call(PAPER_REFINE, Refine(after_audit=True), run_id=run.id)).skipped_reason
    files.write_json(run.file(SEMANTIC_FILES["draft"]), SemanticReview(paper_sha256="before it was refined"))
    revised = reply(discussion="We do not know why.")
    await runtime.call(PAPER_REFINE, Refine(after_audit=True), run_id=run.id)
    assert "No cache was measured." in model.asked(REVISE)[-1].last and "Hedge." not in model.asked(REVISE)[-1].last
    assert "We do not know why." in tex_of(run) and "Perhaps it is the cache." not in tex_of(run)


async def test_a_request_about_the_systems_words_goes_to_the_user_and_costs_no_turn(runtime, model):
    run = invented_run(runtime)
    drawn = Figure(id="fig_1", origin="model", caption="Times.", pdf="fig_1.pdf", png="", source="", job_id="")
    files.write_json(run.file("figures_manifest.json"), FiguresManifest(figures=[drawn]))
    model.script(DRAFT, lambda prompt: draft(prompt, discussion="The cache is the only cause."))
    await runtime.call(WRITE_PAPER, WritePaper(), run_id=run.id)
    fixed = [
        Revision(section="History of the Search", instruction="Say that it is a selection."),
        Revision(section="Setup", instruction="Drop 'many noisy measurements flatters its program'."),
        Revision(instruction="Source Code: explain the command.", source="paper_review"),
        Revision(instruction="Table 1 does not say which data were used.", source="figure_review"),
    ]
    files.write_json(run.file("review_merge_log.json"), MergedReviews(suggested_revisions=fixed))
    refined = await runtime.call(PAPER_REFINE, Refine(), run_id=run.id)
    assert model.asked(REVISE) == [] and len(refined.notices) == 1 and "Table 1 does not say" in refined.notices[0]

    own = [
        Revision(instruction="Drop “the cache is the only cause”, as “no independent scorer checked them”."),
        Revision(instruction="Figure 1 says less than Table 1.", source="figure_review"),
        Revision(section="Results", instruction="Discuss Table 1."),
        Revision(instruction="As 'no independent scorer checked them', the abstract claims too much."),
    ]
    files.write_json(run.file("review_merge_log.json"), MergedReviews(suggested_revisions=fixed + own))
    model.script(REVISE, lambda prompt: "OLD: no independent scorer checked them\nNEW:\n\nOLD: only cause\nNEW: cause")
    await runtime.call(PAPER_REFINE, Refine(), run_id=run.id)
    (asked,) = model.asked(REVISE)
    assert [one for one in fixed + own if one.instruction in asked.last] == own
    assert "The cache is the cause." in tex_of(run)


async def test_the_gate_accepts_the_versions_and_counts_that_the_writer_may_name(runtime, model):
    run = invented_run(runtime)
    stated = {"packages": ["lark 1.7.3"], "listed": {"format": [4]}}
    files.write_json(run.file("verified_context.json"), context_of(run).model_copy(update=stated))
    text = "The score of lark 1.7 is as in lark 1.7.3. We run lark on four formats."
    model.script(DRAFT, lambda prompt: draft(prompt, discussion=text))
    await runtime.call(WRITE_PAPER, WritePaper(), run_id=run.id)
    report = await runtime.call(CLAIM_GATE, GateRequest(phase="draft", mode="strict"), run_id=run.id)
    assert text in tex_of(run)
    assert [one.message for one in report.errors + report.warnings if "lark" in (one.sentence or "")] == []


async def test_a_small_model_is_asked_little_and_its_numbers_are_dropped(runtime, model):
    run = invented_run(runtime, llm={"small": True})
    await runtime.call(WRITE_PAPER, WritePaper(), run_id=run.id)
    assert len(model.prompts) == 2 and sum(len(prompt.text) for prompt in model.prompts) < 4000
    assert "The program computes its answer and prints a measurement.\n" in tex_of(run)
    assert "94.2" not in tex_of(run)


async def test_only_a_small_model_may_leave_a_paper_without_prose(runtime, model):
    model.script("*", lambda prompt: None if prompt.matches("text:word: ready") else Raw(""))
    with pytest.raises(BadReply, match="wrote no section"):
        await runtime.call(WRITE_PAPER, WritePaper(), run_id=invented_run(runtime).id)
    run = invented_run(runtime, papers=[], llm={"small": True})
    written = await runtime.call(WRITE_PAPER, WritePaper(), run_id=run.id)
    assert written.changed_sections == []
    assert "without a language model" in tex_of(run) and "13.9" in tex_of(run) and "\\bibliography" not in tex_of(run)


async def test_sections_one_at_a_time(runtime, model):
    run = invented_run(runtime, outcome="no_gain")
    drafted = await runtime.call(GENERATE_SECTION, SectionRequest(section="results"), run_id=run.id)
    assert "% CLAIM:" in drafted.latex and drafted.problems == []
    text = "It is [[gain.percent]] quicker."
    review = await runtime.call(REVIEW_SECTION, ReviewSection(section="results", text=text), run_id=run.id)
    assert not review.accept and "cannot be printed" in review.issues[0]
    model.script(REVISE, lambda prompt: "## Results\nIt is no faster.")
    request = ReviseSection(section="results", text=text, instructions=review.issues)
    assert (await runtime.call(REVISE_SECTION, request, run_id=run.id)).text == "It is no faster."


async def test_venues(runtime):
    assert [venue.id for venue in (await runtime.call(LIST_VENUES, Nothing())).venues] == list(get_args(VenueId))
    template = await runtime.call(GET_TEMPLATE, VenueRequest(venue="sc"))
    assert "twocolumn" in template.latex and "\\author{Anonymous}" in template.latex
    with pytest.raises(NotFound, match="did you mean neurips"):
        await runtime.call(GET_TEMPLATE, VenueRequest(venue="nurips"))


async def test_the_systems_own_words_never_block_a_strict_paper(runtime, model):
    def node(divisor, summary):
        emit = call("emit_results", command="HOP=1 ROWS=0 python3 experiment.py", summary=summary)
        return [measuring(printing(f"1 / {divisor}"))[0], emit]

    halved = "The same search with a quarter of the search time."
    sizes = script_nodes(model, node(7, "A search."), node(3, halved), node(9, "It fails in half the time."))
    typed = "The controls use the same code: HOP=0 makes a fresh start. The best score is $s = 3$."
    model.script(DRAFT, lambda prompt: draft(prompt, method=typed))
    run = await searched_run(runtime, GOAL, claim_gate_policy={"mode": "strict"}, confirmation={"runs": 3}, **sizes)
    await runtime.call(WRITE_PAPER, WritePaper(), run_id=run.id)
    await runtime.call(CLAIM_GATE, GateRequest(phase="draft"), run_id=run.id)
    await runtime.call(PAPER_REFINE, Refine(), run_id=run.id)
    final = await runtime.call(CLAIM_GATE, GateRequest(phase="draft"), run_id=run.id)
    assert [finding.describe() for finding in final.errors] == []
    assert "HOP=1 ROWS=0 python3 experiment.py" in tex_of(run)

"""The graph, with stages played by an in-process stand-in for the user's skill."""

import asyncio
import json
import textwrap

import pytest

from ari_orchestrator.runs.journal import Journal
from ari_orchestrator.runs.lease import Lease
from ari_orchestrator.workflow.runner import run_workflow
from ari_shared.base.errors import AriError, Blocked, BudgetSpent, Unavailable
from ari_shared.config.process import Settings
from ari_shared.config.run import RunConfig
from ari_shared.contracts.skills import CALL_SKILL, RUN_REACT_STAGE, StageResult
from ari_shared.runtime.service import Service, handles
from ari_shared.runtime.serving import open_runtime
from ari_shared.store.journal import read_state
from ari_shared.store.run_config import read_run_config, save_run_config
from tests.support.system import empty_run, task_in

SKILLS = [{"name": "mine", "command": "unused"}]
PAPER = """
- {stage: write, skill: mine, tool: write, reads: [data.json], output_file: full_paper.tex}
- {stage: review, skill: mine, tool: review, depends_on: write, reads: full_paper.tex, config: review,
   output_file: review.json, optional: true}
- {stage: refine, skill: mine, tool: refine, depends_on: review, reads: [full_paper.tex, review.json],
   output_file: full_paper.tex}
- {stage: edits, skill: mine, tool: edits, depends_on: refine, reads: [full_paper.tex, "paper/*.tex"],
   writes: full_paper.tex}
- {stage: gate, skill: mine, tool: gate, depends_on: edits, reads: full_paper.tex, config: claim_gate_policy,
   output_file: gate.json}
- {stage: finish, skill: mine, tool: finish, depends_on: gate, reads: full_paper.tex, output_file: full_paper.tex}
"""
CUT_SHORT = """
- {stage: write, skill: mine, tool: write, output_file: full_paper.tex}
- {stage: refine, skill: mine, tool: refine, depends_on: write, optional: true,
   outputs: {file: full_paper.tex, log: changes.csv}}
"""


class Bench:
    def __init__(self, runtime):
        self.runtime, self.run = runtime, empty_run(runtime, skills=SKILLS)
        self.tools, self.calls, self.task_ids = {}, [], []

    def text(self, name="full_paper.tex"):
        return self.run.file(name).read_text()

    def put(self, name, text):
        self.run.file(name).parent.mkdir(exist_ok=True)
        self.run.file(name).write_text(text)

    def define(self, pipeline):
        self.put("workflow.yaml", "pipeline:\n" + textwrap.dedent(pipeline))

    def configure(self, **blocks):
        save_run_config(self.run, RunConfig.model_validate(read_run_config(self.run).model_dump() | blocks))

    async def call(self, task, request):
        self.calls.append(request.tool)
        self.task_ids.append(task.id)
        result = self.tools.get(request.tool, lambda **_: {})(**request.arguments)
        return StageResult(result=await result if asyncio.iscoroutine(result) else result or {})

    async def react(self, task, request):
        return StageResult(result=self.tools["agent"]())

    async def go(self):
        self.calls.clear()
        lease = Lease.take(self.run, "test", 30)
        try:
            journal = Journal(lease)
            self.outcome = await run_workflow(task_in(self.runtime, self.run), journal)
        finally:
            lease.release(finished=True)
        self.stages = {name: event.status for name, event in journal.state.stages.items()}
        return self.calls


def raises(error):
    def tool(**_):
        raise error

    return tool


@pytest.fixture
async def bench(tmp_path):
    async with open_runtime(
        Settings(workspace=tmp_path),
        lambda _: Service("agent", [handles(CALL_SKILL)(made.call), handles(RUN_REACT_STAGE)(made.react)]),
    ) as runtime:
        made = Bench(runtime)
        yield made


@pytest.fixture
async def paper(bench):
    def take_edits():
        if bench.run.file("paper/full_paper.tex").exists():
            bench.put("full_paper.tex", bench.text("paper/full_paper.tex"))

    bench.define(PAPER)
    bench.put("data.json", "1")
    bench.tools = {
        "write": lambda: {"latex": f"draft {bench.text('data.json')}"},
        "review": lambda: {"saw": bench.text()},
        "refine": lambda: {"latex": bench.text() + ", refined"},
        "edits": take_edits,
        "gate": lambda: {"saw": bench.text()},
        "finish": lambda: {"latex": bench.text() + ", finished"},
    }
    assert await bench.go() == ["write", "review", "refine", "edits", "gate", "finish"]
    return bench


async def test_an_unchanged_checkpoint_reruns_nothing(paper):
    assert await paper.go() == []
    assert (paper.outcome.status, paper.text()) == ("done", "draft 1, refined, finished")


async def test_changed_data_reruns_everything_once(paper):
    paper.put("data.json", "2")
    assert len(await paper.go()) == 6
    assert paper.text() == "draft 2, refined, finished"
    assert await paper.go() == []


async def test_an_edit_in_the_paper_folder_reruns_the_gate_onwards(paper):
    for edit in ("mine", "mine again"):
        paper.put("paper/full_paper.tex", edit)
        assert await paper.go() == ["edits", "gate", "finish"]
        assert (paper.text(), paper.text("paper/full_paper.tex")) == (f"{edit}, finished", edit)
        assert await paper.go() == []


async def test_an_edit_of_the_manuscript_itself_is_not_written_over(paper):
    paper.put("full_paper.tex", "mine")
    assert "write" not in await paper.go()
    assert paper.text() == "mine, refined, finished"
    assert await paper.go() == []


async def test_a_stage_that_reruns_sees_the_manuscript_as_it_first_did(paper):
    paper.configure(review={"rubric": "sc"})
    assert await paper.go() == ["review"]
    assert json.loads(paper.text("review.json")) == {"saw": "draft 1"}
    assert paper.text() == "draft 1, refined, finished"
    assert await paper.go() == []


async def test_editing_ones_own_rubric_reviews_again(paper, tmp_path):
    paper.configure(review={"rubric": "lab", "rubric_dir": str(tmp_path)})
    for text in ("venue: Our lab", "venue: Our group"):
        (tmp_path / "lab.yaml").write_text(text)
        assert (await paper.go())[0] == "review"
        assert await paper.go() == []


async def test_an_edit_survives_an_earlier_stage_running_again(paper):
    paper.put("paper/full_paper.tex", "mine")
    await paper.go()
    paper.configure(review={"rubric": "sc"})
    assert await paper.go() == ["review"]
    assert paper.text() == "mine, finished"


async def test_a_changed_gate_mode_gates_again_and_a_block_holds_back_what_follows(paper):
    paper.configure(claim_gate_policy={"mode": "strict"})
    paper.tools["gate"] = raises(Blocked("94.2% is unverified"))
    assert await paper.go() == ["gate"]
    assert (paper.outcome.status, paper.stages["finish"]) == ("blocked", "skipped")
    assert "94.2%" in paper.outcome.message


@pytest.mark.parametrize("spoil", [lambda path: path.unlink(), lambda path: path.write_text("{}")])
async def test_a_spoiled_output_is_made_again(paper, spoil):
    spoil(paper.run.file("gate.json"))
    assert await paper.go() == ["gate"]
    assert json.loads(paper.text("gate.json")) == {"saw": "draft 1, refined"}


async def test_a_crash_after_a_rewrite_resumes_the_same_task(paper):
    rewritten = asyncio.Event()

    async def dies_after_writing():
        paper.put("full_paper.tex", "draft 2, refined")
        rewritten.set()
        await asyncio.Future()

    paper.put("data.json", "2")
    paper.tools["refine"] = dies_after_writing
    running = asyncio.create_task(paper.go())
    await rewritten.wait()
    running.cancel()
    await asyncio.wait([running])
    first_id, paper.task_ids = paper.task_ids[-1], []
    paper.tools["refine"] = lambda: {"latex": "draft 2, refined"}
    assert await paper.go() == ["refine", "edits", "gate", "finish"]
    assert paper.task_ids[0] == first_id


async def test_a_stage_that_was_cut_short_brings_back_no_older_draft(paper):
    refine, begun = paper.tools["refine"], asyncio.Event()

    async def never_ends():
        begun.set()
        await asyncio.Future()

    paper.put("data.json", "2")
    paper.tools["refine"] = never_ends
    running = asyncio.create_task(paper.go())
    await begun.wait()
    running.cancel()
    await asyncio.wait([running])
    paper.put("data.json", "3")
    paper.tools["refine"] = refine
    await paper.go()
    assert paper.text() == "draft 3, refined, finished"
    assert await paper.go() == []


async def test_independent_stages_run_at_once(bench):
    barrier = asyncio.Barrier(2)

    async def meet():
        await barrier.wait()
        return {}

    bench.define("- {stage: a, skill: mine, tool: meet}\n- {stage: b, skill: mine, tool: meet}")
    bench.tools["meet"] = meet
    assert await asyncio.wait_for(bench.go(), 20) == ["meet", "meet"]


async def test_a_failure_holds_back_only_its_dependents_and_is_tried_afresh(bench):
    bench.define("""
    - {stage: a, skill: mine, tool: a}
    - {stage: unused, skill: mine, tool: unused, depends_on: a, enabled: false}
    - {stage: b, skill: mine, tool: b, depends_on: unused}
    - {stage: c, skill: mine, tool: c, optional: true}
    - {stage: d, skill: mine, tool: d, depends_on: c}
    """)
    bench.tools = {"a": raises(AriError("no luck")), "c": raises(AriError("none either"))}
    await bench.go()
    assert bench.stages == {"a": "failed", "unused": "skipped", "b": "skipped", "c": "failed", "d": "done"}
    assert bench.outcome.status == "failed" and "a failed: no luck" in bench.outcome.message
    del bench.tools["a"]
    assert sorted(await bench.go()) == ["a", "b", "c"]
    assert len(set(bench.task_ids)) == len(bench.task_ids)


@pytest.mark.parametrize("error", [AriError("no luck"), BudgetSpent("no money")])
async def test_what_a_failed_stage_half_rewrote_is_put_back_for_those_that_go_on(bench, error):
    def refine():
        bench.put("full_paper.tex", "dra")
        bench.put("changes.csv", "a,")
        raise error

    bench.define(CUT_SHORT + "- {stage: gate, skill: mine, tool: gate, depends_on: refine, output_file: gate.json}")
    bench.tools = {"write": lambda: {"latex": "draft"}, "refine": refine, "gate": lambda: {"saw": bench.text()}}
    await bench.go()
    assert json.loads(bench.text("gate.json")) == {"saw": "draft"}
    assert bench.text("changes.csv.part") == "a," and not bench.run.file("changes.csv").exists()
    bench.tools["refine"] = lambda: {"latex": bench.text() + ", refined", "log": "a,b"}
    assert await bench.go() == ["refine", "gate"] and bench.text() == "draft, refined"


async def test_a_stage_that_carries_on_gets_back_what_its_finished_steps_wrote(bench):
    def begin():
        bench.put("full_paper.tex", "half")
        bench.put("changes.csv", "a")

    bench.define(CUT_SHORT.replace("tool: refine", "pre_tool: begin, react: {user_prompt: Go}"))
    bench.tools = {"write": lambda: {"latex": "draft"}, "begin": begin, "agent": raises(BudgetSpent("no money"))}
    await bench.go()
    assert bench.text() == "draft"
    bench.tools["agent"] = lambda: {"latex": bench.text() + " and the rest"}
    assert await bench.go() == []
    assert (bench.text(), bench.text("changes.csv")) == ("half and the rest", "a")


async def test_a_stage_that_fails_again_does_not_take_back_a_persons_edit(bench):
    bench.define(CUT_SHORT)
    bench.tools = {"write": lambda: {"latex": "draft"}, "refine": raises(BudgetSpent("no money"))}
    await bench.go()
    bench.put("full_paper.tex", "mine")
    await bench.go()
    assert bench.text() == "mine"


async def test_a_stage_that_met_an_outage_resumes_the_same_task(bench, monkeypatch):
    monkeypatch.setattr("ari_shared.runtime.serving.RETRY_WAITS", ())
    bench.define("- {stage: a, skill: mine, tool: a}")
    bench.tools["a"] = raises(Unavailable("Docker is down"))
    await bench.go()
    bench.tools.clear()
    await bench.go()
    assert (bench.outcome.status, bench.task_ids[0]) == ("done", bench.task_ids[1])


async def test_a_spent_budget_ends_the_run_and_resumes_the_same_task(bench):
    bench.define("- {stage: a, skill: mine, tool: a}\n- {stage: b, skill: mine, tool: b, depends_on: a}")
    bench.tools["a"] = raises(BudgetSpent("the budget of $1 is spent"))
    assert await bench.go() == ["a"]
    assert (bench.outcome.status, bench.outcome.message) == ("failed", "the budget of $1 is spent")
    bench.tools.clear()
    assert await bench.go() == ["a", "b"]
    assert bench.task_ids[0] == bench.task_ids[1]


@pytest.mark.parametrize("error", [AriError("no luck"), BudgetSpent("no money")])
@pytest.mark.parametrize(("kind", "status"), [("advisory", "done"), ("optional", "failed")])
async def test_a_review_that_fails_or_cannot_be_paid_for_holds_back_no_paper(bench, error, kind, status):
    bench.define(f"""
    - {{stage: review, skill: mine, tool: review, {kind}: true}}
    - {{stage: pdf, skill: mine, tool: pdf, depends_on: review}}
    """)
    bench.tools["review"] = raises(error)
    await bench.go()
    assert (bench.stages, bench.outcome.status) == ({"review": "failed", "pdf": "done"}, status)
    assert read_state(bench.run).notices == [f"the run goes on without review: {error}"] * (kind == "advisory")
    bench.tools.clear()
    assert "review" in await bench.go()
    assert read_state(bench.run).notices == []


async def test_a_stages_notices_hold_until_it_runs_again(bench):
    bench.define("""
    - {stage: a, skill: mine, tool: a, reads: [data.json]}
    - {stage: b, skill: mine, tool: b}
    """)
    bench.tools = dict.fromkeys("ab", lambda: {"notices": ["a font is missing"]})
    await bench.go()
    bench.tools["a"] = lambda: {"notices": ["a figure is left out"]}
    bench.put("data.json", "1")
    assert await bench.go() == ["a"]
    assert read_state(bench.run).notices == ["a font is missing", "a figure is left out"]
    bench.tools.clear()
    bench.put("data.json", "2")
    await bench.go()
    assert read_state(bench.run).notices == ["a font is missing"]


@pytest.mark.parametrize(("scores", "passes"), [([0.9], 1), ([0.5, 0.7], 2), ([0.1, 0.2, 0.3], 3)])
async def test_a_loop_passes_feedback_back_and_ends_before_others_go_on(bench, scores, passes):
    bench.define("""
    - {stage: draw, skill: mine, tool: draw, inputs: {feedback: "{{vlm_feedback}}"}, output_file: figure.json}
    - {stage: look, skill: mine, tool: look, depends_on: draw, loop_back_to: draw, loop_threshold: 0.7}
    - {stage: write, skill: mine, tool: write, depends_on: draw}
    """)
    heard, left = [], iter(scores)
    bench.tools = {
        "draw": lambda feedback: heard.append(feedback),
        "look": lambda: {"score": next(left), "feedback": "{{x}}"},
    }
    assert await bench.go() == ["draw", "look"] * passes + ["write"]
    assert heard == ["", "{{x}}", "{{x}}"][:passes]
    assert await bench.go() == []


async def test_the_ways_of_being_skipped(bench):
    bench.define("""
    - {stage: there, skill: mine, tool: a, skip_if_exists: "{{ckpt}}/good.json"}
    - {stage: spoiled, skill: mine, tool: b, skip_if_exists: bad.json, depends_on: there}
    - {stage: blind, skill: mine, tool: c, depends_on: spoiled}
    - {stage: hidden, skill: mine, tool: d, depends_on: blind}
    - {stage: last, skill: mine, tool: e, depends_on: hidden}
    """)
    bench.put("good.json", '{"a": 1}')
    bench.put("bad.json", '{"error": "no"}')
    bench.configure(disabled_tools=["d"])
    bench.tools["c"] = lambda: {"skipped_reason": "it cannot see"}
    assert await bench.go() == ["b", "c"]
    assert [name for name, status in bench.stages.items() if status == "done"] == ["spoiled"]


async def test_inputs_from_files_and_templates(bench):
    bench.define("""
    - {stage: a, skill: mine, tool: a, output_file: "{{checkpoint_dir}}/a.json"}
    - stage: b
      skill: mine-skill
      tool: b
      depends_on: a
      params: {nodes: "{{launch_config.bfts.max_total_nodes}}", both: 1}
      input: {both: 2, notes_from: notes.txt, made: "{{stages.a.output}}"}
      load_inputs: [made]
      output_file: b.json
    """)
    bench.configure(bfts={"max_total_nodes": 5})
    bench.put("notes.txt", "{{not a template}}")
    bench.tools["b"] = lambda **given: given
    await bench.go()
    assert json.loads(bench.text("b.json")) == {"nodes": "5", "both": 2, "notes": "{{not a template}}", "made": "{}\n"}
    bench.put("notes.txt", "changed")
    assert await bench.go() == ["b"]

"""A user's `workflow.yaml`, from the file to the run."""

import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from ari_evaluator.axes import venue_axes
from ari_evaluator.review.rubrics import load_rubric
from ari_orchestrator.pipeline import loading
from ari_orchestrator.pipeline.skills import check_skills
from ari_orchestrator.pipeline.templates import fill, names_in
from ari_orchestrator.runs.configuration import build_config, read_config_file
from ari_shared.base.errors import BadInput
from ari_shared.config.review import ReviewConfig
from ari_shared.config.run import RunConfig
from ari_shared.contracts.checks import CheckSetup
from ari_shared.contracts.review import CHECK_RUBRIC
from tests.scripted import call
from tests.support.processes import ROOT
from tests.support.runs import drive, launched_run
from tests.support.system import scripted_config

OLD = """
version: '1'
llm: {backend: openai, model: gpt-5.2, api_key: sk-plain}
author_name: The lab
skills:
- {name: paper-skill, path: '{{ari_root}}/ari-skill-paper', phase: paper}
- {name: lab-skill, path: lab, phase: [bfts]}
bfts_pipeline:
- {stage: generate_idea, tool: generate_ideas, enabled: false}
- {stage: frontier_expand, enabled: false}
pipeline:
- stage: transform_data
  skill: transform-skill
  tool: nodes_to_science_data
  inputs: {nodes_json_path: '{{checkpoint_dir}}/nodes_tree.json', llm_model: gpt-4o}
- stage: write_paper
  skill: paper-skill
  tool: write_paper_iterative
  depends_on: [transform_data]
  skip_if_exists: '{{checkpoint_dir}}/full_paper.tex'
- stage: review_paper
  skill: paper-skill
  tool: review_compiled_paper
  enabled: false
- stage: notify
  skill: lab
  tool: notify
  depends_on: write_paper
  inputs: {by: '{{author_name}}'}
"""


def configured(path):
    file = read_config_file(path, {})
    return file, build_config(file, None, {}, {})


def test_a_file_of_ari_0_9_loads_with_notices(tmp_path):
    (path := tmp_path / "workflow.yaml").write_text(OLD)
    file, config = configured(path)
    assert [(skill.name, skill.path) for skill in config.skills] == [("lab-skill", str(tmp_path / "lab"))]
    assert (config.disabled_tools, config.bfts.max_depth) == (["generate_ideas"], 0)
    assert "paper-skill" in file.notices[0]
    text = loading.prepare(path, config)
    saved = yaml.safe_load(text)
    stages = {stage["stage"]: stage for stage in saved["pipeline"]}
    assert stages["notify"]["depends_on"] == ["write_paper"] and "reads" in stages["write_paper"]
    assert stages["review_paper"]["enabled"] is False and "inputs" not in stages["transform_data"]
    assert "enabled" not in stages["generate_figures"] and "listed or not" in saved["notices"][0]
    assert "sk-plain" not in text and saved["author_name"] == "The lab"


def test_the_writers_notes_reach_the_packaged_pipeline(tmp_path):
    (path := tmp_path / "mine.yaml").write_text("author_name: The lab\nllm: {api_key: sk-plain}\n")
    text = loading.prepare(path, configured(path)[1])
    assert yaml.safe_load(text)["author_name"] == "The lab" and "sk-plain" not in text


async def test_the_preflight_finds_a_tool_that_a_skill_lacks(runtime):
    path = ROOT / "examples/skills/workflow.yaml"
    config = configured(path)[1]
    text = loading.prepare(path, config)
    assert [check.status for check in await check_skills(runtime, config, text)] == ["ok"]
    [check] = await check_skills(runtime, config, text.replace("count_words", "count_word"))
    assert check.status == "failed" and "did you mean count_words" in check.detail


@pytest.mark.parametrize(("rubric", "status"), [("sc", "ok"), ("scc", "failed")])
async def test_the_preflight_finds_an_unknown_rubric(runtime, model, rubric, status):
    request = CheckSetup(config=scripted_config(model, review={"rubric": rubric}))
    assert (await runtime.call(CHECK_RUBRIC, request)).checks[0].status == status


def test_the_venue_sets_the_nodes_axes():
    plan = "Measure weak scaling and the p99 latency with k-fold splits."
    rubric = load_rubric(ReviewConfig(rubric="osdi"))
    assert list(venue_axes(rubric, plan, {})) == ["tail_latency_present"]
    assert list(venue_axes(rubric, "", {"design": 0.1})) == ["design"]


@given(st.text(alphabet="{} ._a1-\n\\"), st.text())
def test_a_template_is_refused_or_filled_and_values_stay_as_they_are(text, value):
    try:
        names = list(names_in(text))
    except ValueError:
        assert "{{" in text
        return
    marked = fill(text, lambda _: "\0")
    assert marked.count("\0") == len(names)
    assert fill([{"key": text}], lambda _: value) == [{"key": marked.replace("\0", value)}]


async def test_a_nodes_agent_can_use_the_example_skill(runtime, model):
    skills = [skill.model_dump() for skill in configured(ROOT / "examples/skills/workflow.yaml")[1].skills]
    convert = [call("convert_time", value=2, unit="min", to="s")]
    replies = iter([convert])
    model.script("tool:convert_time", lambda _: next(replies, None))
    run = launched_run(
        runtime, pipeline="pipeline: []", skills=skills, bfts={"max_total_nodes": 1, "max_react_steps": 2}
    )
    await drive(runtime, run)
    assert json.loads(model.asked("tool:convert_time")[1].last) == {"value": 120, "unit": "s"}


def prepared(tmp_path, text):
    (tmp_path / "mine.yaml").write_text(text)
    config = RunConfig.model_validate({"skills": [{"name": "mine", "command": "unused"}]})
    return loading.prepare(tmp_path / "mine.yaml", config)


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("tool: list_rubric", ":4: stage b: there is no operation list_rubric; did you mean list_rubrics?"),
        ("tool: list_rubrics\n  depends_on: b", ":5: stage b: these stages wait for each other: b -> b"),
        ("tool: list_rubrics\n  depends_on: [c]", ":5: stage b: there is no stage c"),
        ("tool: list_rubrics\n  depend_on: a", ":5: stage b: unknown key depend_on; did you mean depends_on?"),
        ("tool: review_figure\n  inputs:\n    captoin: x", ":6: stage b: review_figure takes no captoin"),
        ("tool: review_figure\n  inputs:\n    caption: '{{keyword}}'", ":6: stage b: the template name keyword is"),
        ("tool: review_figure\n  inputs:\n    caption: '{{ckpt'", ":6: stage b: '{{ckpt' is not a template"),
        ("tool: review_figure\n  inputs: {caption: '{{stages.a.output}}'}", "so it must depend on a"),
        ("tool: list_rubrics\n  output_file: ../x.json", "not a plain path inside the checkpoint"),
        ("tool: x\n  skill: mien", ":5: stage b: no skill mien is listed under skills; did you mean mine?"),
        ("tool: list_rubrics\n  config: reviews", ":5: stage b: there is no setting reviews"),
        ("tool: list_rubrics\n- {stage: b, tool: list_rubrics}", ":5: stage b: another stage has this name"),
        ("description: nothing", ":3: stage b: a stage needs a tool"),
    ],
)
def test_a_mistake_is_reported_with_its_line(tmp_path, rest, message):
    with pytest.raises(BadInput, match=r"mine\.yaml") as caught:
        prepared(tmp_path, f"pipeline:\n- {{stage: a, tool: list_rubrics}}\n- stage: b\n  {rest}\n")
    assert message in str(caught.value)


def test_the_saved_file_holds_no_key_and_loads_again(tmp_path):
    saved = prepared(
        tmp_path,
        "llm: {api_key: sk-one}\nlab: {name: Ours, api_key: sk-two}\n"
        "extra_stages:\n- {stage: a, skill: mine, tool: a, inputs: {lab: '{{lab.name}}'}}\n",
    )
    assert "sk-" not in saved and "Ours" in saved
    assert prepared(tmp_path, saved) == saved

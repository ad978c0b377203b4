"""One whole run on separate processes, two of which are killed mid-node, as seen from outside."""

import asyncio
import json
import threading
from types import SimpleNamespace

import pytest
from prometheus_client.parser import text_string_to_metric_families

from ari.host.services import PACKAGES
from ari_shared.store.journal import read_state
from ari_shared.store.study import Study
from tests.e2e.test_whole_path import assert_whole
from tests.faults.chaos import has_ended, overheard, submit
from tests.faults.collector import Collector
from tests.faults.lab import Lab
from tests.scripted import Raw, call
from tests.scripted.research import measuring
from tests.scripted.server import ScriptedModel
from tests.support.processes import eventually, wait_until

pytestmark = pytest.mark.xdist_group("faults")
KEY = "sk-planted0f3a9c5e7b1d2468ace"
SECRETS = ("ARI_LLM_API_KEY", "OPENAI_API_KEY", "S2_API_KEY", "ZENODO_TOKEN", "ARI_API_ADMIN_TOKEN")


async def interrupted_run(lab, messages):
    reached, killed, quoted = threading.Event(), threading.Event(), threading.Event()

    def first_node(prompt):
        if prompt.turn == 1 and not killed.is_set():
            reached.set()
            killed.wait(300)
            return Raw("the caller is gone", status=500)
        if prompt.turn == 1 and not quoted.is_set():
            quoted.set()
            return Raw(f"overloaded for the key {KEY}", status=503)  # as providers do
        if prompt.turn == 1:
            return [call("run_bash", command="env"), *measuring("")[1:]]
        return None

    async def hear(message):
        messages.append(message.data)

    lab.model.script("tool:emit_results", first_node)
    # Not ari.task.>, which holds only verbs: a listener there makes each caller wait for its answer.
    async with overheard(lab, hear, "ari.v1.>", *(f"_INBOX_{service}.>" for service in PACKAGES)):
        run = submit(lab)
        await eventually(reached.is_set, "the first node's second turn")
        victims = [replica for replica in lab.replicas if replica.service in ("orchestrator", "agent")]
        for replica in victims:
            replica.kill()
        killed.set()
        for replica in victims:
            replica.start()
        await eventually(lambda: has_ended(run), "the run to end", seconds=360)
    return run


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    home, messages = tmp_path_factory.mktemp("observed"), []
    with ScriptedModel() as model, Collector() as collector:
        variables = dict.fromkeys(SECRETS, KEY) | {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.url}
        with Lab(home, model, ARI_LOG_LEVEL="DEBUG", ARI_LEASE_SECONDS=8, **variables) as lab:
            replicas = {service: lab.add(service) for service in PACKAGES}
            lab.wait_until_ready()
            run = asyncio.run(interrupted_run(lab, messages))
            assert read_state(run).status == "done", read_state(run).message
            wait_until(lambda: any(span.name == "drive_run" for span in collector.spans), "the run's own span")
            yield SimpleNamespace(lab=lab, run=run, collector=collector, messages=messages, replicas=replicas)


def test_the_run_is_whole(seen):
    assert_whole(seen.run, nodes=3)


def test_each_node_is_one_trace_with_no_orphan_span(seen):
    spans, nodes = seen.collector.spans, [one.id for one in read_state(seen.run).nodes.values() if not one.merge]
    (run_span,) = {span.id for span in spans if span.name == "drive_run"}
    assert len(nodes) == 3
    for node_id in nodes:
        (report,) = seen.lab.workspace.root.glob(f"experiments/*/{node_id}/node_report.json")
        trace_id = json.loads(report.read_text())["trace_id"]
        trace = {span.id: span for span in spans if span.trace == trace_id}
        (root,) = [span for span in trace.values() if not span.parent]
        assert (root.name, root.attributes["ari.node_id"], root.links) == ("expand", node_id, [run_span])
        assert all(span.parent in trace for span in trace.values() if span is not root)
        assert {(span.service, span.name) for span in trace.values()} >= {
            ("ari-agent", "run_node"), ("ari-agent", "agent step"), ("ari-agent", "chat scripted"),
            ("ari-hpc-gateway", "run_job"), ("ari-evaluator", "evaluate_node"), ("ari-evaluator", "chat scripted"),
        }  # fmt: skip
        own_work = [span for span in spans if span.attributes.get("ari.task_id", "").startswith(f"{node_id}/")]
        assert {span.trace for span in own_work} == {trace_id}


def test_every_trial_is_in_its_nodes_trace_and_no_span_is_exported_again_and_again(seen):
    spans, confirmation = seen.collector.spans, Study(seen.run).confirmation
    traces = {span.attributes.get("ari.job_id"): span.trace for span in spans if span.name == "trial"}
    nodes = read_state(seen.run).nodes
    assert confirmation.trials and all(traces[one.job_id] == nodes[one.node_id].trace_id for one in confirmation.trials)
    rubrics = [span.id for span in spans if span.name == "describe_rubric"]
    assert len(rubrics) == len(set(rubrics))


def test_spans_carry_usage_but_no_prompt(seen):
    paid = [span.attributes for span in seen.collector.spans if "ari.cost_usd" in span.attributes]
    assert paid and all(one["gen_ai.usage.input_tokens"] and one["gen_ai.operation.name"] == "chat" for one in paid)
    assert not any(b"prime" in body for body in seen.collector.bodies)


def test_a_planted_key_is_in_no_file_log_span_message_or_prompt(seen):
    stored = {path: path.read_bytes() for path in seen.lab.home.rglob("*") if path.is_file()}
    assert any(path.name == "stdout.log" and b"PATH=" in data for path, data in stored.items())
    assert any(b"overloaded for the key" in data for data in stored.values())
    assert any(b"run_node" in message for message in seen.messages)
    prompts = [json.dumps(prompt.body).encode() for prompt in seen.lab.model.prompts]
    for secret in (KEY, *seen.lab.nats.passwords.values()):
        assert [path for path, data in stored.items() if secret.encode() in data] == []
        assert not any(secret.encode() in data for data in (*seen.messages, *seen.collector.bodies, *prompts))


def test_logs_are_json_that_names_run_node_and_trace(seen):
    logs = {service: list(map(json.loads, one.log.read_text().splitlines())) for service, one in seen.replicas.items()}
    for service, lines in logs.items():
        assert {line["service"] for line in lines if line["logger"].startswith("ari")} == {service}
    named = {(line["run_id"], line["node_id"], line["trace_id"]) for line in logs["orchestrator"]}
    assert {(seen.run.id, node.id, node.trace_id) for node in read_state(seen.run).nodes.values()} <= named


def test_metrics_count_tasks_and_tokens(seen):
    families = text_string_to_metric_families(seen.replicas["evaluator"].get("/metrics").text)
    values = {(one.name, *sorted(one.labels.values())): one.value for family in families for one in family.samples}
    assert values["ari_tasks_total", "", "evaluate_node"] == len(read_state(seen.run).nodes) >= 3
    assert values["ari_tasks_in_hand", "evaluate_node"] == 0
    assert values["ari_model_tokens_total", "input", "scripted"] > 0
    assert values["ari_bus_connected",] == 1


def test_a_service_without_nats_is_alive_but_not_ready(seen):
    assert seen.lab.nats.denials() == []
    seen.lab.nats.kill_all()
    for replica in seen.replicas.values():
        wait_until(lambda replica=replica: not replica.is_ready())
        assert "NATS" in replica.get("/readyz").json()["detail"]
        assert (replica.get("/healthz").status_code, replica.get("/other").status_code) == (200, 404)
    seen.lab.nats.start_all()
    seen.lab.wait_until_ready()

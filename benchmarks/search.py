"""What a search costs, seen from outside `ari run`. The model answers at once; each node writes a file and runs it."""

import json
import random
import signal
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from datetime import datetime
from pathlib import Path

import psutil

from ari.services import PACKAGES
from ari_orchestrator.journal import JournalReader, read_state
from ari_shared.study import Study
from ari_shared.workspace import Workspace
from benchmarks.figures import at_least, at_most
from tests.scripted import call
from tests.scripted.research import attempt_of
from tests.scripted.server import ScriptedModel
from tests.support.nodes import GOAL
from tests.support.processes import ARI, clean_environment, nats_server, running, wait_until

CONFIG = "pipeline: []\nconfirmation: {runs: 0}\nlineage_decision: {mode: 'off'}\nbudget: {tokens: 1000000000}\n"
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


@contextmanager
def _bench(nodes, slots, pause=lambda: 0):
    """Yields the model, the command, and its keyword arguments."""

    def node(prompt):
        attempt = attempt_of(prompt)
        script = f'# {attempt}\nsleep {pause() if attempt else 0}\necho "{{\\"score\\": $((RANDOM + 2000))}}"\n'
        steps = [
            call("write_code", path="run.sh", content=script),
            call("emit_results", command="bash run.sh", summary="Wrote the script."),
        ]
        return steps[prompt.turn : prompt.turn + 1]

    with tempfile.TemporaryDirectory() as folder, ScriptedModel() as model:
        model.script("tool:emit_results", node)
        Path(folder, "goal.md").write_text(GOAL)
        Path(folder, "config.yaml").write_text(CONFIG)
        env = clean_environment(folder, model, ARI_MAX_NODES=nodes, ARI_PARALLEL=slots, ARI_MAX_DEPTH=nodes)
        yield model, [*ARI, "run", "goal.md", "--config", "config.yaml"], {"env": env, "cwd": folder, **QUIET}


def _runs(options):
    return Workspace.at(Path(options["env"]["ARI_WORKSPACE"])).runs()


def _per_node(nodes):
    """CPU seconds, bytes written, model calls and request bytes for each node after the root; then time to resume."""
    with _bench(nodes + 8, 4) as (model, command, options):
        with running(command, **options) as process:
            (run,), own, finished = wait_until(lambda: _runs(options)), psutil.Process(process.pid), 0
            reader, marks = JournalReader(run), []
            for wanted in (1, nodes):
                while finished < wanted:
                    finished += sum(event.type == "node_finished" for event in reader.read())
                    time.sleep(0.02)
                marks.append((finished, sum(own.cpu_times()[:2]), own.io_counters().write_chars, len(model.prompts)))
            process.send_signal(signal.SIGKILL)
        count, cpu, written, calls = (after - before for before, after in zip(*marks, strict=True))
        sent = sum(len(json.dumps(prompt.body)) for prompt in model.prompts[marks[0][3] : marks[1][3]])
        return cpu / count, written / count, calls / count, sent / count, _resume_seconds(model, run, options)


def _resume_seconds(model, run, options):
    """From the preflight's call, which start-up ends with, to the first call of a node."""
    times = []
    model.overrides = {"*": lambda _: times.append(time.monotonic())} | model.overrides
    with running([*ARI, "resume", run.id], **options):
        wait_until(lambda: any(prompt.matches("text:ready") for prompt in model.prompts[-len(times) :]) and times[1:])
    return times[1] - times[0]


def _spans(run):
    study = Study(run)
    receipts = [study.receipt(node.measurement.job_id) for node in study.nodes.values() if node.parent_id]
    return [[datetime.fromisoformat(at).timestamp() for at in (one.started_at, one.ended_at)] for one in receipts]


def _busy_share():
    rng = random.Random(1)
    with _bench(100, 8, lambda: round(rng.uniform(1, 8), 2)) as (_, command, options):
        subprocess.run(command, check=True, **options)
        (run,) = _runs(options)
        root, *others = Study(run).nodes.values()
        start = datetime.fromisoformat(root.completed_at).timestamp()
        spans = [
            [datetime.fromisoformat(at).timestamp() for at in (one.created_at, one.completed_at)] for one in others
        ]
        elapsed = max(end for _, end in spans) - start
        return [sum(end - begin for begin, end in held) / (8 * elapsed) * 100 for held in (spans, _spans(run))]


def _most_at_once():
    with _bench(65, 64, lambda: 20) as (_, command, options):
        subprocess.run(command, check=True, **options)
        spans = _spans(*_runs(options))
    return max(sum(begin <= moment < end for begin, end in spans) for moment, _ in spans)


def _runs_at_once(count=20):
    with _bench(3, 2, lambda: 30) as (_, command, options), ExitStack() as stack:
        options["env"]["ARI_NATS_URL"] = stack.enter_context(nats_server(Path(options["cwd"], "jetstream")))
        for service in PACKAGES:
            stack.enter_context(running([*ARI, "serve", service], **options))
        for client in [stack.enter_context(running(command, **options)) for _ in range(count)]:
            client.wait()
        spans = [
            (Study(run).meta.created_at, state.updated_at)
            for run in _runs(options)
            if (state := read_state(run)).status == "done"
        ]
    return max(sum(begin <= moment < end for begin, end in spans) for moment, _ in spans)


def measure():
    cpu, written, calls, sent, _ = _per_node(100)
    large_cpu, large_written, _, large_sent, resume = _per_node(1000)
    held, in_jobs = _busy_share()
    return [
        at_most("CPU per node", cpu, "s", 0.15),
        at_most("model calls per node", calls, "", 5),
        at_most("request bytes per node", sent / 1000, "KB", 30),
        at_most("CPU per node, 1,000 nodes against 100", large_cpu / cpu, "×", 1.2),
        at_most("bytes written per node, 1,000 against 100", large_written / written, "×", 1.2),
        at_most("prompt size per node, 1,000 against 100", large_sent / sent, "×", 1.2),
        at_most("resuming 1,000 nodes, after start-up", resume, "s", 3),
        at_least("slots holding a node", held, "%", 92),
        at_least("slots running a job", in_jobs, "%", 92),
        at_least("nodes at once in one run", _most_at_once(), "", 64),
        at_least("runs at once over NATS", _runs_at_once(), "", 20),
    ]


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))

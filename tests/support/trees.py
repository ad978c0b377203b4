"""Synthetic nodes and runs. Their values are made up, and no job ran."""

import json
import random
import shutil
from datetime import UTC, datetime, timedelta

from ari_orchestrator.runs import launch
from ari_orchestrator.runs.finding import Finder
from ari_shared.base import files
from ari_shared.config.run import RunConfig
from ari_shared.contracts import events
from ari_shared.contracts.evaluation import MetricContract
from ari_shared.contracts.inputs import RunMeta
from ari_shared.contracts.nodes import Node
from ari_shared.contracts.trials import Recipe, Trial
from ari_shared.science.goal import parse_goal
from ari_shared.store.journal import header

CHANGES = ["Tile the inner loop", "Unroll by four", "Prefetch the next row", "Transpose B first", "Fuse the passes"]
START = datetime(2026, 1, 1, tzinfo=UTC)


def _at(seconds):
    return (START + timedelta(seconds=seconds)).isoformat()


def measured_node(node_id, values, **fields):
    trial = Trial(recipe=Recipe(command="true", snapshot=None), job_id="j", measurements=values)
    return Node(**{"id": node_id, "status": "success", "has_real_data": True, "measurement": trial} | fields)


def write_journal(run, journal):
    shutil.rmtree(run.file("journal"), ignore_errors=True)
    files.write(run.file("journal/000001.jsonl"), header() + "".join(f"{one.model_dump_json()}\n" for one in journal))


def write_nodes(run, nodes):
    """Replaces the run's journal with one in which just these nodes finished."""
    started = [events.NodeStarted(node_id=node.id, parents=node.parents) for node in nodes]
    write_journal(run, [*started, *(events.NodeFinished(node=node) for node in nodes)])


def synthetic_run(workspace, size=500):
    run, chance = workspace.run(f"20260101000000_synthetic_{size}"), random.Random(1)
    config = RunConfig.model_validate({"bfts": {"max_total_nodes": size}, "llm": {"model": "openai/none"}})
    goal = parse_goal("# A synthetic tree\nRaise the rate.")
    launch.create_checkpoint(run, launch.prepare_launch(goal, Finder(workspace.root), config))
    files.write_json(run.file("meta.json"), RunMeta(run_id=run.id, created_at=_at(0)))
    files.write_json(run.file("metric_contract.json"), MetricContract(key="rate", unit="GB/s"))
    journal, costs, valid = [events.StatusChanged(status="running", ts=_at(0))], [], []
    for number in range(size):
        parent = max(chance.choices(valid, k=3), key=lambda node: node.value("rate")) if valid else None
        works, ended = not parent or chance.random() > 0.15, _at(40 * (number + 1))
        rate = parent.value("rate") * chance.gauss(1.03, 0.08) if parent else 10.0
        node = measured_node(
            f"node_{number:08x}",
            {"rate": rate},
            parents=[parent.id] if parent else [],
            status="success" if works else "failed",
            label=chance.choice(["improve", "improve", "ablation"]) if parent else "draft",
            original_direction=f"{chance.choice(CHANGES)} (attempt {number})",
            has_real_data=works,
            error_log=None if works else "it ran out of time",
            completed_at=ended,
        )
        valid += [node] * works
        journal.append(events.NodeStarted(node_id=node.id, parents=node.parents, ts=ended))
        journal.append(events.NodeFinished(node=node, ts=ended))
        costs.append({"timestamp": ended, "phase": "coding", "total_tokens": 9000, "estimated_cost_usd": 0.03})
    journal.append(events.StatusChanged(status="stopped", ts=_at(40 * size)))
    write_journal(run, journal)
    files.write(run.file("cost_trace.jsonl"), "".join(json.dumps(line) + "\n" for line in costs))
    return run

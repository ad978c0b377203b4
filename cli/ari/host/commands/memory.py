"""`ari memory`: what a run's nodes remember."""

import gzip
import os
from pathlib import Path
from typing import Annotated

import typer

from ari.host.arguments import JsonOption
from ari.host.context import find_run, load_settings, with_runtime
from ari.host.letta_server import LettaServer, Way
from ari_shared.agentkit.memory import MemoryStore, OnConflict
from ari_shared.base import files
from ari_shared.base.errors import AriError
from ari_shared.base.operations import Nothing, Operation, ReplyT, RequestT
from ari_shared.base.text import one_line
from ari_shared.config.run import RunConfig
from ari_shared.config.section import load
from ari_shared.contracts.memory import MEMORY_HEALTH, RECALL, SYNC_MEMORY, MemoryHealth, Recall
from ari_shared.store import layout
from ari_shared.store.run_config import read_run_config
from ari_shared.store.workspace import Run, Workspace

group = typer.Typer()
Checkpoint = Annotated[str, typer.Option(envvar="ARI_CHECKPOINT_DIR", help="A checkpoint directory or a run id.")]


def _store(checkpoint: str) -> MemoryStore:
    run, _ = find_run(checkpoint)
    return MemoryStore(run, (read_run_config(run) or load(RunConfig, {}, os.environ)).memory)


def _call(run: Run, operation: Operation[RequestT, ReplyT], request: RequestT, node_id: str | None = None) -> ReplyT:
    settings, workspace = load_settings(run.checkpoint), Workspace.around(run.checkpoint)
    return with_runtime(
        lambda runtime: runtime.call(operation, request, run_id=run.id, node_id=node_id), settings, workspace
    )


def _require_ok(health: MemoryHealth) -> None:
    if not health.ok:
        raise AriError(f"{health.detail}; the checkpoint's own copy is intact")


@group.command()
def search(
    query: str,
    checkpoint: Checkpoint,
    node: Annotated[str, typer.Option(help="Search what this node can read.")],
    limit: Annotated[int, typer.Option(min=1, max=100)] = 10,
    as_json: JsonOption = False,
) -> None:
    """Search a node's memory and its ancestors'."""
    found = _call(find_run(checkpoint)[0], RECALL, Recall(query=query, limit=limit), node)
    lines = [f"{entry.node_id}  {one_line(entry.text, 300)}" for entry in found.entries]
    typer.echo(found.model_dump_json(indent=2) if as_json else "\n".join(lines) or "Nothing matches.")


@group.command()
def health(checkpoint: Checkpoint, as_json: JsonOption = False) -> None:
    """Count a run's entries, and try its backend."""
    found = _call(find_run(checkpoint)[0], MEMORY_HEALTH, Nothing())
    line = f"{found.backend}: {found.entries} entries of {found.nodes} nodes{f'; {found.detail}' if found.ok else ''}"
    typer.echo(found.model_dump_json(indent=2) if as_json else line)
    _require_ok(found)


@group.command()
def backup(checkpoint: Checkpoint) -> None:
    """Write memory_backup.jsonl.gz. A run does this by itself when its search ends."""
    store = _store(checkpoint)
    store.backup()
    typer.echo(f"{len(store.read_backup())} entries are in {store.run.file(layout.MEMORY_BACKUP)}")


@group.command()
def restore(
    checkpoint: Checkpoint,
    on_conflict: Annotated[OnConflict, typer.Option(help="For a node that has memory already.")] = "skip",
) -> None:
    """Bring back the entries of memory_backup.jsonl.gz."""
    store = _store(checkpoint)
    saved = store.read_backup()
    typer.echo(f"Restored {store.restore(saved, on_conflict)} of {len(saved)} entries")
    _require_ok(_call(store.run, SYNC_MEMORY, Nothing()))


@group.command("compact-access")
def compact_access(checkpoint: Checkpoint) -> None:
    """Compress the access logs that were set aside, and count each node's accesses."""
    run, _ = find_run(checkpoint)
    old_logs = sorted(run.checkpoint.glob(layout.MEMORY_ACCESS_EARLIER))
    for path in old_logs:
        files.write(Path(f"{path}.gz"), gzip.compress(path.read_bytes()))
        path.unlink()
    counts: dict[str, dict[str, int]] = {}
    compressed = run.checkpoint.glob(f"{layout.MEMORY_ACCESS_EARLIER}.gz")
    for path in [*compressed, *run.checkpoint.glob(layout.MEMORY_ACCESS)]:
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        for line in files.json_lines(data):
            of_node = counts.setdefault(str(line.get("node_id")), {})
            of_node[str(line.get("op"))] = of_node.get(str(line.get("op")), 0) + 1
    summary = run.file(layout.MEMORY_ACCESS_SUMMARY)
    files.write_json(summary, {"version": 1, "by_node": counts})
    typer.echo(f"Compressed {len(old_logs)} logs; the counts are in {summary}")


def _server() -> LettaServer:
    settings = load_settings()
    return LettaServer(settings.workspace, settings.letta)


@group.command("start-local")
def start_local(path: Annotated[Way, typer.Option(help="How to run it.")] = "auto") -> None:
    """Start a Letta server at LETTA_BASE_URL. The default backend needs none."""
    started = _server().start(path)
    typer.echo(f"Letta {'is' if started else 'was already'} running at {load_settings().letta.base_url}")


@group.command("stop-local")
def stop_local() -> None:
    """Stop the server that start-local started."""
    typer.echo("Stopped" if _server().stop() else "No Letta server of this workspace is running")


@group.command("prune-local")
def prune_local(yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False) -> None:
    """Stop that server and delete its data. Checkpoints keep their own copy."""
    server = _server()
    if yes or typer.confirm(f"Delete {server.folder}?", abort=True):
        server.prune()
        typer.echo(f"Deleted {server.folder}")

"""`ari replay`: measure a finished run again, with no model."""

import asyncio
from typing import Annotated

import typer

from ari.host import configuring
from ari.host.arguments import JsonOption, RunArgument
from ari.host.context import connect, find_run, load_settings
from ari.host.driving import drive
from ari.terminal import display
from ari_orchestrator.replay import create_replay, require_replayable
from ari_orchestrator.runs import launch
from ari_shared.config.run import RunConfig
from ari_shared.config.section import load
from ari_shared.contracts.checks import CHECK_JOBS, CheckSetup
from ari_shared.store.run_config import read_run_config
from ari_shared.store.workspace import Workspace


def replay(
    name: RunArgument,
    target: Annotated[str | None, typer.Option(help="Where to run them. [default: where the run did]")] = None,
    seeds: Annotated[int | None, typer.Option(min=2, help="Only so many of each design's seeds.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Run every node's measuring command again, with no model and no cost, and show old values beside new.

    The replay is a new checkpoint with the original's tree and paper. Exits 1 if a node no longer measures.
    """
    original, _ = find_run(name)
    require_replayable(original)
    settings = load_settings(original.checkpoint)
    saved = read_run_config(original) or RunConfig()
    config = load(RunConfig, saved.model_dump(), {}, configuring.flags({"jobs.target": target}))
    workspace = Workspace.at(settings.workspace)

    async def start() -> int:
        async with connect(settings, workspace, config) as runtime:
            launch.require_passed((await runtime.call(CHECK_JOBS, CheckSetup(config=config, needs_tex=False))).checks)
            new = await asyncio.to_thread(create_replay, workspace, original, config, seeds)
            display.say(f"A replay: the experiments of {name} are measured again, with no model, in {new.id}.")
            return await drive(runtime, new, as_json=as_json)

    raise typer.Exit(asyncio.run(start()))

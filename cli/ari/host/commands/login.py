"""`ari login`: open a cluster's connection in person, for runs to share."""

import asyncio
import os
import sys
from typing import Annotated

import typer

from ari.host import configuring
from ari.host.configuring import ConfigOption
from ari_gateway.targets import find_site
from ari_shared.base.errors import BadInput


def login(
    target: Annotated[str, typer.Argument(help="A target that has a `host`.")],
    config: ConfigOption = None,
    stop: Annotated[bool, typer.Option("--stop", help="Close the connection.")] = False,
    foreground: Annotated[bool, typer.Option("--foreground", help="Stay until the connection drops.")] = False,
) -> None:
    """Answer a cluster's prompts once. The connection then stays open, in the background, for all your runs."""
    from ari_gateway.cluster.login import hold, is_held

    chosen, settings = configuring.as_configured(config)
    address = find_site(chosen, settings.gateway, target).target.address
    if address is None:
        raise BadInput(f"the target {target} has no `host` to log in to")
    held = asyncio.run(is_held(address, stop=stop))
    if held or stop:
        typer.echo(
            f"{'Not logged in to' if not held else 'Logged out of' if stop else 'Already logged in to'} {target}."
        )
        return
    report = None if foreground else _fork()

    def ready() -> None:
        typer.echo(f"Logged in to {target}. `ari login {target} --stop` ends it.")
        if report is not None:
            _detach(report)

    asyncio.run(hold(address, ready))


def _fork() -> int:
    """Returns in the child, which keeps the terminal for the prompts. The parent waits to hear how they went."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        os.close(reading)
        return writing
    os.close(writing)
    raise typer.Exit(0 if os.read(reading, 1) else os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))


def _detach(report: int) -> None:
    sys.stdout.flush()
    os.setsid()
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(nowhere, stream)
    os.write(report, b"!")
    os.close(report)

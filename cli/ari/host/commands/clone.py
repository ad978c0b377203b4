"""`ari clone`: fetch a bundle and verify it."""

import os
import signal
import sys
import time
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from ari.host.arguments import JsonOption
from ari.host.context import load_settings
from ari.terminal import display
from ari_shared.bundle.clone import clone as clone_bundle


class _ProgressLine:
    """One line that is rewritten on a terminal, and a line now and then in a log."""

    def __init__(self) -> None:
        self._live = sys.stderr.isatty()
        self._started = self._shown = time.monotonic()

    def __call__(self, done: int, total: int | None) -> None:
        if (moment := time.monotonic()) - self._shown < (0.1 if self._live else 5):
            return
        self._shown = moment
        of = f" of {total / 1e6:,.1f} MB ({done / total:.0%})" if total else " MB"
        line = f"fetched {done / 1e6:,.1f}{of} at {done / 1e6 / (moment - self._started):,.1f} MB/s"
        sys.stderr.write(f"\r{line}\x1b[K" if self._live else f"{line}\n")

    def clear(self) -> None:
        if self._live:
            sys.stderr.write("\r\x1b[K")


def clone(
    ref: Annotated[str, typer.Argument(help="ari://ID, file://PATH, https://URL, gh:OWNER/REPO or doi:DOI.")],
    dest: Annotated[Path | None, typer.Argument(help="A new or empty folder. Default: named after REF.")] = None,
    expect_sha256: Annotated[str | None, typer.Option(help="The digest that the paper prints.")] = None,
    no_extract: Annotated[bool, typer.Option("--no-extract", help="Verify, but keep the archive packed.")] = False,
    registry: Annotated[str | None, typer.Option(help="A configured registry's name, or an address.")] = None,
    token: Annotated[str | None, typer.Option(help="A token, or the variable that holds it.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Fetch a bundle. DEST appears whole and verified, or not at all; nothing in it is run."""
    settings = load_settings()
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that the staging folder is removed
    progress = _ProgressLine()
    try:
        cloned = clone_bundle(
            ref,
            dest,
            settings,
            expect_sha256=expect_sha256,
            extract=not no_extract,
            registry=registry,
            token=token and os.environ.get(token, token).strip(),
            progress=progress,
        )
    finally:
        progress.clear()
    if as_json:
        display.print_json(asdict(cloned))
        return
    typer.echo(f"cloned to {cloned.dest}")
    typer.echo(f"bundle_sha256: {cloned.bundle_sha256}\nfiles: {cloned.files}\nextracted: {cloned.extracted}")
    if expect_sha256 is None:
        typer.echo("The files match their own manifest. To tie them to a paper, pass --expect-sha256.", err=True)

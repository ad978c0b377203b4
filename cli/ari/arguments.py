"""Arguments that many commands share."""

import math
from typing import Annotated

import typer

from ari.context import known_runs
from ari_shared.errors import AriError


def _run_ids(incomplete: str) -> list[str]:
    try:
        return [run.id for run, _ in known_runs() if run.id.startswith(incomplete)]
    except AriError:
        return []  # a shell that is completing a word has no place for a message


def finite(amount: float | None) -> float | None:
    if amount is not None and not math.isfinite(amount):
        raise typer.BadParameter(f"{amount} is not an amount")
    return amount


RunArgument = Annotated[
    str, typer.Argument(metavar="RUN", help="A checkpoint directory, a run id, or its start.", autocompletion=_run_ids)
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]

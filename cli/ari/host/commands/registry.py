"""`ari registry`: run a registry, and look after its tokens and its store."""

import json
import os
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated

import typer

from ari.host.arguments import JsonOption
from ari.host.context import load_settings
from ari.terminal import display
from ari_registry.tokens import Scope, Tokens
from ari_shared.base.errors import BadInput, NotFound
from ari_shared.config.publishing import RegistrySettings
from ari_shared.config.section import load

group = typer.Typer()
token_group = typer.Typer(help="Issue, revoke and list tokens.", no_args_is_help=True)
group.add_typer(token_group, name="token")

DataDir = Annotated[Path | None, typer.Option(help="The store. Default: ARI_REGISTRY_DATA, else ~/.ari/registry-data.")]
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def _data(given: Path | None) -> Path:
    return (given or load_settings().registry.data or Path.home() / ".ari" / "registry-data").absolute()


def run_registry(data_dir: Path | None = None, *, grace: float = 20, **flags: str | int | None) -> None:
    from ari_registry.app import serve as serve_registry
    from ari_shared.base.logs import configure_logging

    configure_logging(load_settings().log_level, to_stderr=True)
    given = {name: value for name, value in flags.items() if value is not None}
    serve_registry(_data(data_dir), load(RegistrySettings, {}, os.environ, given), grace)


@group.command()
def serve(
    host: Annotated[str | None, typer.Option(help="Default: 127.0.0.1.")] = None,
    port: Annotated[int | None, typer.Option(help="Default: 8290.")] = None,
    data_dir: DataDir = None,
) -> None:
    """Serve the registry until SIGTERM. Several replicas can share one store."""
    run_registry(data_dir, host=host, port=port)


@group.command()
def verify(data_dir: DataDir = None, as_json: JsonOption = False) -> None:
    """Hash every stored artifact again. Exits with 2 if any is damaged."""
    from ari_registry.checks import limits_of, problem_with
    from ari_registry.store import Store

    data = _data(data_dir)
    if not any((data / name).exists() for name in ("artifacts", "tokens.db")):
        raise NotFound(f"{data} is not a registry's store")
    store, limits = Store(data), limits_of(load_settings().registry)
    ids = store.ids()
    damaged = {one: problem for one in ids if (problem := problem_with(store, one, limits))}
    if as_json:
        display.print_json({"checked": len(ids), "damaged": damaged})
    else:
        lines = [f"{one}: {problem}" for one, problem in damaged.items()]
        typer.echo("\n".join([*lines, f"{len(ids):,} checked, {len(damaged):,} damaged"]))
    raise typer.Exit(2 if damaged else 0)


def _expiry(text: str) -> datetime:
    try:
        if match := re.fullmatch(r"([0-9]+)([smhd])", text):
            moment = datetime.now(UTC) + timedelta(seconds=int(match[1]) * _UNITS[match[2]])
        else:
            moment = datetime.fromisoformat(text)
            moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise BadInput(f"--expires takes a span such as 90d or 12h, or a date such as 2030-01-31, not {text}") from None
    if moment <= datetime.now(UTC):
        raise BadInput(f"--expires {text} is not in the future")
    return moment


@token_group.command()
def issue(
    user: Annotated[str, typer.Argument(help="Artifacts belong to this name, whichever of its tokens sent them.")],
    expires: Annotated[str | None, typer.Option(help="A span (90d, 12h) or a UTC date. Default: never.")] = None,
    scope: Annotated[Scope, typer.Option(help="A read token cannot upload, promote or delete.")] = "write",
    data_dir: DataDir = None,
    as_json: JsonOption = False,
) -> None:
    """Make a token. Its secret is printed this once."""
    token, secret = Tokens(_data(data_dir)).issue(user, expires=_expiry(expires) if expires else None, scope=scope)
    if as_json:
        display.print_json(token.model_dump() | {"token": secret})
        return
    typer.echo(f"id:      {token.id}\nuser:    {user}\nscope:   {scope}\nexpires: {token.expires_at or 'never'}")
    typer.echo(f"token:   {secret}")
    typer.echo("Keep the token now: the registry stores only its hash.", err=True)


@token_group.command()
def revoke(token_id: str, data_dir: DataDir = None) -> None:
    """Revoke a token, at once on every replica."""
    if Tokens(_data(data_dir)).revoke(token_id):
        typer.echo(f"revoked {token_id}")
    else:  # exit 0, which scripts for ARI 0.9 rely on
        typer.echo("No token has that id; `ari registry token list` shows them.", err=True)


@token_group.command("list")
def list_tokens(data_dir: DataDir = None, as_json: JsonOption = False) -> None:
    """Show every token, without its secret."""
    rows = [token.model_dump() | {"state": token.state} for token in Tokens(_data(data_dir)).all()]
    if as_json or not rows:
        typer.echo(json.dumps(rows, indent=2) if as_json else "No token has been issued.")
        return
    cells = [[value or "-" for value in row.values()] for row in rows]
    display.console().print(display.table(list(rows[0]), cells))

"""`ari token`, `ari usage` and `ari gc`: on this machine's workspace, or with `--server` through the API."""

import re
from typing import Annotated

import typer
from pydantic import ValidationError
from rich.table import Table

from ari.commands.desk import desk_of
from ari.host.arguments import JsonOption
from ari.terminal import display
from ari_shared.base.errors import AriError, BadInput
from ari_shared.base.text import counted
from ari_shared.contracts.api import Spending, Sweep, Swept, TokenRequest

tokens = typer.Typer()


@tokens.command()
def issue(
    context: typer.Context,
    user: Annotated[str, typer.Argument(help="The name that their runs and spending go under.")],
    admin: Annotated[bool, typer.Option("--admin", help="May see every run, and manage tokens.")] = False,
    days: Annotated[float | None, typer.Option(help="How long it lasts.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Print a new token. From the first one on, the API answers nobody without one."""
    try:
        request = TokenRequest(user=user, admin=admin, days=days)
    except ValidationError as error:
        if error.errors()[0]["loc"] == ("days",):
            raise BadInput("--days is more than 0, and at most 36500") from error
        raise BadInput("a user's name is up to 64 letters, digits, '_', '.', '@' and '-'") from error
    token = desk_of(context).issue_token(request)
    typer.echo(token.model_dump_json(indent=2) if as_json else token.secret)
    typer.echo(f"Token {token.id} for {user}, who sets it as ARI_TOKEN. It is not shown again.", err=True)


@tokens.command("list")
def list_tokens(context: typer.Context, as_json: JsonOption = False) -> None:
    """List the tokens, without their secrets."""
    found = desk_of(context).tokens()
    if as_json:
        display.print_json(found)
        return
    table = Table("Id", "User", "Role", "State", "Issued", "Expires", box=None, pad_edge=False)
    for one in found:
        role = "admin" if one.admin else "user"
        table.add_row(one.id, one.user, role, one.state, one.created_at[:10], (one.expires_at or "never")[:10])
    display.console().print(table if found else "No token has been issued.")


@tokens.command()
def revoke(context: typer.Context, token_id: Annotated[str, typer.Argument(metavar="ID")]) -> None:
    """Revoke a token, at once. Its user's runs go on."""
    token = desk_of(context).revoke_token(token_id)
    typer.echo(f"Revoked {token.user}'s token {token.id}.")


def usage(
    context: typer.Context,
    month: Annotated[str | None, typer.Option(metavar="YYYY-MM", help="Unset: this month.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Show each user's spending on models in a month, against their caps."""
    if month and not re.fullmatch(r"[0-9]{4}-(0[1-9]|1[0-2])", month):
        raise BadInput(f"{month!r} is not a month: write it as 2026-03")
    report = desk_of(context).usage(month)
    if as_json:
        display.print_json(report)
        return
    headings = report.month, "Spent", "Reserved", "Cap", "Calls", "Tokens", "Unpriced", "Active"
    table = Table(*headings, box=None, pad_edge=False)
    for column in table.columns[1:]:
        column.justify = "right"
    for name, one in [*report.users.items(), *([("(the lab)", report.lab)] if report.lab else [])]:
        table.add_row(name, *_figures(one))
    display.console().print(table)


def _figures(one: Spending) -> list[str]:
    money = ["none" if usd is None else f"${usd:.2f}" for usd in (one.usd, one.reserved_usd, one.cap_usd)]
    tokens = f"{one.tokens:,}" + ("" if one.cap_tokens is None else f" of {one.cap_tokens:,}")
    return [*money, f"{one.calls:,}", tokens, f"{one.unpriced_tokens:,}", str(one.active_runs)]


def gc(
    context: typer.Context,
    older_than: Annotated[float, typer.Option(min=0, max=36500, metavar="DAYS", help="Days without activity.")] = 90,
    user: Annotated[str | None, typer.Option(help="Only this user's runs.")] = None,
    keep_papers: Annotated[bool, typer.Option("--keep-papers", help="Leave the runs that have a PDF.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Delete them. Without it, they are only listed.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Delete old runs. Active ones stay, as does any whose checkpoint holds a file named KEEP."""
    rule = Sweep(days=older_than, user=user, keep_papers=keep_papers, dry_run=not yes)
    swept = desk_of(context).sweep(rule)
    typer.echo(swept.model_dump_json(indent=2) if as_json else _swept_text(swept))
    if swept.left:
        raise AriError("; ".join(f"{run_id} was not deleted: {why}" for run_id, why in swept.left.items()))


def _swept_text(swept: Swept) -> str:
    if not swept.runs:
        return "No run was deleted." if swept.left else "No run is due."
    lines = [f"{run.size / 2**20:>10,.1f} MiB  {run.owner}  {run.run_id}" for run in swept.runs]
    total = f"{counted(len(swept.runs), 'run')} ({sum(run.size for run in swept.runs) / 2**20:,.1f} MiB)"
    return "\n".join([*lines, f"--yes deletes {total}." if swept.dry_run else f"Deleted {total}."])

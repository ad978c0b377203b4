"""`ari call`: any operation, from the shell."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from ari.commands import desk
from ari.terminal.display import print_json
from ari_shared.base.errors import BadInput
from ari_shared.base.files import validating
from ari_shared.base.operations import catalogue, find_operation
from ari_shared.base.text import read_text


def call(
    context: typer.Context,
    operation: Annotated[str | None, typer.Argument(help="Its name. Without one, all are listed.")] = None,
    request: Annotated[str, typer.Argument(help="JSON, @FILE, or - for standard input.")] = "{}",
    run: Annotated[str | None, typer.Option(help="The run that it works on.")] = None,
    schema: Annotated[bool, typer.Option("--schema", help="Print its request and reply schemas.")] = False,
) -> None:
    """Call any operation and print its reply as JSON."""
    if operation is None:
        for one in sorted((one for one in catalogue().values() if one.public), key=lambda one: one.subject):
            typer.echo(f"{one.service + '.' + one.name:<50}{one.summary}")
        return
    found = find_operation(operation)
    if schema:
        print_json({"request": found.request.model_json_schema(), "reply": found.reply.model_json_schema()})
        return
    text = sys.stdin.read() if request == "-" else read_text(Path(request[1:])) if request[:1] == "@" else request
    with validating(f"bad request to {found.name}"):
        parsed = found.request.model_validate_json(text)
    if context.obj and not found.public:
        raise BadInput(f"{found.name} is a step between services, which a server does not offer")
    reply = desk.open_run(context, run).call(found, parsed) if run else desk.call(desk.desk_of(context), found, parsed)
    typer.echo(reply.model_dump_json(indent=2, by_alias=True))

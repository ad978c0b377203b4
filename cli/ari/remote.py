"""`ari --server URL COMMAND`: the commands for runs, against a lab's HTTP API."""

import os
import sys
from pathlib import Path, PurePosixPath
from typing import Annotated

import typer
from pydantic import ValidationError
from pydantic_core import to_json
from rich.table import Table

from ari import configuring, display, remote_inputs
from ari.client import Client
from ari.commands import lab
from ari.commands.call import list_operations, read_request
from ari.configuring import BudgetOption, ConfigOption, JsonOption, ProfileOption, TargetOption, TokensOption
from ari.driving import EXIT_CODES, INTERRUPTED
from ari_shared.contracts.api import Resumption, RunInfo, RunOptions
from ari_shared.contracts.events import NodeFinished, Steering
from ari_shared.errors import BadInput, NotFound
from ari_shared.files import describe
from ari_shared.goal import MAX_GOAL_BYTES
from ari_shared.operations import find_operation
from ari_shared.text import one_line, read_text
from ari_shared.workspace import Run

app = typer.Typer(pretty_exceptions_enable=False, rich_markup_mode=None, no_args_is_help=True, add_completion=False)
app.add_typer(lab.app)
RunArgument = Annotated[str, typer.Argument(metavar="RUN", help="A run id, or its start.")]
DetachOption = Annotated[bool, typer.Option("--detach", "-d", help="Print the run's id, and do not watch it.")]


def _find(context: typer.Context, name: str) -> tuple[Client, RunInfo]:
    client = lab.client_of(context)
    try:
        return client, client.status(name)
    except NotFound:
        matches = [run for run in client.runs() if run.run_id.startswith(name)]
        if not matches:
            raise
    if len(matches) > 1:
        raise BadInput(f"{name} could be any of: {', '.join(run.run_id for run in matches)}")
    return client, matches[0]


def _show(client: Client, info: RunInfo, as_json: bool) -> None:
    if as_json:
        typer.echo(info.model_dump_json(indent=2))
        return
    here = f"ari --server {client.url}"
    out = display.console()
    for line in display.summary_text(info, Run(info.run_id, Path(info.run_id), Path())).split():
        if not line.plain.startswith(("Paper", "Folder", "Resume")):
            out.print(line)
    if info.has_pdf:
        out.print(f"{'Paper':<10}{here} get {info.run_id} full_paper.pdf")
    if not info.active and info.status in ("interrupted", "stopped", "failed"):
        out.print(f"{'Resume':<10}{here} resume {info.run_id}")


def _print_events(client: Client, run_id: str, *, after: int = 0, follow: bool = True, stderr: bool = True) -> None:
    out, metric = display.console(stderr=stderr), ""
    for _, event in client.events(run_id, after=after, follow=follow):
        if isinstance(event, NodeFinished) and not metric:
            metric = client.status(run_id).metric
        if line := display.event_line(event, metric):
            out.print(line)


def _watch(client: Client, info: RunInfo, *, after: int = 0, detach: bool, as_json: bool) -> None:
    if detach:
        typer.echo(info.model_dump_json(indent=2) if as_json else info.run_id)
        return
    configuring.say(f"Run {info.run_id}: up to {info.nodes_planned} nodes and ${info.budget_usd or 0:.2f}.")
    try:
        _print_events(client, info.run_id, after=after)
    except KeyboardInterrupt:
        configuring.say(f"\nThe run goes on. To end it: ari --server {client.url} stop {info.run_id}")
        raise typer.Exit(INTERRUPTED) from None
    ended = client.status(info.run_id)
    _show(client, ended, as_json)
    raise typer.Exit(EXIT_CODES.get(ended.status, 1))


@app.command()
def run(
    context: typer.Context,
    goal: Annotated[Path, typer.Argument(metavar="EXPERIMENT.md", help="The goal. Its files are sent with it.")],
    config: ConfigOption = None,
    profile: ProfileOption = None,
    target: TargetOption = None,
    budget: BudgetOption = None,
    budget_tokens: TokensOption = None,
    nodes: Annotated[int | None, typer.Option(min=1, help="Nodes in the search tree.")] = None,
    model: Annotated[str | None, typer.Option(help="One of the models that the lab allows you.")] = None,
    settings: Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Any setting.")] = None,
    approve_idea: Annotated[bool, typer.Option("--approve-idea", help="Wait for `approve` before searching.")] = False,
    key: Annotated[str | None, typer.Option(help="With the same key, the same command starts no second run.")] = None,
    detach: DetachOption = False,
    as_json: JsonOption = False,
) -> None:
    """Research a goal, from Markdown to a paper."""
    text, client = read_text(goal, MAX_GOAL_BYTES), lab.client_of(context)
    given = {
        "jobs.target": target,
        "budget.usd": budget,
        "budget.tokens": budget_tokens,
        "bfts.max_total_nodes": nodes,
        "llm.model": model,
        "approve_idea": approve_idea or None,
    }
    options = RunOptions(profile=profile, config=remote_inputs.config_of(config, settings or [], given))
    started = client.submit(text, remote_inputs.files_of(text, goal.absolute().parent), options, key=key)
    _watch(client, started, detach=detach, as_json=as_json)


def _carry_on(client: Client, info: RunInfo, how: Resumption, detach: bool, as_json: bool) -> None:
    seen = max((number for number, _ in client.events(info.run_id, follow=False)), default=0)
    _watch(client, client.resume(info.run_id, how), after=seen, detach=detach, as_json=as_json)


@app.command()
def resume(
    context: typer.Context,
    name: RunArgument,
    budget: BudgetOption = None,
    budget_tokens: TokensOption = None,
    detach: DetachOption = False,
    as_json: JsonOption = False,
) -> None:
    """Carry on with a run that is paused or has ended."""
    _carry_on(*_find(context, name), Resumption(budget_usd=budget, budget_tokens=budget_tokens), detach, as_json)


@app.command()
def paper(
    context: typer.Context,
    name: RunArgument,
    budget: BudgetOption = None,
    detach: DetachOption = False,
    as_json: JsonOption = False,
) -> None:
    """Write the paper again, redoing only what changed."""
    _carry_on(*_find(context, name), Resumption(paper_only=True, budget_usd=budget), detach, as_json)


@app.command()
def status(context: typer.Context, name: RunArgument, as_json: JsonOption = False) -> None:
    """Show where a run stands and what it found."""
    client, info = _find(context, name)
    if not as_json:
        out = display.console()
        for stage in info.stages:
            out.print(display.marked(stage.status, stage.stage, stage.message))
        for notice in info.notices:
            out.print(display.marked("warning", "note", notice))
        out.print()
    _show(client, info, as_json)


@app.command()
def projects(context: typer.Context, as_json: JsonOption = False) -> None:
    """List your runs, newest first."""
    runs = lab.client_of(context).runs()
    if as_json:
        typer.echo(to_json(runs, indent=2))
        return
    table = Table("Run", "Owner", "Status", "Nodes", "Best", "Cost", box=None, pad_edge=False)
    table.columns[0].overflow = "fold"
    for one in runs:
        best = f"{one.best.value:.4g} {one_line(display.printable(one.unit), 20)}" if one.best else ""
        nodes = f"{one.nodes_finished}/{one.nodes_planned}"
        table.add_row(one.run_id, one.owner, one.status, nodes, best, f"${one.cost.total_cost_usd:.2f}")
    display.console().print(table if runs else "You have no runs on this server.")


@app.command()
def logs(
    context: typer.Context,
    name: RunArgument,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Stay until the run ends.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print each event as a line of JSON.")] = False,
) -> None:
    """Print what has happened in a run."""
    client, info = _find(context, name)
    if not as_json:
        _print_events(client, info.run_id, follow=follow, stderr=False)
        return
    for _, event in client.events(info.run_id, follow=follow):
        typer.echo(event.model_dump_json(by_alias=True))


@app.command()
def get(
    context: typer.Context,
    name: RunArgument,
    path: Annotated[str | None, typer.Argument(help="Such as full_paper.pdf. Without one, all are listed.")] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Where to put it; - prints it.")] = None,
) -> None:
    """Fetch one of a run's files."""
    client, info = _find(context, name)
    if path is None:
        for file in client.files(info.run_id):
            typer.echo(f"{file.size:>12,}  {display.printable(file.path)}")
        return
    if output == Path("-"):
        sys.stdout.buffer.writelines(client.chunks(info.run_id, path))
        return
    target = output or Path(PurePosixPath(path).name)
    if output is None and target.exists():
        raise BadInput(f"{target} exists already; name the place with --output")
    draft = target.with_name(f".{target.name}.{os.getpid()}.part")
    try:
        with draft.open("wb") as written:
            written.writelines(client.chunks(info.run_id, path))
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
    typer.echo(target)


def _order(context: typer.Context, name: str, done: str, **order: object) -> None:
    try:
        parsed = Steering.model_validate(order)
    except ValidationError as error:
        raise BadInput(describe(error)) from error
    client, info = _find(context, name)
    later = f"Noted. It takes effect with: ari --server {client.url} resume {info.run_id}"
    typer.echo(done if client.steer(info.run_id, parsed) else later)


@app.command()
def pause(context: typer.Context, name: RunArgument) -> None:
    """Start no new node. `resume` carries on."""
    _order(context, name, "Pausing: running nodes finish, and no new one starts.", action="pause")


@app.command()
def stop(context: typer.Context, name: RunArgument) -> None:
    """Stop a run and cancel its jobs."""
    _order(context, name, "Stopping.", action="stop")


@app.command()
def steer(
    context: typer.Context,
    name: RunArgument,
    advice: Annotated[str | None, typer.Argument(help="Shown to the planner and to new nodes.")] = None,
    prune: Annotated[list[str] | None, typer.Option(metavar="NODE", help="Expand nothing under this node.")] = None,
    favour: Annotated[list[str] | None, typer.Option(metavar="NODE", help="Expand this node first.")] = None,
) -> None:
    """Advise a run, or prune or favour its nodes."""
    if advice is None and not prune and not favour:
        raise BadInput("give advice, --prune NODE or --favour NODE")
    if advice is not None:
        _order(context, name, "New nodes will see the advice.", action="advise", text=advice)
    for node_id in prune or ():
        _order(context, name, f"Pruned {node_id}.", action="prune", node_id=node_id)
    for node_id in favour or ():
        _order(context, name, f"Favouring {node_id}.", action="favour", node_id=node_id)


@app.command()
def approve(
    context: typer.Context,
    name: RunArgument,
    idea: Annotated[int | None, typer.Option(min=0, help="Another idea of idea.json, counted from 0.")] = None,
) -> None:
    """Let a run that was started with --approve-idea begin its search."""
    _order(context, name, "Approved.", action="approve", idea_index=idea)


@app.command()
def extend(
    context: typer.Context,
    name: RunArgument,
    nodes: Annotated[int, typer.Option(min=0, help="How many more nodes.")] = 0,
    budget: BudgetOption = None,
    budget_tokens: TokensOption = None,
    detach: DetachOption = False,
) -> None:
    """Give a search more nodes or budget. A finished run carries on at once."""
    client, info = _find(context, name)
    if client.steer(
        info.run_id, Steering(action="extend", nodes=nodes, budget_usd=budget, budget_tokens=budget_tokens)
    ):
        typer.echo("Extended.")
    else:
        _carry_on(client, info, Resumption(), detach, as_json=False)


@app.command()
def call(
    context: typer.Context,
    operation: Annotated[str | None, typer.Argument(help="Its name. Without one, all are listed.")] = None,
    request: Annotated[str, typer.Argument(help="JSON, @FILE, or - for standard input.")] = "{}",
    run: Annotated[str | None, typer.Option(help="The run that it works on.")] = None,
) -> None:
    """Call a public operation and print its reply as JSON."""
    if operation is None:
        list_operations()
        return
    found = find_operation(operation)
    if not found.public:
        raise BadInput(f"{found.name} is a step between services, which a server does not offer")
    parsed = read_request(found, request)
    reply = lab.client_of(context).call(found, parsed, _find(context, run)[1].run_id if run else None)
    typer.echo(reply.model_dump_json(indent=2, by_alias=True))

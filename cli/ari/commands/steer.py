"""Orders to a run: `ari pause`, `stop`, `steer`, `approve` and `extend`."""

from typing import Annotated

import typer

from ari.commands.desk import open_run
from ari.host.arguments import BudgetOption, DetachOption, Manner, RunArgument, TokensOption
from ari_shared.base.errors import BadInput
from ari_shared.contracts.events import Steering


def _order(context: typer.Context, name: str, order: Steering, done: str) -> None:
    run = open_run(context, name)
    taken = run.desk.order(run.id, order)
    if taken.note:
        typer.echo(f"Noted. {taken.note}")
    else:
        typer.echo(done if taken.live else f"Noted. It takes effect with: {run.command('resume')}")


def pause(context: typer.Context, name: RunArgument) -> None:
    """Start no new node. Those that are running finish. `ari resume` carries on."""
    _order(context, name, Steering(action="pause"), "Pausing: running nodes finish, and no new one starts.")


def stop(context: typer.Context, name: RunArgument) -> None:
    """Stop a run and cancel its jobs. `ari resume` carries on; `ari paper` writes up what there is."""
    _order(context, name, Steering(action="stop"), "Stopping.")


def steer(
    context: typer.Context,
    name: RunArgument,
    advice: Annotated[str | None, typer.Argument(help="Shown to the planner and to new nodes.")] = None,
    prune: Annotated[list[str] | None, typer.Option(metavar="NODE", help="Drop it and all that grew from it.")] = None,
    unprune: Annotated[list[str] | None, typer.Option(metavar="NODE", help="Put a pruned branch back.")] = None,
    favour: Annotated[list[str] | None, typer.Option(metavar="NODE", help="Expand this node first.")] = None,
    merge: Annotated[
        tuple[str, str] | None, typer.Option(metavar="A B", help="Combine these two nodes, and measure the result.")
    ] = None,
) -> None:
    """Advise a run, or prune, favour or merge its nodes."""
    if advice is None and not prune and not unprune and not favour and not merge:
        raise BadInput("give advice, --prune NODE, --unprune NODE, --favour NODE or --merge A B")
    if advice is not None:
        if len(advice) > 4000:
            raise BadInput("advice is limited to 4,000 characters")
        _order(context, name, Steering(action="advise", text=advice), "New nodes will see the advice.")
    for node_id in prune or ():
        done = f"Pruned {node_id} and all that grew from it. To undo that, give --unprune {node_id}"
        _order(context, name, Steering(action="prune", node_id=node_id), done)
    for node_id in unprune or ():
        _order(context, name, Steering(action="unprune", node_id=node_id), f"{node_id} is back in the search.")
    for node_id in favour or ():
        _order(context, name, Steering(action="favour", node_id=node_id), f"Favouring {node_id}.")
    if merge:
        order = Steering(action="merge", node_id=merge[0], other_node_id=merge[1])
        _order(context, name, order, f"{merge[1]} will be merged into {merge[0]}, and kept if that helps.")


def approve(
    context: typer.Context,
    name: RunArgument,
    idea: Annotated[int | None, typer.Option(min=0, help="Another idea of idea.json, counted from 0.")] = None,
) -> None:
    """Let a run that was started with --approve-idea begin its search."""
    _order(context, name, Steering(action="approve", idea_index=idea), "Approved.")


def extend(
    context: typer.Context,
    name: RunArgument,
    nodes: Annotated[int, typer.Option(min=0, help="How many more nodes.")] = 0,
    budget: BudgetOption = None,
    budget_tokens: TokensOption = None,
    detached: DetachOption = False,
) -> None:
    """Give a search more nodes or budget. A finished run carries on at once."""
    order = Steering(action="extend", nodes=nodes, budget_usd=budget, budget_tokens=budget_tokens)
    run = open_run(context, name)
    if (taken := run.desk.order(run.id, order)).live:
        typer.echo(f"Extended. {taken.note}".strip())
        return
    from ari.commands.run import carry_on

    carry_on(context, name, None, {}, Manner(detached))

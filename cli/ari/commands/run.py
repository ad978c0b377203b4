"""`ari doctor`, `ari check`, `ari run`, `ari resume` and `ari paper`, on this machine or on a server."""

from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer

from ari.commands.desk import NamedRun, client_of, open_run
from ari.host import configuring, launching
from ari.host.arguments import BudgetOption, DetachOption, JsonOption, Manner, RunArgument, TokensOption
from ari.host.configuring import ConfigOption, ProfileOption, TargetOption
from ari.host.submitting import options_of, submission_of
from ari.terminal import display, summaries
from ari_shared.base.errors import BadInput
from ari_shared.contracts.api import Resumption, RunInfo
from ari_shared.contracts.checks import Checks

GoalArgument = Annotated[Path, typer.Argument(metavar="GOAL", help="The goal, in Markdown.")]
SetOption = Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Any setting.")]
AsSavedOption = Annotated[bool, typer.Option("--as-saved", hidden=True)]
"""For the process that `--detach` starts: the configuration is settled, and the preflight has passed."""


def run(
    context: typer.Context,
    goal: GoalArgument,
    config: ConfigOption = None,
    profile: ProfileOption = None,
    target: TargetOption = None,
    budget: BudgetOption = None,
    budget_tokens: TokensOption = None,
    nodes: Annotated[int | None, typer.Option(min=1, help="Nodes in the search tree.")] = None,
    model: Annotated[str | None, typer.Option(help="Such as ollama/qwen3:8b. [default: one is found]")] = None,
    settings: SetOption = None,
    key: Annotated[str | None, typer.Option(help="With --server: the same key starts no second run.")] = None,
    approve_idea: Annotated[
        bool, typer.Option("--approve-idea", help="Wait for `ari approve` before searching.")
    ] = False,
    no_paper: Annotated[bool, typer.Option("--no-paper", help="End with the changes and a short report.")] = False,
    virsci_live: Annotated[bool | None, typer.Option(help="Let several teams discuss ideas.")] = None,
    virsci_k: Annotated[int | None, typer.Option(help="The most rounds of each team.")] = None,
    virsci_team_size: Annotated[int | None, typer.Option(help="Personas in each team.")] = None,
    detached: DetachOption = False,
    as_json: JsonOption = False,
) -> None:
    """Research a goal, from Markdown to a paper."""
    given = {
        "jobs.target": target,
        "budget.usd": budget,
        "budget.tokens": budget_tokens,
        "bfts.max_total_nodes": nodes,
        "llm.model": model,
        "approve_idea": approve_idea or None,
        "no_paper": no_paper or None,
        "ideas.live": virsci_live,
        "ideas.k": virsci_k,
        "ideas.team_size": virsci_team_size,
    }
    given = configuring.assigned(settings, given)
    if context.obj:
        submission, client = submission_of(goal, config, profile, given), client_of(context)
        display.print_report(client.check(*submission), stderr=True)
        started = client.submit(*submission, key=key)
        _watch(NamedRun(client, started.run_id, client.url), started, Manner(detached, as_json))
    if key:
        raise BadInput("--key is for a run on a server: ari --server URL run ...")
    launching.start(goal, config, profile, given, Manner(detached, as_json))


def check(
    context: typer.Context,
    goal: GoalArgument,
    config: ConfigOption = None,
    profile: ProfileOption = None,
    target: TargetOption = None,
    model: Annotated[str | None, typer.Option(help="It reads the goal's prose. [default: one is found]")] = None,
    settings: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show what ARI understands of a goal, without starting a run."""
    given = configuring.assigned(settings, {"jobs.target": target, "llm.model": model})
    if context.obj:
        report = client_of(context).check(*submission_of(goal, config, profile, given))
    else:
        report = launching.check(goal, config, profile, given)
    display.print_json(report) if as_json else display.print_report(report)


def resume(
    context: typer.Context,
    name: RunArgument,
    config: ConfigOption = None,
    budget: BudgetOption = None,
    budget_tokens: TokensOption = None,
    detached: DetachOption = False,
    as_saved: AsSavedOption = False,
    as_json: JsonOption = False,
) -> None:
    """Carry on with a run. No finished model call or job is repeated."""
    given = {"budget.usd": budget, "budget.tokens": budget_tokens}
    carry_on(context, name, config, given, Manner(detached, as_json, as_saved=as_saved))


def paper(
    context: typer.Context,
    name: RunArgument,
    config: ConfigOption = None,
    budget: BudgetOption = None,
    budget_tokens: TokensOption = None,
    experiment: Annotated[Path | None, typer.Option(help="Another goal, for results that were imported.")] = None,
    rubric: Annotated[str | None, typer.Option(help="The venue whose rubric reviews it.")] = None,
    fewshot_mode: Annotated[str | None, typer.Option(help="static or dynamic example reviews.")] = None,
    num_reviews_ensemble: Annotated[int | None, typer.Option(help="Independent reviewers.")] = None,
    num_reflections: Annotated[int | None, typer.Option(help="How often a reviewer may reconsider.")] = None,
    detached: DetachOption = False,
    as_saved: AsSavedOption = False,
    as_json: JsonOption = False,
) -> None:
    """Write the paper from a run's results, redoing only the stages whose inputs changed."""
    given = {
        "budget.usd": budget,
        "budget.tokens": budget_tokens,
        "review.rubric": rubric,
        "review.fewshot_mode": fewshot_mode,
        "review.num_reviews_ensemble": num_reviews_ensemble,
        "review.num_reflections": num_reflections,
    }
    carry_on(context, name, config, given, Manner(detached, as_json, paper_only=True, as_saved=as_saved), experiment)


def carry_on(
    context: typer.Context,
    name: str,
    config: Path | None,
    given: dict[str, Any],
    manner: Manner,
    goal: Path | None = None,
) -> None:
    if not context.obj:
        launching.carry_on(name, config, given, manner, goal)
        return
    named, changes = open_run(context, name), {key: value for key, value in given.items() if value is not None}
    budget = {"budget_usd": changes.pop("budget.usd", None), "budget_tokens": changes.pop("budget.tokens", None)}
    if config or goal or changes:
        raise BadInput("a run on a server keeps its goal and settings; only its budget can be changed")
    seen = max((number for number, _ in named.desk.events(named.id, follow=False)), default=0)
    _watch(named, client_of(context).resume(named.id, Resumption(paper_only=manner.paper_only, **budget)), manner, seen)


def _watch(named: NamedRun, started: RunInfo, manner: Manner, after: int = 0) -> NoReturn:
    """A server drives the run, so Ctrl-C ends only the watching."""
    if manner.detached:
        display.print_json(started) if manner.as_json else typer.echo(named.id)
        raise typer.Exit
    nodes = f"{started.nodes_planned} nodes and " if started.nodes_planned else ""
    display.say(f"Run {named.id}: up to {nodes}${started.budget_usd or 0:g}.")
    out = display.console(stderr=True)
    try:
        for event, metric in named.events(follow=True, after=after):
            if line := display.event_line(event, metric):
                out.print(line)
    except KeyboardInterrupt:
        display.say(f"\nThe run goes on. To end it: {named.command('stop')}")
        raise typer.Exit(summaries.INTERRUPTED) from None
    ended = named.status()
    display.print_json(ended) if manner.as_json else display.console().print(named.summary_text(ended))
    raise typer.Exit(summaries.EXIT_CODES.get(ended.status, 1))


def doctor(
    context: typer.Context, config: ConfigOption = None, target: TargetOption = None, as_json: JsonOption = False
) -> None:
    """Check the model, the sandbox, TeX and the disk, and say what mends each."""
    if context.obj:
        client = client_of(context)
        display.say(f"Checking the server at {client.url}.")
        checks = client.preflight(options_of(config, None, {"jobs.target": target}))
    else:
        checks = launching.doctor(config, target)
    if as_json:
        display.print_json(Checks(checks=checks))
    else:
        for one in checks:
            display.console().print(display.check_line(one))
    raise typer.Exit(BadInput.exit_code if any(one.status == "failed" for one in checks) else 0)

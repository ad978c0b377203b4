"""The entry point. Only the module of the command that was asked for is imported, which keeps `ari` quick."""

import atexit
import gc
import os
import pkgutil
import sys
from typing import Annotated, Any, Literal

import typer
from typer.core import TyperGroup

from ari_shared.base.errors import AriError, BadInput

# Command: its function or its group of commands, as `module:name` in `ari`, and its line in the help.
# Those in `commands` work through a server too. Those in `host.commands` act on this machine.
SECTIONS = {
    "Start here": {
        "init": ("host.commands.settings:init", "Write a goal and a configuration to start from."),
        "doctor": ("commands.run:doctor", "Check the model, the sandbox and TeX."),
        "check": ("commands.run:check", "Show what ARI understands of a goal."),
        "run": ("commands.run:run", "Research a goal, from Markdown to a paper."),
        "import": ("host.commands.import_results:import_results", "Make a checkpoint of your own code and results."),
    },
    "See what happened": {
        "projects": ("commands.status:projects", "List the runs."),
        "status": ("commands.status:status", "Show where a run stands and what it found."),
        "show": ("commands.status:show", "Show a run's tree of experiments."),
        "logs": ("commands.status:logs", "Show what has happened in a run; -f follows it."),
        "get": ("commands.get:get", "List a run's files, or fetch one."),
        "viz": ("host.commands.viz:viz", "Serve the dashboard on this machine."),
        "report": ("host.commands.viz:report", "Write a run as one HTML file to send to a colleague."),
    },
    "Guide a run": {
        "pause": ("commands.steer:pause", "Start no new node."),
        "resume": ("commands.run:resume", "Carry on with a run that was interrupted."),
        "stop": ("commands.steer:stop", "Stop a run and cancel its jobs."),
        "steer": ("commands.steer:steer", "Advise a run, or prune or favour a node."),
        "approve": ("commands.steer:approve", "Approve a run's idea."),
        "extend": ("commands.steer:extend", "Give a search more nodes or budget."),
    },
    "Write, check and share": {
        "paper": ("commands.run:paper", "Write the paper again, redoing only what changed."),
        "export": ("commands.get:export", "Take a run's gains as a branch, or its paper's LaTeX."),
        "gate": ("host.commands.gate:gate", "Check a paper's numbers against a run."),
        "replay": ("host.commands.replay:replay", "Measure a finished run again, with no model."),
        "ors": ("host.commands.ors:group", "Grade how well any paper reproduces."),
        "ear": ("commands.ear:group", "Curate, publish and promote a run's bundle."),
        "ara": ("commands.ara:group", "Export a run as an artifact for agents, or check one."),
        "clone": ("host.commands.clone:clone", "Fetch a published bundle and verify it."),
    },
    "Settings and upkeep": {
        "settings": ("host.commands.settings:settings", "Show the settings in force, or change some."),
        "skills-list": ("host.commands.skills:skills_list", "List the operations, and the tools of your skills."),
        "memory": ("host.commands.memory:group", "Search, back up and restore what a run's nodes remember."),
        "delete": ("host.commands.delete:delete", "Delete a run."),
        "completion": ("main:completion", "Print the script for a shell's tab completion."),
    },
    "Clusters and labs": {
        "job": ("host.commands.job:group", "Run one command on a target, and look after it."),
        "login": ("host.commands.login:login", "Answer a cluster's two-factor prompts once."),
        "token": ("commands.lab:tokens", "Issue, list and revoke the tokens of a lab's users."),
        "usage": ("commands.lab:usage", "Show each user's spending in a month."),
        "gc": ("commands.lab:gc", "Delete old runs."),
        "call": ("commands.call:call", "Call any operation."),
        "mcp": ("host.commands.mcp:mcp", "Serve ARI as MCP tools."),
        "serve": ("host.commands.serve:serve", "Run one service on NATS."),
        "registry": ("host.commands.registry:group", "Run a registry of bundles, and manage its tokens."),
    },
}
COMMANDS = {name: entry for section in SECTIONS.values() for name, entry in section.items()}
_NO_RUN = ("init", "clone", "serve", "registry", "ors score")
"""They touch no run, so nobody could take their work for the work of the server in `ARI_SERVER`."""
_HELP = ["-h", "--help"]


class _Root(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for title, section in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(f"{name:<11}", summary) for name, (_, summary) in section.items()])
        with formatter.section("A first run"):
            formatter.write_text("\b\nari init study && cd study\nari run experiment.md --config config.yaml")


def main() -> None:
    try:
        server, arguments = _server(sys.argv[1:])
        _trim_start_up()
        program(_asked_for(arguments))(arguments or ["--help"], prog_name="ari", obj=server)
    except AriError as error:
        sys.stderr.write(f"error: {error}\n")
        sys.exit(error.exit_code)
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:  # noqa: BLE001 (the program's boundary)
        from ari.terminal.crashes import explain

        sys.stderr.write(f"error: {explain(error)}\n")
        sys.exit(1)


def _trim_start_up() -> None:
    """Imports make many objects and no garbage, and looking for pydantic's plugins reads every package's metadata."""
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)


def _server(arguments: list[str]) -> tuple[str | None, list[str]]:
    """The server that is named, if any, and the other arguments. A command that cannot act on it is refused."""
    option, equals, url = "".join(arguments[:1]).partition("=")
    if typed := option == "--server":
        url, arguments = (url, arguments[1:]) if equals else ("".join(arguments[1:2]), arguments[2:])
        if not url:
            raise BadInput("--server needs an address, such as http://127.0.0.1:9890")
    else:
        url = os.environ.get("ARI_SERVER", "").strip()
    arguments = arguments[1:] if arguments[:1] == ["--"] else arguments
    name = "".join(arguments[:1])
    if url and name in COMMANDS and COMMANDS[name][0].startswith("host."):
        asks_for_help = len(arguments) <= 3 and arguments[-1] in _HELP
        exempt = not typed and (name in _NO_RUN or " ".join(arguments[:2]) in _NO_RUN)
        if not (asks_for_help or exempt):
            cure = "leave out --server" if typed else "unset ARI_SERVER"
            raise BadInput(f"`ari {name}` does not work through a server; to use it on this machine, {cure}")
    return url or None, arguments


def _asked_for(arguments: list[str]) -> str:
    if "_ARI_COMPLETE" in os.environ:  # a shell that asks for completions passes the line so far in a variable
        line = os.environ.get("COMP_WORDS") or os.environ.get("_TYPER_COMPLETE_ARGS", "")
        return "".join(line.split()[1:2])
    name = "".join(arguments[:1])
    if name and name not in COMMANDS and not name.startswith("-"):
        from ari_shared.base.text import suggestion

        raise BadInput(f"there is no command {name}{suggestion(name, COMMANDS)}; `ari --help` lists them")
    return name


def program(name: str) -> typer.Typer:
    """`ari`, with the command of that name. Without one, it has every command's name and summary."""
    root = typer.Typer(
        cls=_Root,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": _HELP, "token_normalize_func": str.lower},
    )

    @root.callback(invoke_without_command=True)
    def options(
        version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
        _: Annotated[str, typer.Option("--server", metavar="URL", help="Act on a server, as ARI_SERVER does.")] = "",
    ) -> None:
        """`ari COMMAND --help` describes one command."""
        if version:
            from importlib import metadata

            typer.echo(metadata.version("ari-research"))

    if name in COMMANDS:
        place, summary = COMMANDS[name]
        found = pkgutil.resolve_name(f"ari.{place}")
        if isinstance(found, typer.Typer):
            root.add_typer(found, name=name, help=summary, no_args_is_help=True)
        else:
            root.command(name)(found)
    else:
        for other, (_, summary) in COMMANDS.items():
            root.command(other, help=summary)(lambda: None)
    return root


def completion(
    context: typer.Context, shell: Annotated[Literal["bash", "zsh", "fish"], typer.Argument(help="Your shell.")]
) -> None:
    """Print the script that completes commands, options and run ids. For bash: eval "$(ari completion bash)"."""
    os.environ["_ARI_COMPLETE"] = f"source_{shell}"
    context.find_root().command.main([], prog_name="ari")

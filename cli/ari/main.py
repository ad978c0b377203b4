"""The entry point. Only the module of the command that was asked for is imported, which keeps `ari` quick."""

import importlib
import os
import sys

# Command: its module in `ari.commands`, and its line in the help. The module's `app` holds a command of that name.
COMMANDS = {
    "run": ("run", "Research a goal, from Markdown to a paper."),
    "resume": ("run", "Carry on with a run that was interrupted."),
    "status": ("status", "Show where a run stands and what it found."),
    "ear": ("ear", "Curate, publish and promote a run's bundle."),
    "ara": ("ara", "Export a run as an artifact for agents, or check one."),
    "registry": ("registry", "Run a registry of bundles, and manage its tokens."),
    "clone": ("clone", "Fetch a published bundle and verify it."),
    "paper": ("run", "Write the paper again, redoing only what changed."),
    "pause": ("steer", "Start no new node."),
    "stop": ("steer", "Stop a run and cancel its jobs."),
    "steer": ("steer", "Advise a run, or prune or favour a node."),
    "approve": ("steer", "Approve a run's idea."),
    "extend": ("steer", "Give a search more nodes or budget."),
    "ors": ("ors", "Grade how well any paper reproduces."),
    "gate": ("gate", "Check a paper's numbers against a run."),
    "doctor": ("doctor", "Check the model, the sandbox and TeX."),
    "memory": ("memory", "Search, back up and restore what a run's nodes remember."),
    "skills-list": ("skills", "List the operations, and the tools of your skills."),
    "job": ("job", "Run one command on a target, and look after it."),
    "login": ("login", "Answer a cluster's two-factor prompts once."),
    "serve": ("serve", "Run one service on NATS."),
    "call": ("call", "Call any operation."),
}


def _usage() -> str:
    rows = "\n".join(f"  {name:<13}{summary}" for name, (_, summary) in COMMANDS.items())
    return f"Usage: ari [--version] COMMAND [ARGUMENTS]\n\n{rows}\n\n`ari COMMAND --help` describes one.\n"


def main() -> None:
    arguments = sys.argv[1:]
    if arguments[:1] in ([], ["--help"], ["-h"]) and "_ARI_COMPLETE" not in os.environ:
        sys.stdout.write(_usage())
        return
    from ari_shared.errors import AriError

    try:
        _dispatch(arguments)
    except AriError as error:
        sys.stderr.write(f"error: {error}\n")
        sys.exit(error.exit_code)
    except OSError as error:
        sys.stderr.write(f"error: {error}\n")
        sys.exit(1)


def _dispatch(arguments: list[str]) -> None:
    import typer

    from ari_shared.errors import BadInput
    from ari_shared.text import suggestion

    root = typer.Typer(pretty_exceptions_enable=False, rich_markup_mode=None)

    @root.callback(invoke_without_command=True)
    def options(version: bool = typer.Option(False, "--version")) -> None:
        if version:
            from importlib import metadata

            typer.echo(metadata.version("ari-research"))

    name = arguments[0] if arguments else "--"
    if name not in COMMANDS and not name.startswith("-"):
        raise BadInput(f"there is no command {name}{suggestion(name, COMMANDS)}")
    wanted = [COMMANDS[name]] if name in COMMANDS else [] if name == "--version" else COMMANDS.values()
    for module in dict(wanted):
        root.add_typer(importlib.import_module(f"ari.commands.{module}").app)
    root(arguments, prog_name="ari")

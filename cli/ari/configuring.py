"""From a command's options to a run's configuration, with its model found and, if embedded, served."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic import SecretStr

from ari import display
from ari.find_model import found_model
from ari_orchestrator.configuration import ConfigFile, Profile, build_config, read_config_file, revise_config
from ari_shared.config.process import Settings
from ari_shared.config.run import RunConfig
from ari_shared.config.section import merged

ConfigOption = Annotated[Path | None, typer.Option("--config", help="A workflow.yaml of your own.")]
ProfileOption = Annotated[Profile | None, typer.Option(help="Sizes the search for a kind of machine.")]
TargetOption = Annotated[str | None, typer.Option(help="Where experiments run.")]
BudgetOption = Annotated[
    float | None, typer.Option("--budget", min=0, metavar="USD", help="The most to spend on models. [default: 20]")
]
TokensOption = Annotated[
    int | None, typer.Option(min=0, help="The most tokens, where the price is unknown. [default: 10,000,000]")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
NO_SNAPSHOT = "ideas draw on the survey, not on a snapshot of authors and papers"
_RETIRED = {
    "ARI_IDEA_VIRSCI_N_AUTHORS": NO_SNAPSHOT,
    "ARI_IDEA_VIRSCI_N_PAPERS": NO_SNAPSHOT,
    "ARI_IDEA_VIRSCI_SPECTER2_MODEL": NO_SNAPSHOT,
    "ARI_SLURM_ALLOW_NO_GRES": "a request for GPUs is never dropped",
    "ARI_PROBE_TOOLS": "the probe has its own list; name other tools in the goal",
    "ARI_MEMORY_LETTA_DISABLE_SELF_EDIT": "Letta never edits a run's memory",
    "ARI_PAPERBENCH_RUBRIC_DIR": "rubrics take no venue template; give a rubric of your own to `ari ors grade`",
    "ARI_REPLICATOR_ITERATIVE": "the replicator stops when its script runs",
    "ARI_MULTIMODAL_PAPER": "the judge reads only the text of a paper",
    "ARI_MULTIMODAL_MAX_IMAGES": "the judge reads only the text of a paper",
}
"""Variables of ARI 0.9 that mean nothing here, and why."""


def say(message: str) -> None:
    display.console(stderr=True).print(display.printable(message))


def flags(given: dict[str, Any]) -> dict[str, Any]:
    """Dotted keys to nested blocks, leaving out the options that were not given."""
    nested: dict[str, Any] = {}
    for key, value in given.items():
        if value is not None:
            for part in reversed(key.split(".")):
                value = {part: value}
            nested = merged(nested, value)
    return nested


def read_file(path: Path | None, settings: Settings) -> tuple[ConfigFile, Settings]:
    file = read_config_file(path, os.environ)
    retired = [f"{name} has no effect: {why}" for name, why in _RETIRED.items() if os.environ.get(name)]
    for notice in [*file.notices, *retired]:
        say(f"Note: {notice}")
    if file.api_key and not settings.llm_api_key:
        settings = settings.model_copy(update={"llm_api_key": SecretStr(file.api_key)})
    return file, settings


def new_config(
    file: ConfigFile, profile: Profile | None, given: dict[str, Any]
) -> Callable[[dict[str, Any]], RunConfig]:
    return lambda llm: build_config(file, profile, os.environ, merged(flags(given), {"llm": llm}))


def resumed_config(saved: RunConfig, file: ConfigFile, given: dict[str, Any]) -> Callable[[dict[str, Any]], RunConfig]:
    return lambda llm: revise_config(saved, file, os.environ, merged(flags(given), {"llm": llm}))


@contextmanager
def with_model(configure: Callable[[dict[str, Any]], RunConfig], settings: Settings) -> Iterator[RunConfig]:
    """The model shapes the configuration, since a small one gets a small tree."""
    with found_model(configure({}).llm, settings, say) as llm:
        yield configure(llm)

"""From a command's options to a run's configuration, with its model found and, if embedded, served."""

import difflib
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
import yaml
from pydantic import SecretStr

from ari.host.context import load_settings
from ari.terminal.display import say
from ari_orchestrator.runs.configuration import ConfigFile, Profile, build_config, read_config_file, revise_config
from ari_shared.base.errors import BadInput
from ari_shared.config.process import Settings
from ari_shared.config.run import RunConfig
from ari_shared.config.section import leaves, load, merged, variables

ConfigOption = Annotated[Path | None, typer.Option("--config", help="A workflow.yaml of your own.")]
ProfileOption = Annotated[Profile | None, typer.Option(help="Sizes the search for a kind of machine.")]
TargetOption = Annotated[str | None, typer.Option(help="Where experiments run.")]
_NOT_SETTINGS = ("ARI_ROOT", "ARI_SEED", "ARI_REPEATS", "ARI_WORK_DIR", "ARI_BATCH_JOB")
"""Read before the settings are, or by jobs and `reproduce.sh`."""


def assigned(assignments: list[str] | None, options: dict[str, Any]) -> dict[str, Any]:
    """By dotted key: the values of `--set`, and over them the options that were given."""
    return dict(map(_assignment, assignments or [])) | {key: one for key, one in options.items() if one is not None}


def _assignment(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals:
        raise BadInput(f"--set {text}: write KEY=VALUE, such as bfts.max_depth=3")
    try:
        parsed = yaml.safe_load(value)
    except yaml.YAMLError as error:
        raise BadInput(f"--set {key}: the value is not valid YAML; quote it") from error
    # YAML reads `off` as false, but it is the name of several modes.
    return key, value if value == "off" or not isinstance(parsed, int | float | str | list | dict) else parsed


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
    for notice in [*file.notices, *variable_notices(os.environ)]:
        say(f"Note: {notice}")
    if file.log_level:
        level = load(Settings, {"log_level": file.log_level}, os.environ).log_level
        settings = settings.model_copy(update={"log_level": level})
    if file.api_key and not settings.llm_api_key:
        settings = settings.model_copy(update={"llm_api_key": SecretStr(file.api_key)})
    return file, settings


def new_config(
    file: ConfigFile, profile: Profile | None, given: dict[str, Any]
) -> Callable[[dict[str, Any]], RunConfig]:
    return lambda llm: build_config(file, profile, os.environ, merged(flags(given), {"llm": llm}))


def as_configured(path: Path | None, target: str | None = None) -> tuple[RunConfig, Settings]:
    """For a command that needs no model."""
    file, settings = read_file(path, load_settings())
    return new_config(file, None, {"jobs.target": target})({}), settings


def resumed_config(
    saved: RunConfig, file: ConfigFile, given: dict[str, Any], environ: Mapping[str, str]
) -> Callable[[dict[str, Any]], RunConfig]:
    return lambda llm: revise_config(saved, file, environ, merged(flags(given), {"llm": llm}))


@contextmanager
def with_model(configure: Callable[[dict[str, Any]], RunConfig], settings: Settings) -> Iterator[RunConfig]:
    """The model shapes the configuration, since a small one gets a small tree."""
    from ari.host.find_model import found_model

    with found_model(configure({}).llm, settings, say) as llm:
        yield configure(llm)


def variable_notices(environ: Mapping[str, str]) -> list[str]:
    """`ARI_*` variables that are set but would change nothing. Their user should hear of it."""
    marked = {name for kind in (RunConfig, Settings) for _, field in leaves(kind) for name in variables(field)}
    known, notices = {*marked, *_NOT_SETTINGS}, []
    endings = [name.removeprefix("ARI_") for name in sorted(known) if name.startswith("ARI_")]
    for name in sorted(environ):
        if name in known or not name.upper().startswith("ARI_") or not environ[name].strip():
            continue
        # The shared prefix would make every name look near.
        near = difflib.get_close_matches(name.upper().removeprefix("ARI_"), endings, 1)
        notices.append(f"{name} is no setting of ARI's" + "".join(f"; did you mean ARI_{one}?" for one in near))
    return notices

"""Putting a run's configuration together. Rising precedence: defaults, file, profile, environment, flags."""

import difflib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from ari_orchestrator.pipeline.skills import settle_skills
from ari_orchestrator.pipeline.templates import substituted, texts_in
from ari_orchestrator.runs.batch_target import with_profile
from ari_orchestrator.runs.strategy import strategy
from ari_shared.base.errors import BadInput
from ari_shared.base.yaml_files import read_yaml
from ari_shared.config.run import RunConfig
from ari_shared.config.section import Section, load, merged

Profile = Literal["laptop", "cloud", "hpc"]
PROFILES: dict[Profile, dict[str, Any]] = {
    "laptop": {"bfts": {"max_total_nodes": 8, "max_parallel_nodes": 2}},
    "cloud": {"bfts": {"max_total_nodes": 16, "max_parallel_nodes": 4}},
    "hpc": {"bfts": {"max_total_nodes": 20, "max_parallel_nodes": 4}},
}
_WORKFLOW_KEYS = ("version", "pipeline", "extra_stages", "bfts_pipeline", "notices", "author_name", "paper_context")
LOG_PLACE = "the log is always ari.log in the checkpoint, as JSON lines"
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_SECRET_VARIABLE = re.compile(r"(api_?key|_key|token|password|secret)$", re.IGNORECASE)
MIN_SECRET_CHARS = 8
"""A shorter value is a placeholder, such as `ollama`, and may turn up in a setting by chance."""


@dataclass
class ConfigFile:
    """The configuration blocks of a `workflow.yaml`."""

    path: Path | None = None
    values: dict[str, Any] = field(default_factory=dict)
    api_key: str | None = None
    """Kept apart, so that it is never saved."""
    checkpoint_dir: str | None = None
    log_level: str | None = None
    notices: list[str] = field(default_factory=list)


def read_config_file(path: Path | None, environ: Mapping[str, str]) -> ConfigFile:
    if path is None:
        return ConfigFile()
    given, file = _respelled(read_yaml(path), RunConfig), ConfigFile(path)
    for key, value in given.items():
        if key in RunConfig.model_fields and value is not None:
            file.values[key] = _expanded(value, environ)
        elif key == "checkpoint" and isinstance(value, dict):
            file.checkpoint_dir = _expanded(value.get("dir"), environ)
        elif key == "logging" and isinstance(value, dict):
            file.log_level = _expanded(value.get("level"), environ)
            if value.keys() - {"level"}:
                file.notices.append(f"{path.name}: of `logging`, only `level` has an effect: {LOG_PLACE}")
        elif key not in (*_WORKFLOW_KEYS, *RunConfig.model_fields, "checkpoint", "logging"):
            known = [*RunConfig.model_fields, *_WORKFLOW_KEYS, "checkpoint", "logging"]
            if near := difflib.get_close_matches(str(key).lower(), known, 1, 0.75):
                raise BadInput(f"{path}: unknown key {key}; did you mean {near[0]}?")
            file.notices.append(f"{path.name}: `{key}` is no setting; only stage templates can use it")
    file.notices += settle_skills(file.values, given, path)
    if isinstance(file.values.get("llm"), dict):
        file.api_key = file.values["llm"].pop("api_key", None) or None
    _require_no_secret(file, set(_VARIABLE.findall(str(given))), environ)
    return file


def _require_no_secret(file: ConfigFile, expanded: set[str], environ: Mapping[str, str]) -> None:
    """The values are saved in the checkpoint, shown by `ari settings` and sent to a server."""
    for name in sorted(filter(_SECRET_VARIABLE.search, expanded)):
        secret = environ.get(name, "")
        if len(secret) >= MIN_SECRET_CHARS and any(secret in text for text in texts_in(file.values)):
            raise BadInput(
                f"{file.path}: ${{{name}}} would be saved in the checkpoint. Only `llm.api_key` may hold a secret; "
                "a skill gets one by its `env` or `token_env`"
            )


def _respelled(block: Any, kind: Any) -> Any:
    """With its keys in whichever letter case they were typed."""
    if not (isinstance(block, dict) and isinstance(kind, type) and issubclass(kind, Section)):
        return block
    respelled = {}
    for key, value in block.items():
        name = str(key).lower().replace("-", "_")
        known = kind.model_fields.get(name)
        name = name if known or name == "api_key" else key
        if name in respelled:
            raise BadInput(f"{name} is given twice in the configuration")
        respelled[name] = _respelled(value, known.annotation) if known else value
    return respelled


def _expanded(value: Any, environ: Mapping[str, str]) -> Any:
    return substituted(value, _VARIABLE, lambda name: environ.get(name, ""))


def build_config(
    file: ConfigFile, profile: Profile | None, environ: Mapping[str, str], flags: Mapping[str, Any]
) -> RunConfig:
    config = load(RunConfig, merged(file.values, PROFILES[profile] if profile else {}), environ, flags)
    if sizes := strategy(config.llm).sizes:
        config = load(RunConfig, merged(sizes, file.values), environ, flags)
    return with_profile(config, profile)


def revise_config(
    saved: RunConfig, file: ConfigFile, environ: Mapping[str, str], flags: Mapping[str, Any]
) -> RunConfig:
    """A resumed run keeps its saved configuration, except where its user says otherwise now."""
    revised = load(RunConfig, merged(saved.model_dump(), file.values), environ, flags)
    if revised.llm.model == saved.llm.model:
        return revised
    # The saved endpoint and window belong to the old model.
    afresh = saved.model_dump() | {"llm": saved.llm.model_dump(include={"temperature", "roles"})}
    return load(RunConfig, merged(afresh, file.values), environ, flags)

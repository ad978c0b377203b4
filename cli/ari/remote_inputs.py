"""What `ari --server URL run` sends: the goal's files, and the changes to the lab's configuration."""

import os
from pathlib import Path
from typing import Any

import yaml

from ari import configuring
from ari_orchestrator import inputs
from ari_orchestrator.configuration import read_config_file
from ari_shared import node_files
from ari_shared.config.section import merged
from ari_shared.datasets import dataset_members
from ari_shared.errors import BadInput
from ari_shared.goal import parse_goal
from ari_shared.yaml_files import read_yaml

MAX_FILES = 1000


def files_of(text: str, base: Path) -> dict[str, Path]:
    """Those that the goal names, and those in `uploads/` beside it, by their paths from the goal's folder."""
    base = base.resolve()
    located = inputs.locate(parse_goal(text), base, sorted(base.glob("uploads/*")))
    found = {}
    for source in (*located.provided.values(), *located.baseline.values(), *located.scorer.values()):
        if not source.is_relative_to(base):
            raise BadInput(f"{source} is outside the goal's folder, so it cannot be sent; copy it to {base}")
        for path in dataset_members(source) if source.is_dir() else [source]:
            if not node_files.is_secret(path.name):
                found[path.relative_to(base).as_posix()] = path
    if len(found) > MAX_FILES:
        raise BadInput(f"the goal has {len(found):,} files, and a server takes {MAX_FILES:,}; pack them in an archive")
    return found


def config_of(path: Path | None, assignments: list[str], given: dict[str, Any]) -> dict[str, Any]:
    """A key in the file stays here: the server pays with its own."""
    file = read_config_file(path, os.environ)
    if path and any(read_yaml(path).get(key) for key in ("pipeline", "extra_stages")):
        raise BadInput(f"{path} has stages of its own, but a server runs the lab's; leave only the settings in it")
    return merged(file.values, configuring.flags(dict(map(_assignment, assignments)) | _set(given)))


def _set(given: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in given.items() if value is not None}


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

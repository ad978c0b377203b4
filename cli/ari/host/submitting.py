"""What a server is sent to start a run: the goal's files, and the changes to the lab's configuration."""

import atexit
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ari.host import configuring
from ari.host.context import load_settings
from ari.host.keys import require_no_key
from ari_orchestrator.runs import inputs, repository
from ari_orchestrator.runs.configuration import Profile, read_config_file
from ari_orchestrator.runs.finding import Finder
from ari_shared.base.errors import BadInput
from ari_shared.base.text import read_text
from ari_shared.base.yaml_files import read_yaml
from ari_shared.config.section import merged
from ari_shared.contracts.api import RunOptions
from ari_shared.science.goal import MAX_GOAL_BYTES, parse_goal, without_comments
from ari_shared.store import node_files
from ari_shared.store.datasets import dataset_members
from ari_shared.store.workspace import Workspace

MAX_FILES = 1000


def submission_of(
    path: Path, config: Path | None, profile: Profile | None, given: dict[str, Any]
) -> tuple[str, dict[str, Path], RunOptions]:
    """The goal comes with the files that it names, and those in `uploads/` beside it, by their paths from there.

    Those that only its prose names are optional, so that the server gives jobs what this machine would.
    """
    text, options = read_text(path, MAX_GOAL_BYTES), options_of(config, profile, given)
    base, goal = path.absolute().parent.resolve(), parse_goal(text)
    finder, own = Finder(base, confined=True), repository.own_paths(Workspace.at(load_settings().workspace), config)
    located = inputs.locate(goal, Finder(base, sorted(base.glob("uploads/*"))), own)
    packed = repository.attach(goal, located, Finder(base), own)
    sources = located.provided | located.baseline | located.scorer | Finder(base).listed(goal.test_files)
    found, named = _members(sources.values(), base), finder.mentioned(without_comments(text))
    if packed and packed.handle:
        atexit.register(packed.handle.close)  # which keeps it until it is sent
        found[repository.ARCHIVE] = packed.archive
        named = {name: one for name, one in named.items() if one.is_file()}
    optional = _members((named | finder.needed_by(named)).values(), base).items() - found.items()
    if len(found) > MAX_FILES:
        raise BadInput(f"the goal has {len(found):,} files, and a server takes {MAX_FILES:,}; pack them in an archive")
    if len(found) + len(optional) > MAX_FILES:
        optional = {(name, path) for name, path in optional if name in named}
    sent = [path for name, path in (found | dict(optional)).items() if name != repository.ARCHIVE]
    require_no_key(text, sent, read_config_file(config, os.environ).api_key, packed)
    roles = dict.fromkeys(sorted(name for name, _ in optional), "optional")
    return text, found | dict(optional), options.model_copy(update={"roles": roles})


def _members(sources: Iterable[Path], base: Path) -> dict[str, Path]:
    found = {}
    for source in sources:
        if not source.is_relative_to(base):
            raise BadInput(f"{source} is outside the goal's folder, so it cannot be sent; copy it to {base}")
        for path in dataset_members(source) if source.is_dir() else [source]:
            if not node_files.is_secret(path.name):
                found[path.relative_to(base).as_posix()] = path
    return found


def options_of(path: Path | None, profile: Profile | None, given: dict[str, Any]) -> RunOptions:
    """A key in the file stays here: the server pays with its own."""
    file = read_config_file(path, os.environ)
    if path and any(read_yaml(path).get(key) for key in ("pipeline", "extra_stages")):
        raise BadInput(f"{path} has stages of its own, but a server runs the lab's; leave only the settings in it")
    return RunOptions(profile=profile, config=merged(file.values, configuring.flags(given)))

"""Running git."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from ari_shared.base.errors import BadInput, MachineFailed
from ari_shared.base.text import one_line

_OF_ANOTHER = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR", "GIT_PREFIX")
"""Set when ARI is started by a hook or an alias."""


def git_environment() -> dict[str, str]:
    """For every process that is or starts git. With these left in, it would act on the user's repository."""
    return {name: value for name, value in os.environ.items() if name not in _OF_ANOTHER}


def git(folder: Path, *arguments: str, data: bytes = b"", variables: Mapping[str, str] | None = None) -> bytes:
    """Its output. A command that only reads does not even refresh the index."""
    environment = git_environment() | {"GIT_OPTIONAL_LOCKS": "0", **(variables or {})}
    try:
        done = subprocess.run(["git", "-C", folder, *arguments], input=data, env=environment, capture_output=True)
    except FileNotFoundError:
        raise MachineFailed("git is not installed; sudo apt-get install git") from None
    if done.returncode:
        raise BadInput(f"git {arguments[0]} failed: {one_line(done.stderr.decode(errors='replace'), 500)}")
    return done.stdout


def succeeds(folder: Path, *arguments: str) -> bool:
    try:
        git(folder, *arguments)
    except BadInput:
        return False
    return True

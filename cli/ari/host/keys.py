"""The user's own keys, looked for in what is about to reach jobs, models and the workspace."""

import os
import re
import tarfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from ari_orchestrator.runs.repository import Packed
from ari_shared.base.errors import BadInput
from ari_shared.store.datasets import dataset_members

MAX_BYTES = 2**20
"""A larger file is data, not something that a key was pasted into."""
_NAME = re.compile(r".*_(API_KEY|ACCESS_KEY|TOKEN)")
_VALUE = re.compile(r"(?=.*\d)\S{20,}")
"""Anything else is a placeholder, such as `your-key-goes-here`, which an example file may hold too."""


def require_no_key(goal: str, sources: Iterable[Path], configured: str | None, packed: Packed | None = None) -> None:
    """`configured` is the key in the `--config` file."""
    named = {name: value for name, value in os.environ.items() if _NAME.fullmatch(name)} | {"llm.api_key": configured}
    keys = {name: os.fsencode(str(value)) for name, value in named.items() if value and _VALUE.fullmatch(str(value))}
    for place, data in _contents(goal, sources, packed) if keys else ():
        if name := next((name for name, key in keys.items() if key in data), None):
            raise BadInput(f"{place} holds your {name}, where models could read it; keep keys in `.env` or the shell")


def _contents(goal: str, sources: Iterable[Path], packed: Packed | None) -> Iterator[tuple[str, bytes]]:
    yield "the goal", goal.encode()
    for path in dict.fromkeys(path for source in dict.fromkeys(sources) for path in dataset_members(source)):
        if path.stat().st_size <= MAX_BYTES:
            yield str(path), path.read_bytes()
    if packed:
        with tarfile.open(packed.archive, "r:") as archive:
            for member in archive:
                if member.isfile() and member.size <= MAX_BYTES and (file := archive.extractfile(member)):
                    yield f"the repository's {member.name}", file.read()

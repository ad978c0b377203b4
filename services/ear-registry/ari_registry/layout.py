"""The version of a store's layout. A store of ARI 0.9 states none, and is version 1."""

from pathlib import Path

from ari_shared import files
from ari_shared.errors import BadInput
from ari_shared.operations import Data

VERSION = 1


class Versioned(Data):
    version: int = VERSION


def require_known(path: Path, what: str) -> None:
    """Asked before the rest of the file is read, since a newer one may have other fields."""
    if (version := files.read_json(path, Versioned).version) > VERSION:
        raise TooNew(f"{what} has format version {version}, and this ARI reads version {VERSION}; upgrade ARI")


def open_layout(data: Path) -> None:
    """Nothing is written to a store that a newer ARI has taken over."""
    if not (marker := data / "store.json").exists():
        files.write_json(marker, Versioned())
    require_known(marker, f"the registry's store {data}")


class TooNew(BadInput):
    pass

"""What a command starts from on this machine: the settings, the run that was named, its desk, and a runtime."""

import io
import logging
import os
import re
import sys
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from ari_shared.base.errors import BadInput, NotFound
from ari_shared.base.text import one_line, read_text, suggestion
from ari_shared.config.section import load
from ari_shared.store import layout
from ari_shared.store.workspace import Run, Workspace

if TYPE_CHECKING:
    from ari_orchestrator.desk import Desk
    from ari_shared.config.process import Settings
    from ari_shared.config.run import RunConfig
    from ari_shared.runtime.runtime import Runtime

T = TypeVar("T")
MAX_DOTENV_BYTES = 2**20
_OURS = re.compile(r"ARI_.*|.*_API_KEY", re.IGNORECASE)


def load_settings(checkpoint: Path | None = None) -> "Settings":
    """`.env` files fill only unset variables. They go into the environment, where litellm looks for keys."""
    from ari_shared.config.process import Settings

    checkpoint = checkpoint or (Path(named) if (named := os.environ.get("ARI_CHECKPOINT_DIR")) else None)
    for name, value in _dotenv(checkpoint).items():
        os.environ.setdefault(name, value)
    return load(Settings, {}, os.environ)


def _dotenv(checkpoint: Path | None) -> dict[str, str]:
    root, found = Path(os.environ.get("ARI_ROOT") or "."), dict[str, str]()
    for folder in filter(None, (checkpoint, root, root / "ari-core", Path.home())):
        if (folder / ".env").is_file():
            found = read_dotenv(folder / ".env") | found
    return found


def read_dotenv(path: Path) -> dict[str, str]:
    """A line that cannot be read is named by its number only, since it may hold a key."""
    from dotenv import dotenv_values, parser

    text = read_text(path, MAX_DOTENV_BYTES)
    logging.getLogger("dotenv.main").disabled = True  # its own warning names no file
    for line in parser.parse_stream(io.StringIO(text)):
        if line.error or (line.key and (line.value is None or not line.key.isidentifier())):
            source = line.original.string
            number = line.original.line + source.removesuffix(source.lstrip()).count("\n")
            _warn_once(f"Note: line {number} of {path} is not NAME=value, and is left out")
    values = {name: value for name, value in dotenv_values(stream=io.StringIO(text)).items() if name.isidentifier()}
    values = {name.upper() if _OURS.fullmatch(name) else name: value for name, value in values.items()}
    return {name: _as_meant(path, name, value) for name, value in values.items() if value}


def _as_meant(path: Path, name: str, value: str) -> str:
    """With the home folder as a shell gives it, and a key without the marks that pasting leaves."""
    if not _OURS.fullmatch(name):
        return value
    if joined := re.search(r"[A-Z][A-Z\d_]*_API_KEY=", value):  # `echo ... >> .env` after a line with no end
        raise BadInput(f"in {path}, {joined[0]} is on the line of {name}; give it a line of its own")
    if name.endswith("_API_KEY"):
        return value.strip("“”‘’\u200b\ufeff")
    return re.sub(r"^(~|\$HOME)(?=/|$)", lambda _: str(Path.home()), value)


@cache
def _warn_once(message: str) -> None:
    sys.stderr.write(f"{message}\n")


def workspace_of(checkpoints: Path | None = None) -> Workspace:
    if checkpoints:
        if not checkpoints.is_dir():
            raise NotFound(f"{checkpoints} is not a folder")
        return Workspace.around(checkpoints / "run")
    # A run's own .env comes first in the search order, so the others must not reach the environment yet.
    named = (_dotenv(None) | dict(os.environ)).get("ARI_WORKSPACE", "").strip()
    return Workspace.at(Path(named or "workspace"))


def find_run(name: str, checkpoints: Path | None = None) -> tuple[Run, Workspace]:
    """A checkpoint directory, a run id, or the start of one."""
    run, workspace = find_checkpoint(name, checkpoints)
    run.require_current()
    return run, workspace


def find_checkpoint(name: str, checkpoints: Path | None = None) -> tuple[Run, Workspace]:
    """As `find_run`, but it may be one of ARI 0.9."""
    if not name.strip():
        raise BadInput("name a run; `ari projects` lists them")
    folder = Path(name)
    if any(os.path.isfile(folder / marker) for marker in (layout.LAUNCH_CONFIG, layout.TREE, layout.NODES_TREE)):
        workspace = Workspace.around(folder)
        return workspace.run(folder.resolve().name), workspace
    workspace = workspace_of(checkpoints)
    ids = [run.id for run in workspace.runs()]
    matches = [name] if name in ids else [run_id for run_id in ids if run_id.startswith(name)]
    if not matches:
        raise NotFound(f"{name} is neither a checkpoint nor a run in {workspace.checkpoints}{suggestion(name, ids)}")
    if len(matches) > 1:
        raise BadInput(f"{name} could be any of: {one_line(', '.join(matches), 1000)}")
    return workspace.run(matches[0]), workspace


def desk_at(workspace: Workspace, run: Run | None = None, *, alone: bool = False) -> "Desk":
    """The `.env` of `run` applies. `alone`: operations run in this process, even where NATS is set."""
    from ari_orchestrator.desk import Desk

    def settings() -> "Settings":
        found = load_settings(run.checkpoint if run else None)
        return found.changed("nats", url=None) if alone else found

    return Desk(workspace, settings, lambda: connect(settings(), workspace))


def connect(
    settings: "Settings", workspace: Workspace | None = None, config: "RunConfig | None" = None
) -> AbstractAsyncContextManager["Runtime"]:
    """A runtime for one command. `config` serves calls that belong to no run."""
    from ari.host.services import load_service
    from ari_shared.base.logs import configure_logging
    from ari_shared.config.run import RunConfig
    from ari_shared.runtime.serving import open_runtime

    configure_logging(settings.log_level, to_stderr=False)
    return open_runtime(settings, load_service, workspace=workspace, defaults=config or load(RunConfig, {}, os.environ))


def with_runtime(
    work: Callable[["Runtime"], Awaitable[T]],
    settings: "Settings",
    workspace: Workspace | None = None,
    config: "RunConfig | None" = None,
) -> T:
    import asyncio

    async def connected() -> T:
        async with connect(settings, workspace, config) as runtime:
            return await work(runtime)

    return asyncio.run(connected())

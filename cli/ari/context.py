"""What every command starts from: the environment, the settings, the run that was named, and a runtime."""

import io
import os
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from ari_shared.config.process import Settings
from ari_shared.config.section import load
from ari_shared.errors import BadInput, NotFound
from ari_shared.text import read_text
from ari_shared.workspace import Run, Workspace

if TYPE_CHECKING:
    from ari_shared.config.run import RunConfig
    from ari_shared.runtime import Runtime


def load_settings(checkpoint: Path | None = None) -> Settings:
    """`.env` files fill only unset variables. They go into the environment, where litellm looks for keys."""
    checkpoint = checkpoint or (Path(named) if (named := os.environ.get("ARI_CHECKPOINT_DIR")) else None)
    for name, value in _dotenv(checkpoint).items():
        os.environ.setdefault(name, value)
    return load(Settings, {}, os.environ)


def _dotenv(checkpoint: Path | None) -> dict[str, str]:
    root, found = Path(os.environ.get("ARI_ROOT") or "."), dict[str, str]()
    for folder in filter(None, (checkpoint, root, root / "ari-core", Path.home())):
        if (folder / ".env").is_file():
            from dotenv import dotenv_values

            values = dotenv_values(stream=io.StringIO(read_text(folder / ".env")))
            found = {name: value for name, value in values.items() if value} | found
    return found


def find_run(name: str, settings: Settings | None = None) -> tuple[Run, Workspace]:
    """A checkpoint directory, a run id, or the start of one."""
    folder = Path(name)
    if any((folder / marker).is_file() for marker in ("launch_config.json", "tree.json", "nodes_tree.json")):
        workspace = Workspace.around(folder)
        return workspace.run(folder.resolve().name), workspace
    # A run's own .env comes first in the search order, so the others must not reach the environment yet.
    workspace = Workspace.at((settings or load(Settings, {}, _dotenv(None) | dict(os.environ))).workspace)
    runs = workspace.runs()
    matches = [run for run in runs if run.id == name] or [run for run in runs if run.id.startswith(name)]
    if not matches:
        raise NotFound(f"{name} is neither a checkpoint nor a run in {workspace.checkpoints}")
    if len(matches) > 1:
        raise BadInput(f"{name} could be any of: {', '.join(run.id for run in matches)}")
    return matches[0], workspace


def connect(
    settings: Settings, workspace: Workspace | None = None, config: "RunConfig | None" = None
) -> AbstractAsyncContextManager["Runtime"]:
    """A runtime for one command. `config` serves calls that belong to no run."""
    from ari.services import load_service
    from ari_shared.config.run import RunConfig
    from ari_shared.logs import configure_logging
    from ari_shared.runtime import open_runtime

    configure_logging(settings.log_level, to_stderr=False)
    return open_runtime(settings, load_service, workspace=workspace, defaults=config or load(RunConfig, {}, os.environ))

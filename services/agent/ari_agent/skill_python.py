"""The Python that runs a skill's `server.py`: ARI's own, or an environment made from the skill's requirements."""

import ast
import asyncio
import os
import re
import sys
import tomllib
import venv
from pathlib import Path

from ari_shared.base import files
from ari_shared.base.errors import BadInput
from ari_shared.base.locks import locked
from ari_shared.base.python_source import parse_python
from ari_shared.base.text import read_text
from ari_shared.runtime.runtime import Runtime
from ari_shared.store.workspace import digest

INSTALL_SECONDS = 1800
_FOR_PIP = re.compile(r"PATH|HOME|TMPDIR|SSL_CERT_FILE|PIP_.*|(?i:.*_proxy)")
_FAST_MCP = {"mcp.server.fastmcp": "mcp<2", "fastmcp": "fastmcp"}
"""By module, what provides it. ARI's own `mcp` has no FastMCP."""


async def command_for(runtime: Runtime, folder: Path) -> list[str]:
    script = next((path for name in ("server.py", "src/server.py") if (path := folder / name).is_file()), None)
    if script is None:
        raise BadInput(f"{folder} holds no server.py")
    listed, imports = folder / "requirements.txt", _imports(script)
    wanted = ["--requirement", str(listed)] if listed.is_file() else _dependencies(folder / "pyproject.toml")
    wanted += [package for module, package in _FAST_MCP.items() if module in imports]
    if not wanted:
        return [sys.executable, str(script)]
    wanted += ["mcp"] if "mcp" in imports else []
    name = digest(str([wanted, listed.is_file() and read_text(listed), sys.version]))
    home = runtime.workspace.cache("skills").absolute() / name
    async with locked(home.with_suffix(".lock")):
        if not (home / "installed").exists():
            await _install(runtime, home, wanted, folder)
            files.write(home / "installed", "")
    return [str(home / "bin/python"), str(script)]


def _dependencies(project: Path) -> list[str]:
    stated = tomllib.loads(read_text(project)) if project.is_file() else {}
    return list(stated.get("project", {}).get("dependencies", []))


def _imports(script: Path) -> set[str]:
    """With the packages above each."""
    names = []
    for node in ast.walk(parse_python(script.read_bytes(), str(script))):
        if isinstance(node, ast.Import):
            names += [one.name for one in node.names]
        elif isinstance(node, ast.ImportFrom):
            names += [f"{node.module}.{one.name}" for one in node.names]
    names += ["mcp.server.fastmcp"] if "mcp.server.FastMCP" in names else []
    return {name.rsplit(".", cut)[0] for name in names for cut in range(name.count(".") + 1)}


async def _install(runtime: Runtime, home: Path, wanted: list[str], folder: Path) -> None:
    """A package's build script runs here, so pip sees no key."""
    await asyncio.to_thread(venv.create, home, clear=True, symlinks=True)
    offline = runtime.settings.offline
    pip = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "pip", "--python", home / "bin/python", "install", "--quiet", "--no-input"),
        *("--disable-pip-version-check", *["--no-index"] * offline, *wanted),
        cwd=folder,
        env={name: value for name, value in os.environ.items() if _FOR_PIP.fullmatch(name)},
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.DEVNULL,
        stderr=asyncio.subprocess.PIPE,
    )
    try:
        _, said = await asyncio.wait_for(pip.communicate(), INSTALL_SECONDS)
    except TimeoutError:
        said = b"it took too long"
    finally:
        if pip.returncode is None:
            pip.kill()
    if await pip.wait():
        why = ", as ARI_OFFLINE forbids downloads; run `ari skills-list` once without it" if offline else ""
        raise BadInput(f"pip could not install its requirements{why}: {said.decode(errors='replace').strip()[-300:]}")

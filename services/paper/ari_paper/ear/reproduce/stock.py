"""What the reader has to bring: withheld files, datasets, the repository and packages."""

from __future__ import annotations

import hashlib
import os
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path
from typing import Any

from ari_paper.ear.reproduce.measuring import is_program, say
from ari_shared.store.datasets import file_hash, has_hash


def check_datasets(parts: list[dict[str, Any]]) -> None:
    for name, expected in {one["path"]: one["sha256"] for part in parts for one in part["datasets"].values()}.items():
        if not Path(name).exists():
            sys.exit(
                f"The dataset {name} is not in the bundle. Put or link it beside reproduce.sh (SHA-256 {expected})."
            )
        if not has_hash(Path(name), expected):
            sys.exit(f"{name} is not the dataset that was measured, whose SHA-256 is {expected}.")


def take_stock(recipe: dict[str, Any]) -> None:
    """Checks the withheld files that the reader has put in place. Those that no code names are done without."""
    withheld, found, said = recipe["withheld"], {}, []
    for place, one in withheld.items():
        if Path(place).is_file():
            if file_hash(Path(place)) != one["sha256"]:
                sys.exit(f"{place} is not the file that was measured, whose SHA-256 is {one['sha256']}.")
            found[one["sha256"]] = place
    for part in filter(None, [*recipe["nodes"], *recipe["programs"].values(), *recipe["scorers"].values()]):
        lacking = []
        for name, place in list(part["files"].items()):
            one = withheld.get(place)
            if one and one["sha256"] in found:
                part["files"][name] = found[one["sha256"]]
            elif one and one["needed"]:
                lacking.append(f"Put {name} ({one['size']} bytes, SHA-256 {one['sha256']}) at {Path(place).absolute()}")
            elif one:
                said.append(f"Trying without {place}, which is withheld. If the code reads it, the values will differ.")
                del part["files"][name]
        for kind in ("executable", "compiled"):
            part[kind] = [name for name in part[kind] if name in part["files"]]
        if lacking:
            text = "\n".join(["The authors have withheld files that are needed; ask them.", *lacking])
            if part.get("role") == "best":
                sys.exit(text)
            said.append(text)
    for text in dict.fromkeys(said):
        say(text)


def git(*arguments: str) -> str | None:
    """What it printed, if it succeeded."""
    done = subprocess.run(["git", *arguments], capture_output=True) if shutil.which("git") else None
    return os.fsdecode(done.stdout) if done and not done.returncode else None


def files_under(path: Path) -> list[Path]:
    paths = path.rglob("*") if path.is_dir() and not path.is_symlink() else [path]
    return [one for one in paths if one.is_file() and not one.is_symlink()]


def repository_files(about: dict[str, Any], scratch: Path) -> dict[str, str]:
    """The files that the change is laid over: those of the commit, or else of the reader's folder as it is."""
    place = os.environ.get("ARI_REPOSITORY") or ("repository" if Path("repository").is_dir() else about["url"])
    if not place:
        sys.exit(f"The bundle holds only a change. Set ARI_REPOSITORY to the repository, at {about['statement']}.")
    folder, is_copy = Path(place).resolve(), place == "repository" and not Path(place, ".git").exists()
    if about["commit"] and not is_copy:
        git("clone", "-n", "--", (git("-C", place, "rev-parse", "--show-toplevel") or place).strip(), str(scratch))
        if (scratch / ".git").exists() and git("-C", str(scratch), "checkout", "--detach", about["commit"]) is not None:
            folder = scratch / about["prefix"]
    if not folder.is_dir():
        sys.exit(f"{place} is neither a folder nor a repository with {about['statement']}.")
    listed = None if is_copy else git("-C", str(folder), "ls-files", "-zco", "--exclude-standard")
    found = {}
    for top in listed.rstrip("\0").split("\0") if listed else ["."]:
        for path in files_under(folder / top):
            name = path.relative_to(folder).as_posix()
            if name not in about["left_out"] and not {".git", "__pycache__"} & set(name.split("/")):
                found[name] = str(path)
    lines = [f"{file_hash(Path(path))}  {name}\n" for name, path in sorted(found.items())]
    if hashlib.sha256(os.fsencode("".join(lines))).hexdigest() != about["sha256"]:
        say(f"The files in {place} differ from those that were measured, which were: {about['statement']}.")
    return found


def add_repository(node: dict[str, Any], files: dict[str, str], never: str) -> None:
    others = {*node["files"], *node["deleted"], *node["links"]}
    unchanged = {name: path for name, path in files.items() if name not in others}
    node["files"].update(unchanged)
    node["executable"] += [name for name, path in unchanged.items() if os.stat(path).st_mode & 0o100]
    if "for_scorer" in node:
        node["for_scorer"] += [
            name for name, path in unchanged.items() if not (never and is_program(Path(path), never))
        ]


def is_installed(pin: str) -> bool:
    name, _, version = pin.partition("==")
    try:
        return metadata.version(name) == version
    except metadata.PackageNotFoundError:
        return False


def search_path(pins: list[str]) -> str:
    """A PATH whose python3 has the pinned packages."""
    path = os.environ.get("PATH", os.defpath)
    if all(map(is_installed, pins)):
        return path
    venv = Path(".venv").absolute()
    stamp = venv / "pins.txt"
    if not stamp.exists() or stamp.read_text() != "\n".join(pins):
        say("Installing the pinned packages into .venv")
        pip = [str(venv / "bin/python3"), "-m", "pip", "install", "--quiet", "--no-deps", "--", *pins]
        if subprocess.call([sys.executable, "-m", "venv", str(venv)]) or subprocess.call(pip):
            sys.exit("The packages could not be installed. Install requirements.txt yourself, and run this again.")
        stamp.write_text("\n".join(pins))
    return f"{venv / 'bin'}{os.pathsep}{path}"


def is_here(part: dict[str, Any]) -> bool:
    paths = [*part["files"].values(), *(one["path"] for one in part["datasets"].values())]
    return all(Path(name).exists() for name in paths)

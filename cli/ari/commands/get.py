"""Taking things out of a run: `ari get` and `ari export`."""

import os
import sys
from pathlib import Path, PurePosixPath
from typing import Annotated

import typer

from ari.commands.desk import NamedRun, open_run
from ari.host.arguments import RunArgument
from ari.terminal import display
from ari_shared.base.errors import AriError, BadInput
from ari_shared.base.operations import Nothing
from ari_shared.contracts.paper import EXPORT_LATEX


def get(
    context: typer.Context,
    name: RunArgument,
    path: Annotated[str | None, typer.Argument(help="Such as full_paper.pdf. Without one, all are listed.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A file or a folder for it; - prints it.")
    ] = None,
) -> None:
    """List a run's files, or fetch one."""
    run = open_run(context, name)
    if path is None:
        for file in run.desk.files(run.id):
            typer.echo(f"{file.size:>12,}  {display.printable(file.path)}")
        return
    if output == Path("-"):
        sys.stdout.buffer.writelines(run.desk.chunks(run.id, path))
        return
    typer.echo(_download(run, path, output or Path()))


def _download(run: NamedRun, path: str, output: Path) -> Path:
    target = _target(output, PurePosixPath(path).name)
    draft = target.with_name(f".{target.name}.{os.getpid()}.part")
    try:
        with draft.open("wb") as written:
            written.writelines(run.desk.chunks(run.id, path))
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
    return target


def _target(output: Path, name: str) -> Path:
    """Only a plain file that was named is replaced."""
    if output.is_dir():
        if (output / name).exists():
            raise BadInput(f"{output / name} exists already; name the place with --output")
        return output / name
    if not output.parent.is_dir():
        raise BadInput(f"there is no folder {output.parent}")
    if output.exists() and not output.is_file():
        raise BadInput(f"{output} is not a plain file; `-o -` prints to standard output")
    return output


def export(
    context: typer.Context,
    name: RunArgument,
    branch: Annotated[
        str | None, typer.Option(metavar="NAME", help="Add this branch, with one commit for each gain that was kept.")
    ] = None,
    repo: Annotated[Path | None, typer.Option(help="The checkout that gets it. [default: the goal's]")] = None,
    latex: Annotated[
        Path | None, typer.Option(metavar="FILE.zip", help="Pack the paper's sources, for Overleaf or arXiv.")
    ] = None,
) -> None:
    """Take a run's results into your own work."""
    if branch is None and latex is None:
        raise BadInput("say what to export: --branch NAME or --latex paper.zip")
    run = open_run(context, name, alone=True)
    if latex is not None:
        _latex(run, latex)
    if branch is not None:
        _branch(run, branch, repo)


def _latex(run: NamedRun, target: Path) -> None:
    packed = run.call(EXPORT_LATEX, Nothing())
    saved = _download(run, packed.zip_path, target)
    typer.echo(f"{saved} holds {len(packed.files)} files. Unpacked, they compile with `latexmk`.")


def _branch(run: NamedRun, branch: str, repo: Path | None) -> None:
    from ari.host.branching import add_branch

    changes = run.desk.changes(run.id)
    if not changes.gains:
        raise AriError(f"no change was kept, so no branch was added. {changes.verdict}")
    top = add_branch(changes, branch, repo)
    lines = [f"Branch {branch} in {top} starts from {changes.source.statement}."]
    commits = [*filter(None, [changes.uncommitted]), *changes.gains]
    lines += [f"  {commit.message.splitlines()[0]}" for commit in commits]
    typer.echo("\n".join(map(display.printable, [*lines, changes.verdict])))

"""`ari ear`: curate, publish and promote a run's bundle. On this machine, it uses its user's own credentials."""

import shlex
from pathlib import Path
from typing import Annotated, Literal

import typer

from ari.commands.desk import NamedRun, open_run
from ari.host.arguments import JsonOption, RunArgument
from ari.terminal.display import print_json
from ari_shared.base.errors import NotFound
from ari_shared.base.files import validating
from ari_shared.bundle.manifest import Manifest, parse_manifest
from ari_shared.config.publishing import BackendName
from ari_shared.config.visibility import in_effect
from ari_shared.contracts import publishing
from ari_shared.contracts.publishing import Artifact, Published, PublishRecord
from ari_shared.store.bundle_paths import BundlePaths
from ari_shared.store.workspace import Run

group = typer.Typer()

Which = Annotated[Artifact, typer.Option(help="The code and data (ear), or the research artifact (ara).")]


def _show(record: PublishRecord) -> None:
    rows = {
        "backend": record.backend + (" (dry run: nothing was sent)" if record.dry_run else ""),
        "ref": record.ref,
        "bundle_sha256": record.bundle_sha256,
        "visibility": "on this machine only" if record.backend == "local-tarball" else in_effect(record.visibility),
        "doi": record.doi,
        "problem": record.extra.get("promote_error") or record.extra.get("publish_error"),
    }
    if not record.dry_run:
        rows["fetch with"] = _clone_command(record)
    typer.echo("\n".join(f"{name + ':':<15}{value}" for name, value in rows.items() if value))
    for one in record.earlier:
        typer.echo(f"{'earlier:':<15}{in_effect(one.visibility)}, {_clone_command(one)}")


def _clone_command(record: PublishRecord) -> str:
    where = ["--registry", record.registry_address] if record.registry_address else []
    return shlex.join(["ari", "clone", record.ref, "--expect-sha256", record.bundle_sha256, *where])


def _show_outcome(outcome: Published, as_json: bool) -> None:
    if outcome.record is None:
        raise NotFound(str(outcome.skipped_reason))
    print_json(outcome.record) if as_json else _show(outcome.record)
    for notice in filter(None, [outcome.skipped_reason, *outcome.notices]):
        typer.echo(notice, err=True)


def _read(run: NamedRun, artifact: Artifact, which: Literal["manifest", "record"]) -> bytes | None:
    relative = BundlePaths(Run(run.id, Path(), Path()), artifact)
    try:
        return b"".join(run.desk.chunks(run.id, str(getattr(relative, which))))
    except NotFound:
        return None


def _manifest(run: NamedRun, artifact: Artifact) -> Manifest | None:
    data = _read(run, artifact, "manifest")
    return None if data is None else parse_manifest(data)


def _record(run: NamedRun, artifact: Artifact) -> PublishRecord | None:
    if isinstance(run.place, Run):  # a local ref follows a checkpoint that was moved
        return BundlePaths(run.place, artifact).read_record()
    data = _read(run, artifact, "record")
    return None if data is None else PublishRecord.model_validate_json(data)


def _curate(run: NamedRun, artifact: Artifact) -> tuple[publishing.Curated, Manifest]:
    curated = run.call(publishing.CURATE_EAR, publishing.Curate(artifact=artifact))
    if curated.skipped_reason or not (manifest := _manifest(run, artifact)):
        raise NotFound(f"run {run.id} has no {artifact}/ to curate")
    return curated, manifest


@group.command()
def curate(
    context: typer.Context,
    name: RunArgument,
    show_files: Annotated[bool, typer.Option("--show-files", help="List the selected files.")] = False,
    artifact: Which = "ear",
    as_json: JsonOption = False,
) -> None:
    """Select the files to publish, scan them for secrets, and fix their digest."""
    run = open_run(context, name, alone=True)
    curated, manifest = _curate(run, artifact)
    folder, excluded = run.path(str(curated.ear_published_dir)), curated.excluded_count
    if as_json:
        places = {"ear_published_dir": folder, "manifest_path": run.path(str(curated.manifest_path))}
        chosen = {"included_files": [entry.path for entry in manifest.files], "excluded_count": excluded}
        print_json({**places, "bundle_sha256": manifest.bundle_sha256, **chosen, "skipped": False})
        return
    typer.echo(f"curated to {folder}\nbundle_sha256: {manifest.bundle_sha256}")
    typer.echo(f"files:         {len(manifest.files):,} ({manifest.size:,} bytes); {excluded:,} denied or excluded")
    for entry in manifest.files if show_files else ():
        typer.echo(f"{entry.size:>13,}  {entry.path}")
    if not manifest.files:
        typer.echo("No file is selected: see `include` in publish.yaml.", err=True)


@group.command()
def status(context: typer.Context, name: RunArgument, artifact: Which = "ear", as_json: JsonOption = False) -> None:
    """Show what is curated and what is published."""
    run = open_run(context, name)
    manifest, record = _manifest(run, artifact), _record(run, artifact)
    outdated = bool(manifest and record and manifest.bundle_sha256 != record.bundle_sha256)
    if as_json:
        curated = manifest and {"bundle_sha256": manifest.bundle_sha256, "files": len(manifest.files), **manifest.about}
        print_json({"curated": curated, "published": record, "outdated": outdated})
        return
    if manifest:
        typer.echo(f"curated:       {len(manifest.files):,} files, {manifest.size:,} bytes, {manifest.bundle_sha256}")
    else:
        typer.echo("curated:       no; `ari ear curate` does that")
    if record:
        _show(record)
    else:
        typer.echo("published:     no; `ari ear publish` does that")
    if outdated:
        typer.echo("The curated files are no longer the published ones; publish again.")


@group.command()
def publish(
    context: typer.Context,
    name: RunArgument,
    backend: Annotated[BackendName | None, typer.Option(help="Default: the last one, or the configured one.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Pack, but send nothing.")] = False,
    artifact: Which = "ear",
    as_json: JsonOption = False,
) -> None:
    """Publish the curated bundle, staged: only you can fetch it. Curates first if that was never done."""
    run = open_run(context, name, alone=True)
    if _manifest(run, artifact) is None:
        _curate(run, artifact)
    request = publishing.Publish(artifact=artifact, backend=backend, dry_run=dry_run)
    _show_outcome(run.call(publishing.PUBLISH_EAR, request), as_json)


@group.command()
def promote(
    context: typer.Context,
    name: RunArgument,
    target: Annotated[
        str | None,
        typer.Option(
            help="public, unlisted, private-token or embargoed-until:YYYY-MM-DD. "
            "Default: the visibility in publish.yaml, else public."
        ),
    ] = None,
    artifact: Which = "ear",
    as_json: JsonOption = False,
) -> None:
    """Make a staged bundle visible to others. Going public cannot be undone."""
    with validating("ari ear promote"):
        request = publishing.Promote(artifact=artifact, target=target)
    _show_outcome(open_run(context, name, alone=True).call(publishing.PROMOTE_EAR, request), as_json)

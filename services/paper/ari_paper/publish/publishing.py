"""Publishing and promoting, the same for every backend. The functions block."""

import os
import tarfile
from pathlib import Path
from typing import get_args

from ari_paper.publish.backend import Backend, LocalTarball, Parcel
from ari_paper.publish.curate import read_manifest, require_no_withheld_data, workroom
from ari_paper.publish.to_github import GitHub
from ari_shared.base import files
from ari_shared.base.errors import AriError, BadInput, NotFound
from ari_shared.bundle.manifest import MANIFEST, parse_manifest
from ari_shared.bundle.pack import pack, packed_manifest
from ari_shared.bundle.withholding.policy import read_policy
from ari_shared.config.process import Settings
from ari_shared.config.publishing import BackendName
from ari_shared.config.visibility import checked_visibility, is_downgrade, timestamp
from ari_shared.contracts.publishing import Backends, PublishRecord
from ari_shared.store.bundle_paths import BundlePaths
from ari_shared.store.clearance import require_clearance

LOCAL: BackendName = "local-tarball"


def publish(
    paths: BundlePaths, settings: Settings, name: str | None = None, *, dry_run: bool = False, instead: str = ""
) -> PublishRecord:
    """Always staged. A dry run sends nothing, and never takes the place of a real record.

    `instead` is why the chosen backend did not take the bundle. It stays the chosen one.
    """
    name = name or chosen_backend(paths)
    dry_run = dry_run or settings.publishing.dry_run
    if not dry_run:
        _require_repository_allowed(paths, name)
    backend = _backend(name, paths, settings)
    about = {"publish_error": instead} if instead else {"configured_backend": read_policy(paths.run).backend}
    require_clearance(paths.run)
    with workroom(paths) as room:
        parcel = _parcel(paths, name, room)
        placed = backend.rehearse(parcel) if dry_run else backend.stage(parcel)
        earlier = parcel.earlier if parcel.earlier and parcel.earlier.ref == placed.ref else None
        record = PublishRecord(
            backend=name,
            ref=placed.ref,
            bundle_sha256=parcel.manifest.bundle_sha256,
            visibility=placed.visibility,
            timestamp=earlier.timestamp if earlier else timestamp(),
            dry_run=dry_run,
            extra={"tarball_sha256": parcel.tarball_sha256, **about, **placed.extra},
            earlier=_promoted_before(paths, parcel.manifest.bundle_sha256, name),
            promoted_at=earlier.promoted_at if earlier and placed.visibility != "staged" else None,
        )
        if not dry_run:
            if name == LOCAL:  # it has to be durable only where it is the one copy
                with parcel.tarball.open("rb") as file:
                    os.fsync(file.fileno())
            parcel.tarball.replace(paths.tarball)
            save_record(paths, record)
        elif (standing := paths.read_record()) is None or standing.dry_run:
            files.write_json(paths.record, record)
    return record


def _require_repository_allowed(paths: BundlePaths, name: str) -> None:
    if name != LOCAL and paths.run.snapshots.base and not read_policy(paths.run).repository:
        raise BadInput(
            "the bundle holds the files that were changed in your repository; if they may be published, "
            f"put `repository: true` in {paths.run.file('ear/publish.yaml')} or under `publish:`"
        )


def chosen_backend(paths: BundlePaths) -> BackendName:
    """A server that the user named stands until the `publish` settings name another."""
    configured = read_policy(paths.run).backend
    last = next((one for one in reversed(_history(paths)) if "publish_error" not in one.extra), None)
    stands = last and last.backend != LOCAL and last.extra.get("configured_backend", LOCAL) == configured
    return next((name for name in get_args(BackendName) if last and stands and name == last.backend), configured)


def _history(paths: BundlePaths) -> list[PublishRecord]:
    return [PublishRecord.model_validate(line) for line in files.read_lines(paths.history)[0]]


def _promoted_before(paths: BundlePaths, digest: str, backend: str) -> list[PublishRecord]:
    latest = {(one.bundle_sha256, one.backend): one for one in _history(paths) if one.visibility != "staged"}
    return [one.model_copy(update={"earlier": []}) for key, one in latest.items() if key != (digest, backend)]


def backends_for(paths: BundlePaths, settings: Settings) -> Backends:
    def refusal(name: str) -> str:
        try:
            _require_repository_allowed(paths, name)
            _backend(name, paths, settings).require_ready()
        except AriError as error:
            return str(error)
        return ""

    refusals = {name: refusal(name) for name in get_args(BackendName)}
    return Backends(default=chosen_backend(paths), refusals=refusals, promotes_to=_usual_target(paths))


def _usual_target(paths: BundlePaths) -> str:
    visibility = read_policy(paths.run).visibility
    return "public" if visibility == "staged" else visibility


def promote(paths: BundlePaths, settings: Settings, target: str | None = None) -> PublishRecord:
    try:
        target = checked_visibility(target or _usual_target(paths))
    except ValueError as error:
        raise BadInput(str(error)) from None
    with workroom(paths):
        record = paths.read_record()
        if record is None or record.dry_run:
            raise NotFound(f"{paths.artifact}/ of {paths.run.id} is not published yet; `ari ear publish` does that")
        if target == "staged" or is_downgrade(record.visibility, target):
            raise BadInput(f"{record.ref} is {record.visibility}, so {target} would not be a promotion")
        if settings.publishing.dry_run:
            raise BadInput("ARI_PUBLISH_DRYRUN is set, so nothing is promoted")
        require_clearance(paths.run)
        _check_what_is_staged(paths, record)
        try:
            placed = _backend(record.backend, paths, settings).promote(record, target)
        except AriError as error:
            record.promote_failed_at, record.extra["promote_error"] = timestamp(), str(error)
            save_record(paths, record)
            raise
        record.ref, record.visibility = placed.ref, placed.visibility
        record.promoted_at, record.promote_failed_at = None if record.backend == LOCAL else timestamp(), None
        record.extra = {key: value for key, value in record.extra.items() if key != "promote_error"} | placed.extra
        save_record(paths, record)
    return record


def _check_what_is_staged(paths: BundlePaths, record: PublishRecord) -> None:
    """The staged bytes count, not the curated ones, which may have changed since."""
    if paths.manifest.exists() and (curated := read_manifest(paths)).bundle_sha256 == record.bundle_sha256:
        require_no_withheld_data(paths, curated)
    elif paths.tarball.exists():
        with tarfile.open(paths.tarball) as archive:
            if lock := archive.extractfile(MANIFEST):
                require_no_withheld_data(paths, parse_manifest(lock.read()))


def save_record(paths: BundlePaths, record: PublishRecord) -> None:
    files.append_line(paths.history, {"version": 1, **record.model_dump(exclude={"earlier"})})
    files.write_json(paths.record, record)


def _backend(name: str, paths: BundlePaths, settings: Settings) -> Backend:
    given = (paths, read_policy(paths.run), settings)
    match name:  # httpx is imported only for a bundle that leaves the machine
        case "local-tarball":
            return LocalTarball(*given)
        case "gh":
            return GitHub(*given)
        case "ari-registry":
            from ari_paper.publish.to_registry import AriRegistry

            return AriRegistry(*given)
        case "zenodo":
            from ari_paper.publish.to_zenodo import Zenodo

            return Zenodo(*given)
    raise BadInput(f"there is no backend {name}; there are {', '.join(get_args(BackendName))}")


def _parcel(paths: BundlePaths, backend: str, room: Path) -> Parcel:
    manifest = read_manifest(paths)
    if not manifest.files:
        raise BadInput("the curated bundle is empty: `include` in publish.yaml selects no file")
    require_no_withheld_data(paths, manifest)
    tarball = room / "bundle.tar.gz"
    with tarball.open("xb") as file:
        sha256 = pack(paths.curated, manifest, file)
    (room / MANIFEST).write_bytes(packed_manifest(manifest))
    same = [one for one in _history(paths) if one.backend == backend and one.extra.get("tarball_sha256") == sha256]
    return Parcel(tarball, sha256, manifest, room / MANIFEST, same[-1] if same else None)

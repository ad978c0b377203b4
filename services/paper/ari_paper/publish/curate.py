"""Copies the selected files to `<artifact>_published/`, and fixes their digest in `manifest.lock`."""

import hashlib
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from ari_paper.publish.archives import is_archive, leak_in
from ari_paper.secret_scan import Scanner
from ari_shared.base import files
from ari_shared.base.errors import BadInput, NotFound
from ari_shared.bundle.manifest import MANIFEST, Entry, Manifest, checked_path, parse_manifest
from ari_shared.bundle.members import walk
from ari_shared.bundle.streams import file_pieces
from ari_shared.bundle.verify import Limits, plain_mode
from ari_shared.bundle.withholding.policy import NEVER_CONTENT, POLICY_FILE, globs, is_denied, read_policy
from ari_shared.bundle.withholding.withheld import Withheld
from ari_shared.config.publishing import PublishConfig
from ari_shared.config.visibility import timestamp
from ari_shared.store.bundle_paths import BundlePaths
from ari_shared.store.datasets import content_hash
from ari_shared.store.layout import UNFINISHED

_RECORDED = {"visibility", "required", "auto_promote", "max_file_mb", "license", "backend"}


@contextmanager
def workroom(paths: BundlePaths) -> Iterator[Path]:
    """An empty folder beside the artifact. Whoever holds it is alone in curating, publishing or promoting."""
    folder = paths.run.file(f".{paths.artifact}_publishing")
    with FileLock(folder.with_suffix(".lock"), thread_local=False):
        shutil.rmtree(folder, ignore_errors=True)  # left by a crash
        folder.mkdir()
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def is_generated(paths: BundlePaths) -> bool:
    return paths.source.is_dir() and any(entry.name != POLICY_FILE for entry in paths.source.iterdir())


def read_manifest(paths: BundlePaths) -> Manifest:
    if not paths.manifest.is_file():
        raise NotFound(f"{paths.artifact}/ of {paths.run.id} is not curated yet; `ari ear curate` does that")
    return parse_manifest(paths.manifest.read_bytes())


def curate(paths: BundlePaths) -> Manifest:
    """A failure leaves an earlier curation as it was."""
    if not paths.source.is_dir():
        raise NotFound(f"run {paths.run.id} has no {paths.artifact}/ to curate")
    policy = read_policy(paths.run, paths.artifact)
    with workroom(paths) as room:
        _require_whole(paths)
        selected, excluded = _select(paths, policy, Withheld(paths.run))
        draft = room / "new"
        manifest = Manifest.of(
            _copy_all(paths, selected, draft, policy),
            checkpoint_id=paths.run.id,
            created_at=timestamp(),
            publish=policy.model_dump(include=_RECORDED),
            excluded_count=excluded,
        )
        files.write(draft / MANIFEST, manifest.encode())
        if paths.curated.exists():
            paths.curated.rename(room / "old")
        draft.rename(paths.curated)
        files.sync_folder(paths.curated.parent)
    return manifest


def _require_whole(paths: BundlePaths) -> None:
    if (paths.source / UNFINISHED).exists():
        command = "ari call generate_ear --run" if paths.artifact == "ear" else "ari ara export"
        raise BadInput(
            f"{paths.artifact}/ is not whole, since its making did not end; `{command} {paths.run.id}` makes it"
        )


def _select(paths: BundlePaths, policy: PublishConfig, withheld: Withheld) -> tuple[dict[str, int], int]:
    """Each selected file's mode, and how many were included but then taken out."""
    included, excluded = globs(policy.include), globs(policy.exclude)
    selected, taken_out = {}, 0
    for name, status in walk(paths.source):
        if name in NEVER_CONTENT or not included.match(name):
            continue
        if is_denied(name) or excluded.match(name) or _holds_data(paths, name, status, withheld):
            taken_out += 1
        elif not stat.S_ISREG(status.st_mode):
            raise BadInput(f"{paths.artifact}/{name} is a link or a special file; put a copy there, or exclude it")
        elif status.st_size > policy.max_file_mb * 2**20:
            raise BadInput(
                f"{paths.artifact}/{name} has {status.st_size:,} bytes, above max_file_mb ({policy.max_file_mb} MiB); "
                f"raise that in {POLICY_FILE}, or exclude the file"
            )
        else:
            selected[checked_path(name)] = plain_mode(status.st_mode)
    if len(selected) > Limits.files:
        raise BadInput(f"{len(selected):,} files are selected, but `ari clone` takes at most {Limits.files:,}")
    return selected, taken_out


def _holds_data(paths: BundlePaths, name: str, status: os.stat_result, withheld: Withheld) -> bool:
    """Such as the files that were put there for `reproduce.sh`, and what it made of them."""
    if withheld.has_data and name.startswith("reproduced/"):
        return True
    if any(name.startswith(f"{one.name}/") for one in withheld.datasets):
        return True
    path = paths.source / name
    is_file = stat.S_ISREG(status.st_mode) or path.is_file()
    return is_file and path.stat().st_size in withheld.sizes and content_hash(path) in withheld.hashes


def require_no_withheld_data(paths: BundlePaths, manifest: Manifest) -> None:
    """It may have been curated under another `publish.data`, or by a release that shipped all data."""
    hashes = Withheld(paths.run).hashes
    if held := next((entry.path for entry in manifest.files if entry.sha256 in hashes), None):
        again = "" if paths.artifact == "ear" else f"`ari ara export {paths.run.id}`, then "
        raise BadInput(
            f"the bundle holds {held}, which is your data. Name it under `data` in the publish settings, "
            f"or leave it out: {again}curate and publish again"
        )


def _copy_all(paths: BundlePaths, selected: dict[str, int], draft: Path, policy: PublishConfig) -> list[Entry]:
    for folder in {name.rpartition("/")[0] for name in selected}:
        (draft / folder).mkdir(parents=True, exist_ok=True)
    allowed, source = globs(policy.allow_secrets), paths.source
    entries, leaks = [], []
    for name, mode in sorted(selected.items()):
        entry, leak = _copy(source, draft, name, mode)
        entries.append(entry)
        if leak and not allowed.match(name):
            leaks.append(f"{paths.artifact}/{name}{leak}")
    if leaks:
        more = f"; and {len(leaks) - 10:,} more files" if leaks[10:] else ""
        cure = f"Remove it, exclude the file, or list the file under allow_secrets in {POLICY_FILE}"
        raise BadInput(f"{'; '.join(leaks[:10])}{more}. {cure}")
    return entries


def _copy(source: Path, draft: Path, name: str, mode: int) -> tuple[Entry, str]:
    """One read serves the copy, the hash and the scan, so that all three are of the same bytes."""
    digest, scanner, head = hashlib.sha256(), Scanner(), b""
    with open(f"{draft}/{name}", "xb") as file:
        os.fchmod(file.fileno(), mode)
        for piece in file_pieces(f"{source}/{name}"):
            head = head or piece[:512]
            digest.update(piece)
            scanner.feed(piece)
            file.write(piece)
        entry = Entry(name, digest.hexdigest(), file.tell())
    if is_archive(head) and (inside := leak_in(draft / name)):
        return entry, f" holds {inside}"
    return entry, f":{scanner.leak.line} holds what looks like {scanner.leak.kind}" if scanner.leak else ""

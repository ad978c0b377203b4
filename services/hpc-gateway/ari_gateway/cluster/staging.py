"""Files to and from a cluster. A run keeps what it has sent, by content hash, so only what changed travels."""

import asyncio
import hashlib
import os
import re
import shlex
import shutil
import tarfile
import uuid
from collections.abc import Container, Sequence
from dataclasses import dataclass
from pathlib import Path

from ari_gateway.attempt import Attempt
from ari_gateway.cluster.login_node import LoginNode
from ari_gateway.executor import Job, Mount
from ari_shared.base.errors import BadInput
from ari_shared.store.snapshots import Entry, differing, folders_of, keep_only, relative_path, stays_inside
from ari_shared.store.workspace import Run

_q = shlex.quote
_PART = "--ari-part--\0"
_LOOKS = "find data -printf '%y %s %T@ %C@ %P\\0' | LC_ALL=C sort -z | sha256sum"
"""No write, rename or change of mode leaves a file's ctime as it was."""
_INTACT = f'[ "$({_LOOKS})" = "$(cat seal)" ]'
_LIST = """\
cd {step} 2>/dev/null || exit 0
for log in stdout stderr; do
  size=$(stat -c %s $log 2>/dev/null) || size=0
  if [ $size -le {limit} ]; then cat $log 2>/dev/null
  else head -c {half} $log; printf '\\n[%d bytes cut]\\n' $((size - 2 * {half})); tail -c {half} $log; fi >$log.kept
done
chmod -R u+rwX job 2>/dev/null; cd job || exit
walk() {{ find . -mindepth 1 \\( -name __pycache__ {pruned} \\) -prune -o "$@"; }}
walk -printf '%y %m %s %P\\0%l\\0' | head -c 100M
printf -- '--ari-part--\\0'
walk -type f -size -{most_mb}M -exec sha256sum {{}} +; true
"""


@dataclass(frozen=True)
class _Listed:
    name: str
    kind: str
    executable: bool
    size: int
    sha256: str
    target: str


async def send_files(node: LoginNode, objects: str, jobs: Sequence[Job], steps: Sequence[str]) -> None:
    """Make each step's working directory. A repository travels as one archive, and its changes file by file."""
    run, store = jobs[0].run, jobs[0].run.snapshots
    base, sources, lines = store.base_entries, dict[str, Path](), ["set -e"]

    def there(sha256: str, path: Path) -> str:
        sources[sha256] = path
        return _q(str(path) if node.shares_files else f"{objects}/{sha256}")

    for step, job in zip(steps, jobs, strict=True):
        manifest = store.manifest(job.request.snapshot)
        lines += [f"mkdir -p {_q(step)}/{{job,tmp,scripts}}; cd {_q(step)}/job"]
        own, changed = manifest.files, differing(base, manifest.files)
        if 2 * len(changed) < len(base):
            async with node.locks[str(run.spares)]:
                archive = await asyncio.to_thread(_archive, run)
            lines += [f"tar -xpmf {there(archive.stem, archive)} --no-same-owner"]
            lines += [f"rm -f ./{_q(name)}" for name in changed if name in base]
            lines += [f"rm -rf ./{_q(name)}" for name in sorted(folders_of(base) - folders_of(own))]
            own = {name: own[name] for name in changed if name in own}
        lines += [f"mkdir -p ./{_q(name)}" for name in sorted(folders_of(own) | set(manifest.empty_folders))]
        for name, entry in own.items():
            if entry.link:
                lines.append(f"ln -s -- {_q(store.target(name, entry))} ./{_q(name)}")
            else:
                source = there(entry.sha256, store.object_path(entry.sha256))
                lines.append(f"install -m {755 if entry.executable else 644} {source} ./{_q(name)}")
        # So that `make` never measures a stale binary.
        lines += [f"touch -d '1 hour ago' ./{_q(name)}" for name, entry in manifest.files.items() if entry.compiled]
    if sources and not node.shares_files:
        # Checked, not trusted: an earlier job could have written there.
        script = f"mkdir -p {_q(objects)} && cd {_q(objects)} || exit\necho {' '.join(sources)} | xargs sha256sum; true"
        present = set(re.findall(r"^(\w{64})  \1$", await node.must(script, "look at its files"), re.MULTILINE))
        await node.upload({f"{objects}/{one}": path for one, path in sources.items() if one not in present})
    await node.must("\n".join(lines), "make a job's directory")


def _archive(run: Run) -> Path:
    """The run's repository, named by its hash."""
    if found := next(run.spares.glob("*.tar"), None):
        return found
    store, draft = run.snapshots, run.spares / f"{uuid.uuid4().hex}.part"
    run.spares.mkdir(parents=True, exist_ok=True)
    with draft.open("x+b") as file:
        with tarfile.open(fileobj=file, mode="w") as archive:
            for name, entry in store.base_entries.items():
                with store.object_path(entry.sha256).open("rb") as content:
                    archive.addfile(_member(run, name, entry), content)
        file.flush()
        os.fsync(file.fileno())
        file.seek(0)
        return draft.replace(run.spares / f"{hashlib.file_digest(file, 'sha256').hexdigest()}.tar")


def _member(run: Run, name: str, entry: Entry) -> tarfile.TarInfo:
    member = tarfile.TarInfo(name)
    member.mode = 0o755 if entry.executable else 0o644
    if entry.link:
        member.type, member.linkname = tarfile.SYMTYPE, run.snapshots.target(name, entry)
    else:
        member.size = entry.size
    return member


async def place_dataset(node: LoginNode, mount: Mount, step: str, *, copied: bool) -> str:
    """Its path on the cluster. The step's directory gets a place to mount it or, if nothing will, a copy of its own."""
    source = str(mount.source) if node.shares_files and not copied else await _send_dataset(node, mount)
    point = _q(f"{step}/job/{mount.name}")
    make = f"mkdir {point}" if mount.source.is_dir() else f"touch {point}"
    if copied:
        make = f"cp -a --reflink=auto {_q(source)} {point} && chmod -R a-w {point} && cd {_q(str(Path(source).parent))}"
        make += f" && {{ {_INTACT} || {{ echo 'it changed while it was copied' >&2; false; }}; }}"
    clear = f"[ ! -d {point} ] || chmod -R u+w {point}; rm -rf {point}"
    await node.must(f'{clear}; mkdir -p "$(dirname {point})" && {make}', f"place the dataset {mount.name}")
    return source


async def _send_dataset(node: LoginNode, mount: Mount) -> str:
    """The cluster's copy is used only if nothing has touched it since it arrived."""
    folder = f"{await node.root()}/datasets/{mount.sha256}"
    intact = f"(cd {_q(folder)} && {_INTACT}) 2>/dev/null"
    async with node.locks[folder]:
        if (await node.must(f"{intact} && touch {_q(folder)} && echo intact; true", "check a dataset")).strip():
            return f"{folder}/data"
        draft = f"{folder}.{uuid.uuid4().hex[:8]}.part"
        files, folders = await asyncio.to_thread(_dataset_contents, mount, f"{draft}/data")
        await node.must("\n".join(f"mkdir -p {_q(name)}" for name in [draft, *folders]), "make a dataset's folders")
        await node.upload(files)
        lines = [
            f"cd {_q(draft)} || {{ {intact}; exit; }}",
            *(f"chmod u+x {_q(name)}" for name, path in files.items() if path.stat().st_mode & 0o100),
            f"find data -type f -exec chmod a-w {{}} + && {_LOOKS} >seal && cd .. || exit",
            f"{intact} || {{ chmod -R u+rwX {_q(folder)} 2>/dev/null; rm -rf {_q(folder)}; }}",
            f"mv -T {_q(draft)} {_q(folder)} || rm -rf {_q(draft)}",
            intact,
        ]
        await node.must("\n".join(lines), f"store the dataset {mount.name}")
    return f"{folder}/data"


def _dataset_contents(mount: Mount, target: str) -> tuple[dict[str, Path], list[str]]:
    """What a mount would show: a link counts as what it leads to, unless that is a secret or lies outside."""
    if not mount.source.is_dir():
        return {target: mount.source}, []
    files, folders, secrets = {}, [], [mount.source / name for name in mount.masked]
    pending = [(target, [mount.source])]
    while pending:
        name, above = pending.pop()
        folders.append(name)
        for child in above[-1].iterdir():
            real = Path(os.path.realpath(child))
            if not real.is_relative_to(mount.source) or any(map(real.is_relative_to, secrets)) or real in above:
                continue
            if real.is_dir():
                pending.append((f"{name}/{child.name}", [*above, real]))
            elif real.is_file():
                files[f"{name}/{child.name}"] = real
    return files, folders


async def fetch_files(node: LoginNode, objects: str, step: str, attempt: Attempt) -> str:
    """Make the attempt's directory and logs what the step's are. Returns why no file was kept, if none was."""
    job = attempt.job
    limits = job.site.config.jobs
    limit = int(limits.max_output_mb * 2**20)
    patterns = (re.sub(r"[][*?\\]", r"\\\g<0>", f"./{mount.name}") for mount in job.datasets)
    pruned = " ".join(f"-o -path {_q(pattern)}" for pattern in patterns)
    script = _LIST.format(step=_q(step), limit=limit, half=limit // 2, pruned=pruned, most_mb=limits.max_files_mb + 2)
    answer = await node.must(script, "list a job's files")
    if _PART not in answer:
        return "its folder on the cluster is gone"
    await node.download({f"{step}/stdout.kept": attempt.stdout, f"{step}/stderr.kept": attempt.stderr})
    listed, most = await asyncio.to_thread(_listing, answer, attempt.stamps), job.run.snapshots.most_files
    if len(listed) > most or sum(one.size for one in listed if one.kind == "f") > limits.max_files_mb * 2**20:
        return f"the job left more than {most:,} files or {limits.max_files_mb:,} MB; none was kept"
    wanted = await asyncio.to_thread(_lay_out, attempt, listed)
    await node.download({f"{step}/job/{one.name}": attempt.directory / one.name for one in wanted})
    for one in wanted:
        (attempt.directory / one.name).chmod(0o755 if one.executable else 0o644)
    if wanted and not node.shares_files:
        keep = [f"ln -f {_q(f'{step}/job/{one.name}')} {_q(objects)}/{one.sha256}" for one in wanted if one.sha256]
        await node.must("\n".join([f"mkdir -p {_q(objects)}", *keep, "true"]), "keep a job's files")
    return ""


def _listing(answer: str, known: Container[str]) -> list[_Listed]:
    """A job chose these names, so each is checked before it is used here."""
    entries, _, sums = answer.rpartition(_PART)
    hashes = {name: sha256 for sha256, name in re.findall(r"^([0-9a-f]{64})  \./(.*)$", sums, re.MULTILINE)}
    listed, folders = dict[str, _Listed](), {""}
    for kind, mode, size, name, target in re.findall(r"(\w) ([0-7]+) ([0-9]+) ([^\0]+)\0([^\0]*)\0", entries):
        try:
            path = name if name in known else relative_path(name)
        except BadInput:
            continue
        if path.rpartition("/")[0] in folders and "\ufffd" not in name and path not in listed:
            listed[path] = _Listed(path, kind, bool(int(mode, 8) & 0o100), int(size), hashes.get(name, ""), target)
            folders |= {path} if kind == "d" else set()
    return list(listed.values())


def _lay_out(attempt: Attempt, listed: list[_Listed]) -> list[_Listed]:
    """Everything that needs no transfer. Returns the files that do."""
    store, wanted, given = attempt.job.run.snapshots, [], attempt.stamps

    def is_untouched(one: _Listed) -> bool:
        entry = given[one.name][1]
        return (entry.sha256, entry.executable, entry.link) == (one.sha256, one.executable, False)

    kept = keep_only(
        attempt.directory, {one.name: given[one.name] for one in listed if one.name in given and is_untouched(one)}
    )
    for one in (one for one in listed if one.name not in kept):
        path = attempt.directory / one.name
        if one.kind == "d":
            path.mkdir(exist_ok=True)
        elif one.kind == "l" and stays_inside(one.name, one.target):
            path.symlink_to(one.target)
        elif one.kind != "f":
            os.mkfifo(path)  # stands for any other link or special file, which the receipt then names as left out
        elif one.sha256 and store.object_path(one.sha256).exists():
            shutil.copyfile(store.object_path(one.sha256), path)
            path.chmod(0o755 if one.executable else 0o644)
        else:
            wanted.append(one)
    return wanted

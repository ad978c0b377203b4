"""The first choice on Linux: new namespaces that hold only what the job may see."""

from collections.abc import Sequence
from glob import glob
from pathlib import Path

from ari_gateway.launch import Launch, dataset_binds

DIRECTORY, TEMPORARY = "/job", "/tmp"
_ISOLATION = "--unshare-all --cap-drop ALL --die-with-parent --proc /proc --dev /dev"
# The kernel ends the job first when memory runs out. The cap on tasks counts threads, and only backs up the watcher.
_PROLOGUE = '{{ echo 1000 > /proc/self/oom_score_adj; ulimit -c 0 -u {tasks}; }} 2>/dev/null; exec "$@"'


def command(
    program: str, launch: Launch, readable: list[Path], variables: dict[str, str], options: Sequence[str] = ()
) -> list[str]:
    """bwrap must itself be started with an empty environment: the job can read that of its first process."""
    words = [program, *_ISOLATION.split(), *options, "--bind", str(launch.folder.temporary), TEMPORARY]
    if launch.network:
        words.append("--share-net")
    for path in readable:
        words += ["--ro-bind-try", str(path), str(path)]
    for device in gpu_devices() if launch.gpus else ():
        words += ["--dev-bind", device, device]
    words += ["--bind", str(launch.folder.directory), DIRECTORY]
    for source, target in dataset_binds(launch, DIRECTORY):
        words += ["--ro-bind", str(source), target]
    for name, value in variables.items():
        words += ["--setenv", name, value]
    prologue = _PROLOGUE.format(tasks=max(4096, 4 * launch.site.config.jobs.max_processes))
    words += ["--remount-ro", "/", "--chdir", DIRECTORY]
    return [*words, "/bin/bash", "-c", prologue, "bash", "/bin/bash", "-c", launch.script(), "bash"]


def gpu_devices() -> list[str]:
    return glob("/dev/nvidia*") + glob("/dev/dxg")

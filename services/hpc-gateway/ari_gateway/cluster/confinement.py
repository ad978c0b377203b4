"""Shell text that confines a command which has no image, with whatever its node has. Nothing here does I/O there."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from ari_gateway import probe
from ari_gateway.attempt import Folder
from ari_gateway.cluster.login_node import LoginNode
from ari_gateway.executor import CannotStart, Mount
from ari_gateway.sandbox import supervisor
from ari_gateway.sandbox.software import SYSTEM, without

REFUSED = "refused: "
"""How the fact that names a step's sandbox begins when none started. The reasons follow."""
_SCRIPTS = Path(__file__).with_name("scripts")
_CLUSTER_SYSTEM = (
    "/sys/fs/cgroup /etc/environment-modules /etc/modulefiles /etc/lmod /etc/profile.d /etc/libibverbs.d /etc/ucx "
    "/etc/openmpi* /etc/mpich* /etc/pmix* /etc/crypto-policies /etc/pki/tls/openssl.cnf /etc/pip.conf /etc/tcltk"
)
_REMEMBER_LOGIN = "declare -A ari_login; for ari_name in $(compgen -e); do ari_login[$ari_name]=${!ari_name}; done"
_MODULE_LOAD = re.compile(r"\b(?:module +(?:load|add)|ml)((?: +\w[\w.+@/-]*)+)", re.ASCII)


class NotConfined(CannotStart):
    def __init__(self, target: str, why: str) -> None:
        self.why = why
        self.remedy = (
            f"set targets.{target}.unconfined: true to let model-written code run there with all your rights, "
            "which lets it read your keys and a scorer's files"
        )
        super().__init__(f"jobs on the target {target} cannot be confined: {why}. To go on anyway, {self.remedy}")


def require_one_node(node: LoginNode, nodes: int | None) -> None:
    if (nodes or 1) > 1 and not node.config.unconfined:
        raise NotConfined(node.name, f"a sandbox holds the processes of one node, and {nodes} nodes are asked for")


def modules_loaded_by(command: str) -> list[str]:
    """Their software must be in sight before the command starts."""
    return [name for names in _MODULE_LOAD.findall(command) for name in names.split() if ".." not in name]


def confined(
    node: LoginNode,
    script: str,
    folder: Folder,
    *,
    scratch: str,
    modules: Sequence[str],
    network: bool,
    gpu: bool = False,
    read_only: Sequence[str] = (),
    datasets: Sequence[tuple[Mount, str]] = (),
    later_modules: Sequence[str] = (),
    facts: str = "/dev/null",
    fact: str = "sandbox",
    setup: str = "",
) -> str:
    """Loads the site's software, then runs `script`, a word of shell, in the folder's directory.

    `datasets` pairs each with its path on the cluster. `fact=SANDBOX` is added to the file `facts`.
    `setup` is more shell text for outside it.
    """
    mounts = [path for mount, source in datasets for path in (source, f"{folder.directory}/{mount.name}")]
    readable: list[str] = []
    for mount, source in datasets:
        secrets = mount.masked if source == str(mount.source) else []  # a copy has none
        readable += map(str, without([mount.source], [mount.source / one for one in secrets]) if secrets else [source])
        for name in secrets:
            cover = "empty-folder" if (mount.source / name).is_dir() else "empty-file"
            mounts += [f"{folder.root}/{cover}", f"{folder.directory}/{mount.name}/{name}"]
    words = {
        "stage": folder.root,
        "job": folder.directory,
        "temporary": folder.temporary,
        "facts": facts,
        "network": "yes" if network else "",
        "gpu": "yes" if gpu else "",
        "datasets": len(datasets),
        "setup": "\n".join(node.config.setup),
        "system": f"{SYSTEM} {_CLUSTER_SYSTEM}",
        "supervisor": Path(supervisor.__file__).read_text(),
    }
    lists = {
        "private": [str(Path.cwd())] if node.shares_files else [],
        "closed": [scratch, *map(str, node.private)],
        "own": read_only,
        "mounts": mounts,
        "readable": readable,
        "programs": [*probe.COMPILERS, *probe.TOOLS],
        "later_modules": later_modules,
    }
    visible = " ".join('"' + re.sub(r"^~(?=/|$)", "$HOME", path) + '"' for path in node.config.visible_paths)
    find_module = node.find_module if node.uses_modules([*modules, *later_modules]) else ""
    return "\n".join(
        [
            find_module,  # first: what a profile sets is not the site's software
            _REMEMBER_LOGIN,
            node.prologue(modules),
            setup,
            *((_SCRIPTS / name).read_text() for name in ("view.sh", "confine.sh")),
            *(f"{name}={shlex.quote(str(value))}" for name, value in words.items()),
            *(f"{name}=({shlex.join(values)})" for name, values in lists.items()),
            f"visible=({visible})",
            'mkdir -p "$stage/empty-folder"; : >"$stage/empty-file"',
            f"confine {script} {fact}",
        ]
    )

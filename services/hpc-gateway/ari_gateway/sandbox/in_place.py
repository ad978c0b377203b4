"""Sandboxes without a file system of their own: the job works at real paths, and rules say which it may use."""

from pathlib import Path

from ari_gateway.launch import Launch
from ari_gateway.sandbox.bubblewrap import gpu_devices
from ari_gateway.sandbox.software import without

SEATBELT = "/usr/bin/sandbox-exec"
_DEVICES = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/shm"]
_SEATBELT_BASE = """(version 1)
(deny default)
(allow process-fork process-exec file-read-metadata ipc-posix-sem ipc-posix-shm)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-read* (literal "/"))
(allow file-read* file-write-data (subpath "/dev/fd"))
"""
_SEATBELT_NETWORK = """(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip))
(allow system-socket)
(allow mach-lookup (global-name "com.apple.trustd.agent") (global-name "com.apple.SystemConfiguration.configd"))
"""


def rules(launch: Launch, readable: list[Path]) -> dict[str, list[str]]:
    """Also links the datasets into the job's directory."""
    for mount in launch.datasets:
        link = launch.folder.directory / mount.name
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(mount.source)
        readable = readable + without([mount.source], [mount.source / name for name in mount.masked])
    own = [str(launch.folder.directory), str(launch.folder.temporary)]
    return {
        "list": [str(mount.source) for mount in launch.datasets if mount.source.is_dir()],
        "read": [*map(str, readable), "/proc"],
        "write": own + _DEVICES + (gpu_devices() if launch.gpus else []),
    }


def seatbelt_command(allowed: dict[str, list[str]], *, network: bool) -> list[str]:
    """Paths are passed as parameters, so that none can add a rule."""
    operations = {"list": "file-read-data", "read": "file-read*", "write": "file-read* file-write*"}
    profile, parameters = _SEATBELT_BASE + (_SEATBELT_NETWORK if network else ""), []
    for kind, paths in allowed.items():
        for number, path in enumerate(paths):
            parameters += ["-D", f"{kind}{number}={Path(path).resolve()}"]
            place = f'(subpath (param "{kind}{number}"))'
            if kind == "list":
                place = f"(require-all {place} (vnode-type DIRECTORY))"
            profile += f"(allow {operations[kind]} {place})\n"
    return [SEATBELT, *parameters, "-p", profile]

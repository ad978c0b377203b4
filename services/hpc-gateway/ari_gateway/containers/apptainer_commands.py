"""Apptainer's and Singularity's arguments, as lists of words: for this machine, or to quote into a batch job."""

import re
from collections.abc import Mapping, Sequence

from ari_gateway.attempt import Folder
from ari_gateway.containers.images import DIRECTORY, TEMPORARY, registry_name
from ari_shared.base.errors import BadInput

_URI = re.compile(r"(docker|library|oras)://[A-Za-z0-9][\w./:@-]{0,400}", re.ASCII)


def source_uri(image: str) -> str | None:
    """Where an image is pulled from; None for a file. Schemes that read this machine's files are refused."""
    if image.startswith("/") or ("://" not in image and image.endswith((".sif", ".def"))):
        return None
    return image if _URI.fullmatch(image) else f"docker://{registry_name(image)}"


def pull_arguments(uri: str) -> list[str]:
    plain = ["--no-https"] if re.match(r"\w+://(localhost|127\.0\.0\.1):", uri) else []  # as Docker allows
    return ["--quiet", "pull", "--disable-cache", *plain, "image.sif", uri]


def build_arguments(definition: str) -> list[str]:
    """A definition can read and run whatever its builder can, so a model's is built inside a sandbox."""
    return ["build", "--fakeroot", "--disable-cache", "image.sif", definition]


def exec_arguments(
    image: str,
    script: str,
    folder: Folder,
    *,
    read_only: Sequence[tuple[str, str]],
    variables: Mapping[str, str],
    network: bool,
    gpu: bool,
    flags: Sequence[str],
) -> list[str]:
    """Runs `script` by bash in `/job`, the folder's directory. `read_only` pairs a path outside with one inside."""
    words = ["--quiet", "exec", "--containall", "--no-privs", "--no-eval", "--pwd", DIRECTORY, *flags]
    words += ["--no-mount", "hostfs,bind-paths,cwd,home,tmp"]  # a site's configuration may bind its file systems
    words += [] if network else ["--net", "--network", "none"]
    words += ["--nv"] if gpu else []
    writable = [(str(folder.directory), DIRECTORY, "rw"), (str(folder.temporary), TEMPORARY, "rw")]
    for bind in writable + [(*pair, "ro") for pair in read_only]:
        if any(re.search(r"[,:\\\"]", path) for path in bind[:2]):
            raise BadInput(f"Apptainer cannot mount {bind[0]}: its path has a comma, colon, quote or backslash")
        words += ["--bind", ":".join(bind)]
    # Set inside, because `--env` splits at commas and refuses HOME.
    settings = [f"{name}={value}" for name, value in variables.items()]
    return [*words, image, "env", *settings, "bash", "-c", script, "bash"]

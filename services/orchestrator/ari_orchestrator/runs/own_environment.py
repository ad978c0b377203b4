"""A virtual or conda environment that the user already has. Jobs read it in place."""

import json
import re
import shlex
from pathlib import Path

from ari_orchestrator.runs.finding import Finder
from ari_shared.base import files
from ari_shared.base.errors import BadInput
from ari_shared.base.text import one_line
from ari_shared.config.run import RunConfig
from ari_shared.contracts.jobs import OWN_ENVIRONMENT, RUN_JOB, Environment, JobRequest
from ari_shared.runtime.task import Task
from ari_shared.store import layout
from ari_shared.store.results import job_output
from ari_shared.store.study import Study

_LIST = """\
import importlib.metadata, json, os, sys
assert os.path.samefile(sys.prefix, sys.argv[1]), "its bin/python3 is missing, or does not start"
found = [one for one in importlib.metadata.distributions() if one.metadata["Name"]]
print(sys.version.split()[0])
print(json.dumps({one.metadata["Name"]: one.version for one in reversed(found)}))
"""


def located(written: str, finder: Finder, config: RunConfig) -> str:
    """Its absolute path. A cluster or a server may have what this machine lacks, so there the first job tells."""
    if finder.confined and not written.startswith(("/", "~")):
        raise BadInput(f"`Environment: {written}` must be an absolute path on the server")
    path = (finder.base / Path(written).expanduser()).absolute()
    path = path.parents[1] if path.parent.name == "bin" and path.name.startswith(("python", "activate")) else path
    if (path / "pyvenv.cfg").is_file() or (path / "conda-meta").is_dir():
        return str(path.resolve())
    if path.exists() or not written.startswith("/") or (not finder.confined and config.jobs.target in (None, "local")):
        raise BadInput(f"{path} is no virtual or conda environment; give its folder, as `conda env list` shows it")
    return written


async def adopt(task: Task) -> Environment:
    """A job lists its packages, so the versions on record are those that jobs see."""
    goal = Study(task.run).inputs.goal
    command = shlex.join(["python3", "-c", _LIST, str(goal.environment)])
    # Each try is new work, since the user may have mended it.
    receipt = await task.runtime.call(
        RUN_JOB, JobRequest(command=command, environment=OWN_ENVIRONMENT), run_id=task.run.id
    )
    if receipt.state != "completed":
        said = job_output(task.run, receipt.job_id, "stderr").strip().rpartition("\n")[2] or receipt.reason
        raise BadInput(f"jobs cannot use the environment {goal.environment}: {one_line(said, 300)}")
    *_, python, listed = job_output(task.run, receipt.job_id).splitlines()
    versions = {_normal(name): version for name, version in json.loads(listed).items()}
    for line in goal.requirements:
        if not _is_met(line, versions):
            raise BadInput(f"the goal requires {line}, which {goal.environment} lacks; ARI installs nothing there")
    pins = sorted(f"{name}=={version}" for name, version in versions.items())
    found = Environment(id=OWN_ENVIRONMENT, pins=pins, python=python)
    files.write_json(task.run.file(layout.ENVIRONMENT), found)
    return found


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _is_met(line: str, versions: dict[str, str]) -> bool:
    from packaging.requirements import InvalidRequirement, Requirement

    try:
        wanted = Requirement(line)
    except InvalidRequirement as error:
        raise BadInput(f"{line!r} is not a requirement: give a package's name and versions") from error
    version = versions.get(_normal(wanted.name))
    return wanted.specifier.contains(version, prereleases=True) if version else wanted.marker is not None

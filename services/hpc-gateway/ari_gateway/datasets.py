"""The datasets that a job names, from the run's `inputs.json`."""

from ari_gateway.executor import Mount
from ari_shared.contracts.inputs import Inputs
from ari_shared.errors import NotFound
from ari_shared.snapshots import relative_path
from ari_shared.workspace import Run


def mounts(run: Run, names: list[str]) -> list[Mount]:
    inputs = run.read("inputs.json", Inputs)
    sets = filter(None, (inputs.scorer, inputs.baseline, inputs.provided))
    known = {dataset.name: dataset for files in sets for dataset in files.datasets}
    found = []
    for name in dict.fromkeys(names):
        if name not in known:
            raise NotFound(f"the run has no dataset {name}")
        source = (run.checkpoint / known[name].source).resolve()
        masked = [str(path.relative_to(source)) for path in source.rglob(".env*")]
        found.append(Mount(relative_path(name), source, known[name].sha256, masked))
    return found

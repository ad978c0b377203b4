"""`reproduce.sh`: one file, so that it works whichever others `publish.yaml` selects."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from statistics import fmean
from typing import Any

from ari_paper.ear import results
from ari_paper.ear.layout import Layout, Shipped
from ari_shared.agentkit.scoring import Scoring
from ari_shared.contracts.designs import Levels
from ari_shared.contracts.inputs import Dataset
from ari_shared.contracts.repositories import Source
from ari_shared.contracts.trials import Recipe
from ari_shared.science import reported
from ari_shared.science.analysis import Analysis
from ari_shared.science.statistics import is_time
from ari_shared.science.trials import cells_of
from ari_shared.store import datasets as dataset_hashes
from ari_shared.store.cells import cell_key
from ari_shared.store.held_out import is_among
from ari_shared.store.node_files import PROGRAM
from ari_shared.store.snapshots import Entry
from ari_shared.store.study import Study

_IMPORT = re.compile(r"^(?:import \w+|from [\w.]+ import (?:\([^)]*\)|.*))\n", re.MULTILINE)
_SCRIPT = """\
#!/usr/bin/env bash
# Usage: [ARI_SEED=N] [ARI_REPEATS=N] [ARI_DESIGNS=a,b|all|none] bash reproduce.sh
# RECIPE, at the end, holds the commands and names the files that each of them starts with.
set -euo pipefail
cd "$(dirname "$0")"
exec python3 - <<'END_OF_PYTHON'
{runner}

RECIPE = r'''{recipe}'''
main(json.loads(RECIPE))
END_OF_PYTHON
"""


def reproduce_script(layout: Layout) -> str:
    study = layout.study
    assert study.best and study.best.measurement
    recipe = {
        "version": 1,
        "metric": study.contract.key,
        "seed": study.best.measurement.seed,
        "pins": layout.pins,
        "nodes": [_node(layout, shipped) for shipped in layout.nodes if not results.is_study(study)],
        **_designs(layout),
        "scored": study.inputs.goal.evaluation is not None,
        "scorers": {split: _scorer(layout, split) for split in ["search", "test"][: 1 + bool(study.looks)]},
        "withheld": {place: one.model_dump() for place, one in layout.withheld.items()},
    }
    if study.inputs.repository:
        recipe["repository"] = _repository(study, study.inputs.repository)
    # JSON has no raw line break in a string; with its quotes escaped too, nothing can end the literal or the script.
    text = json.dumps(recipe, indent=1).replace("'''", "\\u0027" * 3)
    return _SCRIPT.format(runner=_runner(), recipe=text)


def _repository(study: Study, source: Source) -> dict[str, Any]:
    """It is named, not listed: the reader brings it."""
    lines = [f"{one.sha256}  {name}\n" for name, one in sorted(study.repository_files.items()) if not one.link]
    return {
        "url": source.place if source.is_url else None,
        "commit": None if source.uncommitted or source.submodules else source.commit,
        "prefix": source.prefix,
        "statement": source.statement,
        "left_out": source.left_out,
        "sha256": hashlib.sha256("".join(lines).encode()).hexdigest(),
    }


def _runner() -> str:
    """The run's own reader of values, its hash of datasets and the modules of `reproduce`, as one program."""
    parts = [Path(__file__).with_name("reproduce") / f"{name}.py" for name in ("measuring", "stock", "main")]
    shared = [Path(reported.__file__), Path(dataset_hashes.__file__)]
    source = "\n\n".join(path.read_text("utf-8") for path in (*shared, *parts))
    needed = sorted({line for line in _IMPORT.findall(source) if not line.startswith("from ari_")})
    return "".join(needed) + re.sub(r"\n{4,}", "\n\n\n", _IMPORT.sub("", source))


def _node(layout: Layout, shipped: Shipped) -> dict[str, Any]:
    node, study = shipped.node, layout.study
    assert node.measurement
    recipe, metric = node.measurement.recipe, study.contract.key
    arm = study.selection.arm(node.id) if study.selection else None
    estimate = arm.estimates.get(metric) if arm else None
    recorded = f"{estimate.mean:.6g}, the mean of {estimate.n} runs" if estimate else f"{node.value(metric)}, one run"
    about = {"id": node.id, "role": shipped.role, "key": cell_key(recipe), "recorded": recorded}
    return about | {"command": recipe.command, "captions": recipe.captions} | _program(layout, shipped.places, recipe)


def _designs(layout: Layout) -> dict[str, Any]:
    """A design names cells, and a cell the program whose files it starts with."""
    study, programs, cells = layout.study, dict[str, Any](), dict[str, Any]()
    for key, cell in layout.cells.items():
        recipe = cell.recipe
        if (name := f"{recipe.split} {recipe.snapshot}") not in programs:
            programs[name] = _program(layout, layout.arms[recipe.snapshot], recipe)
        about = recipe.model_dump(include={"command", "captions"})
        cpus = recipe.resources.get("cpus")  # what a level's resources told its job
        cells[key] = about | {"program": name, "variables": {"OMP_NUM_THREADS": str(cpus)} if cpus else {}}
    designs = {
        one.design.name: {
            "metric": one.metric,
            "others": [name for name in one.design.metrics if name != one.metric],
            "timed": any(is_time(one.design, metric) for metric in [one.metric, *one.design.metrics]),
            "usual": one is not study.selection,
            "seeds": one.design.seeds,
            "cells": [found for levels in cells_of(one.design.factors) if (found := _recorded(one, levels))],
        }
        for one in study.results
    }
    return {"designs": designs, "cells": cells, "programs": programs}


def _recorded(analysis: Analysis, levels: Levels) -> dict[str, Any] | None:
    """A cell that never gave a value has nothing to reproduce."""
    if not (values := analysis.table.values(analysis.metric, levels)):
        return None
    return {"levels": levels, "key": cell_key(analysis.table.trials(levels)[0].recipe), "recorded": fmean(values)}


def _program(layout: Layout, places: Mapping[str, str], recipe: Recipe) -> dict[str, Any]:
    study, test = layout.study.on(recipe.split), layout.study.inputs.test
    if recipe.split == "test" and test:
        places = {name: place for name, place in places.items() if not is_among(name, test.names)} | layout.test
    manifest = study.run.snapshots.manifest(layout.study.starting_snapshot(recipe))
    datasets = study.inputs.provided.datasets + (study.inputs.baseline.datasets if study.inputs.baseline else [])
    about: dict[str, Any] = {"split": recipe.split}
    if study.inputs.repository:
        entries = manifest.files
        about["deleted"] = sorted(layout.study.repository_files.keys() - entries.keys())
        about["links"] = {name: study.run.snapshots.target(name, one) for name, one in entries.items() if one.link}
    if layout.with_scorer:
        about["for_scorer"] = sorted(Scoring(study).shown(manifest.files, manifest.files).keys() & places.keys())
    return about | _start(layout, places, datasets, manifest.empty_folders)


def _scorer(layout: Layout, split: str) -> dict[str, Any] | None:
    study = layout.study.on("test") if split == "test" else layout.study
    if not (layout.with_scorer and study.inputs.goal.evaluation and study.inputs.scorer):
        return None
    scoring = Scoring(study)
    places = {name: f"scorer/{name}" for name in layout.scorer} | (layout.test_scorer if split == "test" else {})
    about = {
        "command": scoring.command,
        "metric": layout.study.contract.key,
        "fixed": sorted(scoring.fixed),
        "never": PROGRAM.pattern if scoring.held_out else "",
    }
    own = {name: place for name, place in places.items() if name in scoring.own}
    return about | _start(layout, own, study.inputs.scorer.datasets, [])


def _start(
    layout: Layout, places: Mapping[str, str], datasets: Iterable[Dataset], folders: list[str]
) -> dict[str, Any]:
    """The digest of a bundle does not cover modes, so the script sets them itself."""
    entries: dict[str, Entry] = {name: layout.files[place] for name, place in places.items()}
    moved = {one.sha256: one.name for one in layout.test_datasets}
    return {
        "files": dict(sorted(places.items())),
        "executable": sorted(name for name, entry in entries.items() if entry.executable),
        "compiled": sorted(name for name, entry in entries.items() if entry.compiled),
        "folders": [name for name in folders if ".git" not in name.split("/")],
        "datasets": {one.name: {"path": moved.get(one.sha256, one.name), "sha256": one.sha256} for one in datasets},
    }

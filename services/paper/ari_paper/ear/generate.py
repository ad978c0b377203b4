"""`generate_ear`. No model is asked and no clock is read, so the same run always gives the same digest."""

import asyncio
import json
from typing import Any

from ari_paper.ear import results
from ari_paper.ear.crate import CRATE, crate
from ari_paper.ear.folder import Contents, listed_files, making, sha256_of, update_folder
from ari_paper.ear.layout import Layout
from ari_paper.ear.licensing import license_file
from ari_paper.ear.script import reproduce_script
from ari_paper.ear.text import Scrubber, code, describe_hardware, fenced, hardware_of, inline, table
from ari_shared.base import files
from ari_shared.base.operations import Nothing
from ari_shared.base.prompts import templates
from ari_shared.bundle.withholding.policy import read_policy
from ari_shared.bundle.withholding.withheld import Withheld
from ari_shared.contracts.artifacts import GENERATE_EAR, WITHHELD_FILE, Generated, WithheldFiles
from ari_shared.contracts.paper import FiguresManifest
from ari_shared.runtime.service import handles
from ari_shared.runtime.task import Task
from ari_shared.store import node_files
from ari_shared.store.layout import EAR, EVOLUTION, FIGURES, PATCH, PROVENANCE
from ari_shared.store.snapshots import Entry
from ari_shared.store.study import Study
from ari_shared.store.workspace import Run

render = templates(__file__, "templates")


@handles(GENERATE_EAR)
async def generate_ear(task: Task, _: Nothing) -> Generated:
    return await asyncio.to_thread(generate, task.run)


def generate(run: Run) -> Generated:
    with making(run, EAR):
        return _generate(run)


def _generate(run: Run) -> Generated:
    study, policy, notices = Study(run), read_policy(run), list[str]()
    layout = Layout(study, with_scorer=policy.scorer)
    scrub = Scrubber(study, layout.withholds)
    contents: Contents = {**layout.shipped, **_figures(run), "environment.json": _environment(layout)}
    contents |= results.data_files(study)
    if layout.withheld:
        contents[WITHHELD_FILE] = WithheldFiles(files=layout.withheld).model_dump_json(indent=2) + "\n"
        names = list(dict.fromkeys(place.partition("/")[2] for place in layout.withheld))
        more = f" and {len(names) - 5:,} more" if names[5:] else ""
        notices.append(f"withheld, but for name, size and hash: {', '.join(names[:5])}{more}; see `publish.data`")
    if run.file(PATCH).exists():
        contents[PATCH] = run.file(PATCH).read_bytes()
    if layout.pins:
        contents["requirements.txt"] = "".join(f"{pin}\n" for pin in layout.pins)
    if layout.can_rerun:
        contents["reproduce.sh"] = reproduce_script(layout)
    else:
        notices.append("there is no reproduce.sh, since the run has no measuring command of its own")
    contents |= license_file(study, policy, notices)
    for name in ("README.md", "RESULTS.md"):
        contents[name] = _page(name, layout, scrub, shipped=list(contents), license=policy.license)
    contents[CRATE] = crate(layout, contents, policy, scrub(study.inputs.goal.title))
    notices += _local_paths(run, contents, scrub)
    files.write(run.file(EVOLUTION), _page("EVOLUTION.md", layout, scrub))
    files.write_json(run.file(PROVENANCE), _provenance(layout, contents))
    return update_folder(run, EAR, contents, notices)


def take_out_data(run: Run) -> None:
    """One that 1.0.0 made, or another `publish.data`, would lose its data in curation and no longer reproduce."""
    if (listed := listed_files(run, EAR)) and not Withheld(run).hashes.isdisjoint(listed.values()):
        generate(run)


def _page(name: str, layout: Layout, scrub: Scrubber, **more: object) -> str:
    tools = {"code": code, "fenced": fenced, "inline": inline, "table": table, "results": results}
    hardware = describe_hardware(hardware_of(layout.study))
    return scrub(render(name, study=layout.study, layout=layout, hardware=hardware, **tools, **more)) + "\n"


def _figures(run: Run) -> Contents:
    manifest = run.read_optional(FIGURES, FiguresManifest) or FiguresManifest()
    paths = [run.file(name) for figure in manifest.figures for name in (figure.pdf, figure.png)]
    return {f"figures/{path.name}": path.read_bytes() for path in paths if path.is_file()}


def _environment(layout: Layout) -> str:
    hardware, best = hardware_of(layout.study), layout.study.best
    asked = best.measurement.recipe.resources if best and best.measurement else {}
    described = {
        "version": 1,
        "hardware": hardware and hardware.model_dump(exclude={"hostname"}),
        "resources": {key: asked[key] for key in ("cpus", "gpus", "memory_mb", "nodes", "ranks") if asked.get(key)},
        "modules": asked.get("modules") or [],
        "packages": layout.pins,
        "datasets": [dataset.model_dump(exclude={"source"}) for dataset in layout.datasets + layout.test_datasets],
    }
    return json.dumps(described, indent=2, ensure_ascii=False) + "\n"


def _local_paths(run: Run, contents: Contents, scrub: Scrubber) -> list[str]:
    """Measured files and commands are published as they are, so the user is told instead."""
    texts = {
        name: node_files.text_of(run.snapshots, content) if isinstance(content, Entry) else content
        for name, content in contents.items()
    }
    return [
        f"ear/{name} names a folder of this run, which readers will see and do not have"
        for name, text in texts.items()
        if isinstance(text, str) and any(folder in text for folder in scrub.folders)
    ][:20]


def _provenance(layout: Layout, contents: Contents) -> dict[str, Any]:
    study, store = layout.study, layout.study.run.snapshots
    origins: dict[str, dict[str, str | None]] = {}
    for one in layout.nodes:
        history = [
            (node.id, study.sources(node) | store.entries(node.snapshot)) for node in study.nodes.lineage(one.node)
        ]
        for name, place in one.places.items():
            entry = layout.files[place]
            author = next((node_id for node_id, held in history if held.get(name) == entry), one.node.id)
            origins[place] = {"written_by": "user" if study.given_files.get(name) == entry else author}
    return {
        "version": 1,
        "run_id": study.run.id,
        "nodes": [
            {"id": one.node.id, "role": one.role, "folder": one.folder, "measurement": one.node.measurement}
            for one in layout.nodes
        ],
        "files": {name: {"sha256": sha256_of(one)} | origins.get(name, {}) for name, one in sorted(contents.items())},
    }

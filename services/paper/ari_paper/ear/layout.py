"""Where in the bundle each measured file goes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from ari_paper.publish.policy import is_denied
from ari_shared.contracts.nodes import Node
from ari_shared.snapshots import Entry
from ari_shared.study import Study


@dataclass(frozen=True)
class Shipped:
    node: Node
    role: Literal["best", "baseline"]
    folder: str
    places: dict[str, str]
    """For each file that its measurement started with, the path in the bundle."""


def allowed(entries: Mapping[str, Entry]) -> dict[str, Entry]:
    return {name: entry for name, entry in entries.items() if not is_denied(name)}


class Layout:
    def __init__(self, study: Study, *, with_scorer: bool) -> None:
        inputs, store = study.inputs, study.run.snapshots
        self.study = study
        self.with_scorer = with_scorer and inputs.scorer is not None
        self.pins = study.environment.pins if study.environment else []
        self.datasets = inputs.provided.datasets + (inputs.baseline.datasets if inputs.baseline else [])
        self.provided = allowed(store.entries(inputs.provided.snapshot))
        self.scorer = allowed(store.entries(inputs.scorer.snapshot)) if with_scorer and inputs.scorer else {}
        self.files = {f"data/{name}": entry for name, entry in self.provided.items()}
        self.files |= {f"scorer/{name}": entry for name, entry in self.scorer.items()}
        self.nodes: list[Shipped] = []
        if study.baseline and study.baseline is not study.best:
            self._add(study.baseline, "baseline", "baseline")
        if study.best:
            self._add(study.best, "best", "code")

    @property
    def can_rerun(self) -> bool:
        measured = [one.node.measurement and one.node.measurement.recipe.command for one in self.nodes]
        return bool(measured) and all(measured) and not self.study.meta.supplied

    def _add(self, node: Node, role: Literal["best", "baseline"], folder: str) -> None:
        sources, places = self.study.sources(node), {}
        snapshot = node.measurement.recipe.snapshot if node.measurement else node.snapshot
        for name, entry in allowed(self.study.run.snapshots.entries(snapshot)).items():
            if name in sources:
                places[name] = f"{folder}/{name}"
            elif self.provided.get(name) == entry:
                places[name] = f"data/{name}"
            elif self.study.given_files.get(name) == entry:  # the user's own, though it is named like a result
                places[name] = f"inputs/{name}"
            else:
                continue
            self.files[places[name]] = entry
        self.nodes.append(Shipped(node, role, folder, places))

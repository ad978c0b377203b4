"""The numbers that a run records about its own set-up. A paper may state these without an anchor."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ari_evaluator.gate.evidence import Evidence
from ari_shared.base.text import read_text
from ari_shared.prose.numbers import Mention, scan_text
from ari_shared.prose.units import NONE, PERCENT, Unit, name_words, unit_in_name
from ari_shared.science.declared_settings import CODE_SUFFIXES, constants_in
from ari_shared.science.reported import is_number
from ari_shared.store import layout
from ari_shared.store.study import Study
from ari_shared.store.workload import Workload

MAX_SOURCE_BYTES = 2**20
FILLER = {"n", "num", "number", "of", "size", "count", "max", "min", "total"}


def stem(word: str) -> str:
    return re.sub(r"(?<=[a-z]{2}[^s])s$", "", re.sub(r"ies$", "y", word.lower()))


class Settings:
    def __init__(self, evidence: Evidence) -> None:
        self.parameters: dict[str, set[float]] = defaultdict(set)
        """By each word of a parameter's name."""
        self.general: set[float] = set()
        """From the goal, the code and the hardware, where numbers have no name."""
        self.counts: set[float] = {len(evidence.valid), sum(evidence.valid.values()), len(evidence.handles)}
        self._goal = ""
        self._code: list[str] = []
        self._commands: set[str] = set()
        self.quantities: list[tuple[float, Unit]] = []
        self.confidence_levels = (95,) if evidence.readings.origin == "receipts" else (90, 95, 99)
        self.counts.add(len(evidence.valid) - sum(evidence.valid.values()))
        for reading in evidence.readable.values():
            for name, value in reading.results.params.items():
                for word in set(map(stem, name_words(name))) - FILLER or {name.lower()}:
                    self.parameters[word] |= self._take(name, value)
            self.general |= self._take("", reading.hardware)
        if evidence.study:
            self._read_study(evidence.study, evidence)

    def _take(self, name: str, value: Any) -> set[float]:
        if isinstance(value, Mapping):
            return {number for key, item in value.items() for number in self._take(key, item)}
        if isinstance(value, list):
            return {number for item in value for number in self._take(name, item)}
        if isinstance(value, str):
            free = (
                one for one in scan_text(value) if not re.search(r"[A-WYZa-wyz_]", value[one.start - 1 : one.start])
            )
            found = [
                (mention.value, mention.unit) for mention in free if value[mention.start - 1 : mention.end] != "x86"
            ]
        else:
            found = [(float(value), unit_in_name(name))] if is_number(value) else []
        self.quantities += [(number, unit) for number, unit in found if unit != NONE]
        return {abs(number) for number, _ in found}

    def _read_study(self, study: Study, evidence: Evidence) -> None:
        goal = study.run.file(layout.GOAL)
        has_inputs = study.run.file(layout.INPUTS).exists()
        wanted = study.inputs.goal.text if has_inputs else read_text(goal) if goal.exists() else ""
        self._goal = _bare(wanted)
        self._commands = {_bare(node.measurement.recipe.command) for node in study.nodes.values() if node.measurement}
        self.general |= self._take("", wanted)
        self.counts |= set(Counter(node.status for node in study.nodes.values()).values())
        if has_inputs and study.machine:
            self.general |= self._take("", study.machine.hardware.model_dump())
        for analysis in study.results:
            design, family = analysis.design, len(analysis.design.predictions)
            self.general |= {len(design.seeds), design.seeds_wanted, design.alpha, design.alpha / (family or 1)}
            self.counts |= {family, study.looks}
            for factor in design.factors:
                self.general |= self._take("", [name for name in factor.names if name not in study.nodes])
            self._commands |= {_bare(design.recipe.command)} if design.recipe else set()
        if has_inputs:
            workload = Workload(study)
            self.general |= workload.sizes | workload.details
        has_jobs = evidence.readings.origin == "receipts"
        measured = _sources(study) if has_jobs or (has_inputs and study.meta.supplied) else []
        for text in measured + ([] if has_jobs else _loose_sources(study)):
            self._code.append(_bare(text))
            self.general.update(constants_in(text))

    def records(self, mention: Mention, parameter: str | None = None) -> bool:
        """Where the text names a parameter, another parameter's value will not do."""
        named = self.parameters[parameter] if parameter else self.counts.union(*self.parameters.values())
        values = self.general | named
        stated, unit = abs(mention.value), mention.unit
        readings = [stated, *([stated / 100] if unit == PERCENT else [])]
        if unit.dimension == "bytes":
            readings += [stated * unit.scale, stated * 1024 ** round(math.log(unit.scale, 1024))]
        if any(math.isclose(one, value, rel_tol=1e-9) for one in readings for value in values):
            return True
        return self.records_quantity(mention)

    def quotes_goal(self, before: str, printed: str, after: str) -> bool:
        return _quotes(self._goal, before, printed, after)

    def quotes_code(self, before: str, printed: str, after: str) -> bool:
        return any(_quotes(text, before, printed, after) for text in self._code)

    def quotes_command(self, before: str, printed: str, after: str) -> bool:
        """A whole measuring command is written out around the number."""
        left, number = _bare(before), _bare(printed)
        text = left + number + _bare(after)
        return any(
            command in text[max(len(left) + len(number) - len(command), 0) : len(left) + len(command)]
            for command in self._commands
            if len(command) >= len(number) + 4
        )

    def records_quantity(self, mention: Mention) -> bool:
        """The run records this very amount, in some unit of the same kind."""
        stated, unit = abs(mention.value), mention.unit
        return any(
            abs(number * scale / unit.scale - stated) <= (mention.step / 2 if unit.describes_equipment else 1e-9)
            for number, known in self.quantities
            if known.dimension == unit.dimension
            for scale in _scales(known, unit)
        )


def _bare(text: str) -> str:
    return re.sub(r"[\W_]", "", text.lower())


def _quotes(source: str, before: str, printed: str, after: str) -> bool:
    """The number stands in the source beside the same words."""
    sides = (_bare(before)[-8:] + _bare(printed), _bare(printed) + _bare(after)[:8])
    return any(side in source for side in sides if len(side) >= len(_bare(printed)) + 4)


def _scales(known: Unit, stated: Unit) -> list[float]:
    """Memory is counted in powers of 1024, whichever prefix is written."""
    if known.dimension != "bytes":
        return [known.scale]
    binary, printed = (1024 ** round(math.log(unit.scale, 1024)) for unit in (known, stated))
    return [known.scale, binary, binary * stated.scale / printed]


def _sources(study: Study) -> list[str]:
    store, measured = study.run.snapshots, [node for node in study.nodes.values() if node.measurement]
    harnesses = [study.nodes[id] for one in study.results if (id := one.design.node_id) and id in study.nodes]
    entries = [entry for node in measured + harnesses for entry in study.sources(node).values()]
    for given in (study.inputs.provided, study.inputs.scorer):
        files = store.entries(given.snapshot) if given else {}
        entries += [entry for name, entry in files.items() if name.endswith(CODE_SUFFIXES)]
    digests = {entry.sha256 for entry in entries if entry.size <= MAX_SOURCE_BYTES}
    commands = [node.measurement.recipe.command for node in measured if node.measurement]
    return commands + [store.object_path(digest).read_bytes().decode(errors="replace") for digest in digests]


def _loose_sources(study: Study) -> list[str]:
    """Those of supplied results. Only a checkpoint of ARI 0.9 has them in its nodes' folders alone."""
    store, paths = study.run.snapshots, set[Path]()
    for node in study.nodes.values():
        stored = {name: store.object_path(entry.sha256) for name, entry in store.entries(node.snapshot).items()}
        found = stored or {path.name: path for path in study.run.node_dir(node.id).glob("*")}
        paths |= {path for name, path in found.items() if "/" not in name and name.endswith(CODE_SUFFIXES)}
    plain = (path for path in sorted(paths) if path.is_file() and not path.is_symlink())
    return [path.read_bytes().decode(errors="replace") for path in plain if path.stat().st_size <= MAX_SOURCE_BYTES]

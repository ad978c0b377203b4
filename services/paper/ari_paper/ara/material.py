"""The records that an ARA is made from."""

import json
import re
from functools import cached_property
from pathlib import PurePosixPath

from pydantic import JsonValue

from ari_paper.ara.printed import PrintedPaper
from ari_paper.ear import text
from ari_paper.ear.layout import allowed
from ari_paper.ear.results import is_study
from ari_paper.science.gather import gather
from ari_shared.base.text import one_line
from ari_shared.bundle.withholding.policy import globs, read_policy
from ari_shared.bundle.withholding.withheld import Withheld
from ari_shared.contracts.nodes import Node
from ari_shared.contracts.ors import ReproducibilityReport
from ari_shared.contracts.paper import Figure, FiguresManifest
from ari_shared.science.analysis import Arm
from ari_shared.store import layout, node_files
from ari_shared.store.bundle_paths import BundlePaths
from ari_shared.store.clearance import clearance
from ari_shared.store.run_config import read_run_config
from ari_shared.store.snapshots import Entry
from ari_shared.store.study import Study
from ari_shared.store.workspace import Run

MAX_CODE_BYTES = 2**20


class Material:
    def __init__(self, run: Run) -> None:
        self.run, self.study = run, Study(run)
        self.withholds = Withheld(run)
        self.context = gather(self.study)
        self.metric = self.context.metric
        self.best = self.study.nodes[self.context.by_id[self.context.best].node_id]
        self.baseline = self.study.nodes[self.context.by_id[self.context.baseline].node_id]
        self.confirmation = self.study.confirmation if self.context.confirmed else None
        self.is_study = is_study(self.study)
        self.subject = "the study" if self.is_study else "the selected configuration"
        self.designs = [one for one in self.study.results if one is not self.study.confirmation]
        self.paper = PrintedPaper(run)
        self.clearance = clearance(run)
        self.bundle = BundlePaths(run).read_record()
        report = run.read_optional(layout.REPRODUCIBILITY, ReproducibilityReport)
        self.reproduction = report if report and report.tested else None
        self.configurations = {one.node_id: one for one in self.context.configurations}

    @property
    def title(self) -> str:
        return self.paper.title or self.context.title

    @property
    def better(self) -> str:
        return "higher" if self.metric.higher_is_better else "lower"

    @property
    def command(self) -> str:
        recipe = self.designs[0].design.recipe if self.is_study else None
        return recipe.command if recipe else self.context.command

    @property
    def model(self) -> str:
        """What the schema's `Model` asks for: the system under test, and who wrote it."""
        config, written = read_run_config(self.run), any(not one.is_user_baseline for one in self.study.nodes.values())
        if self.context.supplied:
            return "not recorded, since the results were supplied"
        coder = config and (config.llm.roles.coding or config.llm.model)
        return "the programs in `../src/execution/`, written " + (
            f"with {text.code(coder)}" if written and coder else "by the authors"
        )

    @property
    def data(self) -> list[str]:
        provided = self.study.inputs.provided
        entries = self.run.snapshots.entries(provided.snapshot)
        return provided.dataset_names + [name for name, one in entries.items() if not node_files.is_source(name, one)]

    def level(self, name: str) -> str:
        """A level of a design, with nodes under the paper's names."""
        return re.sub(
            r"node_\w+",
            lambda found: self.name(self.study.nodes[found[0]]) if found[0] in self.study.nodes else found[0],
            name,
        )

    @cached_property
    def code(self) -> dict[str, Entry]:
        """The best node's text files, those that its command names first. What the EAR keeps back stays back."""
        policy = read_policy(self.run)
        included, excluded = globs(policy.include or ["**"]), globs(policy.exclude)
        store, sources = self.run.snapshots, allowed(self.study.sources(self.best))
        provided = allowed(store.entries(self.study.inputs.provided.snapshot)) if self.is_study else {}
        given = {name: one for name, one in provided.items() if name not in sources and node_files.is_source(name, one)}
        sources, places = sources | given, {name: f"data/{name}" for name in given}
        names = sorted(sources, key=lambda name: (PurePosixPath(name).name not in self.context.command, name))
        return {
            name: sources[name]
            for name in names
            if not node_files.is_a_tools(name) and node_files.text_of(store, sources[name], MAX_CODE_BYTES)
            if included.match(place := places.get(name, f"code/{name}")) and not excluded.match(place)
            if name not in self.withheld
        }

    @cached_property
    def withheld(self) -> dict[str, Entry]:
        held = allowed(self.study.own(self.study.given_files) | self.study.sources(self.best))
        return {name: entry for name, entry in sorted(held.items()) if self.withholds(name, entry)}

    @cached_property
    def figures(self) -> list[tuple[int, Figure]]:
        """Those that the paper prints, under its numbers."""
        drawn = (self.run.read_optional(layout.FIGURES, FiguresManifest) or FiguresManifest()).figures
        if not self.paper.source:
            return list(enumerate(drawn, 1))
        return sorted(
            ((number, one) for one in drawn if (number := self.paper.figure_number(one.id))), key=lambda pair: pair[0]
        )

    @property
    def invariants(self) -> list[str]:
        def written(one: str | dict[str, JsonValue]) -> str:
            match one:
                case {"expr": expr, "op": op, "rhs": rhs}:
                    return f"{expr} {op} {rhs}"
            return one if isinstance(one, str) else json.dumps(one, ensure_ascii=False)

        return list(map(written, self.metric.invariants))

    def code_about(self, words: str) -> str | None:
        """The file of the ARA's code that shares most words with a text."""
        wanted = _stems(words)
        name = max(self.code, key=lambda name: len(wanted & self._code_stems[name]), default=None)
        return name and f"src/execution/{name}"

    @cached_property
    def _code_stems(self) -> dict[str, set[str]]:
        store = self.run.snapshots
        return {name: _stems(f"{name} {node_files.text_of(store, entry)}") for name, entry in self.code.items()}

    def name(self, node: Node) -> str:
        """As the paper calls it, where it does."""
        return self.configurations[node.id].id if node.id in self.configurations else node.id

    def value(self, node: Node) -> float | None:
        return node.value(self.metric.key)

    def arm(self, node: Node) -> Arm | None:
        arm = self.study.arm(node.id)
        return arm if arm and arm.estimate else None

    def amount(self, value: float | None) -> str:
        return f"{value:.6g} {self.metric.unit}".strip() if value is not None else "no valid value"

    def standing(self, node: Node) -> str:
        """Its primary metric, as well as it is known."""
        if arm := self.arm(node):
            one = arm.estimates[self.metric.key]
            interval = f"95% interval {one.low:.6g} to {one.high:.6g}"
            where = " on the test data" if self.study.held_out else ""
            return f"a mean {self.metric.key} of {self.amount(one.mean)} over {one.n} reruns{where} ({interval})"
        how = "as supplied" if self.context.supplied else "in one measurement"
        return f"{self.metric.key} of {self.amount(self.value(node))}, {how}"

    def direction(self, node: Node) -> str:
        """What it set out to do, or else what it did. A name that the search made is only a direction's beginning."""
        if node.merge:
            origin = self.study.nodes.origin(node)
            return f"Merge {self.name(origin)} into the best so far: {self.direction(origin)}"
        given = node.original_direction or ("" if node.name.startswith(f"{node.label}: ") else node.name)
        usual = "The authors' own baseline." if node.is_user_baseline else self.done(node) or "An attempt at the goal."
        return one_line(given, 1000) or usual

    def headline(self, node: Node) -> str:
        return one_line(re.split(r"(?<=[\w)])\. (?=[A-Z])", self.direction(node))[0].removesuffix("."), 140)

    def account(self, node: Node) -> str:
        return " ".join(dict.fromkeys(filter(None, [self.direction(node), self.done(node)])))

    def done(self, node: Node) -> str:
        return one_line(self.study.report(node).what_was_done, 1500)


def _stems(words: str) -> set[str]:
    return {word[:5] for word in re.findall(r"[a-z]{3,}", words.lower())} - {"and", "for", "from", "not", "the", "with"}

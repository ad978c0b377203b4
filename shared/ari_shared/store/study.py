"""What a run was asked and what it found, as every service reads it from the checkpoint."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ari_shared.base import files
from ari_shared.contracts.designs import Estimate, Plan
from ari_shared.contracts.evaluation import MetricContract
from ari_shared.contracts.ideas import Idea, Ideas
from ari_shared.contracts.inputs import FileSet, Inputs, RunMeta
from ari_shared.contracts.nodes import FilesChanged, Node, NodeReport, Whereabouts
from ari_shared.contracts.rounds import Round
from ari_shared.contracts.trials import Recipe, Split
from ari_shared.science import plans
from ari_shared.science.analysis import Analysis, Arm
from ari_shared.science.kept import ABLATION, KeptChange, head_of, kept_changes
from ari_shared.science.state import RunState
from ari_shared.science.tree import Tree, baseline_of, best_of
from ari_shared.store import layout, node_files, reports
from ari_shared.store.designs import read_analysis
from ari_shared.store.first_confirmation import first_confirmation
from ari_shared.store.held_out import inputs_on_test, snapshot_on_test
from ari_shared.store.journal import current_state
from ari_shared.store.snapshots import Entry, differing
from ari_shared.store.workspace import Run

if TYPE_CHECKING:  # `ari status` reads none of these, and they bring the targets' settings with them
    from ari_shared.contracts.jobs import Environment, Machine, Receipt


class Study:
    """Each part is read once, when it is first used."""

    def __init__(self, run: Run, nodes: Tree | None = None) -> None:
        """The journal's owner passes its own `nodes`, which stay current."""
        self.run, self._nodes = run, nodes

    @cached_property
    def inputs(self) -> Inputs:
        return self.run.read(layout.INPUTS, Inputs)

    @cached_property
    def given_files(self) -> dict[str, Entry]:
        """The user's provided and baseline files."""
        store, baseline = self.run.snapshots, self.inputs.baseline
        return store.entries(self.inputs.provided.snapshot) | store.entries(baseline.snapshot if baseline else None)

    @cached_property
    def repository_files(self) -> dict[str, Entry]:
        baseline = self.inputs.baseline if self.inputs.repository else None
        return self.run.snapshots.entries(baseline.snapshot if baseline else None)

    def own(self, entries: dict[str, Entry]) -> dict[str, Entry]:
        """Less the files that are as the repository has them. These are never listed, shown or shipped."""
        if not self.run.snapshots.base:
            return entries
        return {name: entries[name] for name in differing(self.repository_files, entries) if name in entries}

    @cached_property
    def meta(self) -> RunMeta:
        return self.run.read_optional(layout.META, RunMeta) or RunMeta(run_id=self.run.id)

    @cached_property
    def contract(self) -> MetricContract:
        return self.run.read(layout.METRIC_CONTRACT, MetricContract)

    @cached_property
    def ideas(self) -> Ideas:
        return self.run.read_optional(layout.IDEAS, Ideas) or Ideas()

    @property
    def idea(self) -> Idea | None:
        return next(iter(self.ideas.ideas), None)

    @cached_property
    def machine(self) -> "Machine | None":
        from ari_shared.contracts.jobs import Machine

        return self.run.read_optional(layout.MACHINE, Machine)

    @cached_property
    def environment(self) -> "Environment | None":
        from ari_shared.contracts.jobs import Environment

        return self.run.read_optional(layout.ENVIRONMENT, Environment)

    @cached_property
    def nodes(self) -> Tree:
        return self._state.nodes if self._nodes is None else self._nodes

    @property
    def has_nodes(self) -> bool:
        """A checkpoint made only to grade or publish has none."""
        return bool(self.nodes) and self.run.file(layout.METRIC_CONTRACT).exists()

    @cached_property
    def analyses(self) -> dict[str, Analysis]:
        """By id, every design that was concluded, superseded ones too."""
        state = self._state
        found = [read_analysis(self.run, one) for one in state.designs.values() if one.id in state.conclusions]
        return {one.design.id: one for one in [*found, first_confirmation(self.run, state)] if one and one.design.seeds}

    @cached_property
    def results(self) -> list[Analysis]:
        """Those that stand, and that the run reports."""
        standing, found = self._state.standing, self.analyses.items()
        current = [one for id, one in found if standing.get(one.design.name, id) == id]
        return [one for one in current if one.design.purpose != "search"]

    @property
    def plan(self) -> Plan | None:
        return self._state.plan

    @property
    def rounds(self) -> list[Round]:
        return self._state.rounds

    @property
    def decisions(self) -> list[dict[str, Any]]:
        """On whether to stay with the idea."""
        return [one.record for one in self._state.decisions]

    @property
    def answer(self) -> Analysis | None:
        """The concluded study that the goal asked for, or that was imported."""
        return next((one for one in self.results if one.design.name == plans.NAME), None)

    @cached_property
    def confirmation(self) -> Analysis | None:
        """The one that decides which node the run reports. Its levels are named by their nodes."""
        return self.held_out or self.selection

    @cached_property
    def selection(self) -> Analysis | None:
        """The confirmation on the search's data, which chooses the winner."""
        return self._confirmation_on("search")

    @cached_property
    def held_out(self) -> Analysis | None:
        """That winner against the baseline, on test data. Nothing that steers the search may read it."""
        return self._confirmation_on("test")

    def _confirmation_on(self, split: Split) -> Analysis | None:
        found = (one for one in reversed(self.results) if one.design.purpose == "confirmation")
        return next((one for one in found if one.design.split == split), None)

    @property
    def looks(self) -> int:
        """How many designs have been run on the test data, superseded and unfinished ones too."""
        return sum(design.split == "test" for design in self._state.designs.values())

    @cached_property
    def has_data(self) -> bool:
        """The goal gave data, to which a search can be fitted."""
        given = (self.inputs.provided, self.inputs.scorer or FileSet())
        entries = (pair for one in given for pair in self.run.snapshots.entries(one.snapshot).items())
        is_data = (not (node_files.is_source(*pair) or pair[0].endswith((".bib", ".pdf"))) for pair in entries)
        return any(one.datasets for one in given) or any(is_data)

    def on(self, split: Split) -> "Study":
        """With its inputs as a trial on that data has them."""
        return self._on_test if split == "test" else self

    @cached_property
    def _on_test(self) -> "Study":
        view = Study(self.run, self._nodes)
        view.inputs = inputs_on_test(self.run.snapshots, self.inputs)
        return view

    def starting_snapshot(self, recipe: Recipe) -> str | None:
        """What its job starts from."""
        if recipe.split == "search":
            return recipe.snapshot
        return snapshot_on_test(self.run.snapshots, self.inputs, recipe.snapshot)

    def arm(self, node_id: str) -> Arm | None:
        """The node's part in the confirmation."""
        return self.confirmation.arm(node_id) if self.confirmation else None

    def estimates(self, node_id: str) -> dict[str, Estimate]:
        arm = self.arm(node_id)
        return arm.estimates if arm else {}

    @cached_property
    def _state(self) -> RunState:
        return current_state(self.run)

    @cached_property
    def baseline(self) -> Node | None:
        if self.confirmation:
            return self.nodes[self.confirmation.control.node_id]
        return baseline_of(self.nodes.values(), self.contract)

    @cached_property
    def best(self) -> Node | None:
        """The node that the run stands behind. When confirmation found no gain, that is the baseline."""
        if self.confirmation:
            return self.nodes[self.confirmation.chosen.node_id]
        return self.head

    @cached_property
    def head(self) -> Node | None:
        """The best combination that the search found."""
        head, cut_off = head_of(self._state), self._state.cut_off
        wanted = (node for node in self.nodes.values() if node.id not in cut_off)
        return self.nodes[head.id] if head else best_of(wanted, self.contract)

    @cached_property
    def kept(self) -> list[KeptChange]:
        """In order, the changes that lead from the baseline to `best`."""
        return self.kept_in(self.best) if self.best else []

    def kept_in(self, node: Node) -> list[KeptChange]:
        return kept_changes(self._state, self.baseline, node, self.contract) if self.baseline else []

    @property
    def ablation(self) -> Analysis | None:
        """`best`, as the control, against itself with each kept change left out. See `KeptChange.left_out`."""
        return next((one for one in reversed(self.results) if one.design.name == ABLATION), None)

    @cached_property
    def configuration_names(self) -> dict[str, str]:
        """What a paper calls each valid node: `cfg1` and on, in order of creation."""
        valid = (node for node in self.nodes.values() if node.value(self.contract.key) is not None)
        return {node.id: f"cfg{number}" for number, node in enumerate(valid, 1)}

    def inherited(self, node: Node) -> dict[str, Entry]:
        """The files that it started with: those that its parent was measured from, which hold no outputs."""
        if (parent := self.nodes.parent(node)) is None:
            return self.given_files
        entries = self.run.snapshots.entries(parent.bequest)
        base = self.run.snapshots.base_entries
        return {name: entry for name, entry in entries.items() if entry.size <= node_files.LARGE_BYTES or name in base}

    def changes(self, node: Node) -> FilesChanged:
        before, after = self.inherited(node), self.run.snapshots.entries(node.code)
        if self.run.snapshots.base:
            listed = [*differing(before, after), *self.own(after)]
            before, after = ({name: one[name] for name in listed if name in one} for one in (before, after))
        return reports.files_changed(before, after, next(iter(node.parents), None))

    def report(self, node: Node) -> NodeReport:
        changes = self.changes(node)
        delta = reports.delta(self.contract.key, node, self.nodes.parent(node), changes)
        return reports.report_of(self.nodes.exported(node), changes, delta, self.ran_on(node))

    def ran_on(self, node: Node) -> Whereabouts:
        receipt = self.receipt_of(node)
        return reports.whereabouts(receipt) if receipt else node.ran_on or Whereabouts()

    def receipt_of(self, node: Node) -> "Receipt | None":
        """Of the job that measured it, or else of its last. None where results were supplied."""
        job_id = node.measurement.job_id if node.measurement else next(reversed(node.job_ids), "")
        return self.receipt(job_id) if job_id and self.run.has_receipt(job_id) else None

    def receipt(self, job_id: str) -> "Receipt":
        from ari_shared.contracts.jobs import Receipt

        return files.read_json(self.run.job_dir(job_id) / layout.RECEIPT, Receipt)

    def receipts(self) -> Iterator["Receipt"]:
        return (self.receipt(path.parent.name) for path in self.run.file(layout.JOBS).glob(f"*/{layout.RECEIPT}"))

    def sources(self, node: Node) -> dict[str, Entry]:
        """The files that were measured, less the user's provided ones. The writer reads and the EAR ships these."""
        store = self.run.snapshots
        provided = store.entries(self.inputs.provided.snapshot)
        measured = self.own(store.entries(node.code))
        own = {name: entry for name, entry in measured.items() if provided.get(name) != entry}
        if not self.meta.supplied:
            return own
        return {name: entry for name, entry in own.items() if not node_files.is_named_like_a_result(name)}

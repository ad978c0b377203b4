"""What a paper rests on beside its results: the data, the checks, the profile and the code, less what is withheld.

Its writer and its auditor are shown this same text.
"""

from collections import defaultdict
from collections.abc import Iterable

from ari_shared.agentkit import arms, near_copies, showing
from ari_shared.base.prompts import templates
from ari_shared.bundle.withholding.withheld import Withheld
from ari_shared.contracts.nodes import Node
from ari_shared.science.tree import ranked
from ari_shared.store import node_files
from ari_shared.store.snapshots import Entry
from ari_shared.store.study import Study
from ari_shared.store.workload import Workload

render = templates(__file__)
MAX_CODE_CHARS = 48_000
MOST_RIVALS = 20


def has_search(study: Study) -> bool:
    return not study.answer or bool(study.plan and study.plan.follows_search)


def finalists(study: Study) -> list[Node]:
    """Those that were rerun to choose the winner."""
    return [study.nodes[arm.node_id] for arm in study.selection.arms] if study.selection else []


class Grounds:
    def __init__(self, study: Study) -> None:
        self._study, self._store = study, study.run.snapshots
        self._withheld, self._workload = Withheld(study.run), Workload(study)

    def text(self, profile: str, room: int) -> str:
        """`room` is that of the model's whole prompt."""
        without, for_code = self._withheld.quotes.without, min(room // 3, MAX_CODE_CHARS)
        comparisons = self._comparisons(for_code // 5)
        return render(
            "grounds.md",
            shapes={name: without(shape.text) for name, shape in self._workload.shapes.items()},
            repository=self._study.inputs.goal.repository,
            check=without(self._workload.check),
            comparisons=comparisons,
            profile=profile,
            code=self._code(for_code - len(comparisons)),
            room=room,
        )

    def _comparisons(self, room: int) -> str:
        changes = defaultdict[str, list[str]](list)
        for id, command in self._workload.comparisons.items():
            changes[self._withheld.quotes.without(command)].append(self._name(id))
        known, sections = dict[str, str](), {}
        for command, names in changes.items():
            title = f"the command for {', '.join(names)}"
            sections[title] = near_copies.section(title, command, known)
            known[title] = command
        return showing.fitted(list(sections), sections.__getitem__, room)

    def _code(self, room: int) -> str:
        """The programs, and then each of the winner's changes by itself. Data is never among them."""
        study = self._study
        if study.meta.supplied:
            return showing.listing(self._store, self._released(study.best.code), room) if study.best else ""
        changes, programs = self._changes(room // 2), list(self._arms())
        hashes = {one.sha256 for _, recipe in programs for one in self._released(recipe.snapshot).values()}
        return f"{arms.code_of_arms(study, programs, room - len(changes), only=hashes)}\n{changes}".strip()

    def _changes(self, room: int) -> str:
        study, sections = self._study, {}
        for one in study.kept if study.kept[1:] else []:
            before, after = (study.repository_files | self._released(node.code) for node in (one.before, one.after))
            title = f"The change of {self._name(one.node.id)}, which {one.left_out} would undo"
            if replaced := [self._name(node.id) for node in one.replaces]:
                title += f". It replaced some or all of that of {', '.join(replaced)}, which undoing it restores"
            sections[title] = "\n".join([f"## {title}", *showing.change(self._store, before, after, "", room, 0).pages])
        return showing.fitted(list(sections), sections.__getitem__, room)

    def _arms(self) -> list[arms.Arm]:
        """The baseline and the winner come first, then the experiments' own programs, and last the rivals."""
        study = self._study
        best = study.best if has_search(study) else None
        found = self._programs([study.baseline, best]) if best else []
        if (stated := study.inputs.goal.repository) and stated.check and best and best.measurement:
            found.append(("The check", best.measurement.recipe.model_copy(update={"command": stated.check})))
        for design in (one.design for one in study.results if one.design.purpose in ("study", "review")):
            found += [(f"{self._name(name)} in {design.name}", recipe) for name, recipe in arms.arms_of(design)]
        found += self._programs(self._rivals(best)) if best else []
        return arms.once_each(found)

    def _rivals(self, best: Node) -> list[Node]:
        """One with metrics of its own ran controls, which the paper may quote."""
        study = self._study
        valid = ranked(study.nodes.values(), study.contract)
        controls = [node for node in valid if node.values.keys() - best.values.keys()]
        return [*(finalists(study) or valid[:MOST_RIVALS]), *controls[:MOST_RIVALS]]

    def _programs(self, nodes: Iterable[Node | None]) -> list[arms.Arm]:
        return [(self._name(node.id), node.measurement.recipe) for node in nodes if node and node.measurement]

    def _released(self, snapshot: str | None) -> dict[str, Entry]:
        entries = self._study.own(self._store.entries(snapshot)).items()
        return {name: one for name, one in entries if node_files.is_source(name, one) and not self._withheld(name, one)}

    def _name(self, level: str) -> str:
        return self._study.configuration_names.get(level, level)

"""What `reproduce.sh` does in a run's own bundle, from the run's records."""

from collections.abc import Mapping

from ari_judge.evidence import SCRIPT
from ari_shared.agentkit.arms import Arm, arms_of, once_each
from ari_shared.base.text import one_line
from ari_shared.contracts.artifacts import WITHHELD_FILE
from ari_shared.contracts.designs import Design, Factor
from ari_shared.contracts.held_out import TEST_FOLDER
from ari_shared.contracts.nodes import Node
from ari_shared.store import layout
from ari_shared.store.cells import cells_in
from ari_shared.store.snapshots import Entry
from ari_shared.store.study import Study

_ABOUT_THE_BUNDLE = (SCRIPT, "README.md", layout.PATCH, WITHHELD_FILE)
_PURPOSES = {
    "confirmation": "the test of the winner",
    "ablation": "each kept change left out",
    "study": "the study",
    "review": "a further experiment",
}


def arms(study: Study) -> list[Arm]:
    """Each program that a leaf may be about, once. On test data it is the same program."""
    found = [
        (f"{name_of(study, one.id)} ({one.id})", one.measurement.recipe) for one in _ends(study) if one.measurement
    ]
    for design in _designs(study):
        found += [(f"{design.name}: {name_of(study, name)}", recipe) for name, recipe in arms_of(design)]
    return once_each(found)


def _designs(study: Study) -> list[Design]:
    """Less the one that chose the winner, whose other levels are discarded attempts."""
    return [one.design for one in study.results if one is not study.selection]


def _ends(study: Study) -> list[Node]:
    """The baseline and the winner. A study that only answers a question has neither."""
    is_contest = study.confirmation or not study.answer
    return [node for node in (study.baseline, study.best) if node and is_contest]


def name_of(study: Study, level: str) -> str:
    roles = {node.id: "the baseline" if node is study.baseline else "the best" for node in _ends(study)}
    return roles.get(level) or study.configuration_names.get(level, level)


def needless(study: Study, shipped: Mapping[str, Entry]) -> list[str]:
    """The bundle's files that are the arms' code, that only describe it, or that hold old results or test data."""
    recipes = [*(recipe for _, recipe in arms(study)), *(cell.recipe for cell in cells_in(study).values())]
    held = map(study.run.snapshots.entries, {recipe.snapshot for recipe in recipes})
    code = {entry.sha256 for entries in held for entry in study.own(entries).values()}
    return [
        name
        for name, entry in shipped.items()
        if entry.sha256 in code or name in _ABOUT_THE_BUNDLE or name.startswith(("trials/", f"{TEST_FOLDER}/"))
    ]


def experiments(study: Study, *, with_designs: bool) -> list[str]:
    """For the rubric's writer: what is measured again, and on which data."""
    own_data = ", not on the test data" if study.inputs.test else ""

    def levels(factor: Factor) -> str:
        return f"{factor.name} ({one_line(', '.join(name_of(study, name) for name in factor.names), 400)})"

    def described(design: Design) -> str:
        data = ", on the held-out test data" if design.split == "test" else own_data
        cells = " by ".join(map(levels, design.factors))
        return f"{_PURPOSES[design.purpose]}{data}: {', '.join(design.metrics[:10])} for each {cells}"

    ends = [f"the method that the paper selects (the best) and its baseline{own_data}"]
    designs = [described(design) for design in _designs(study) if with_designs]
    return (ends if _ends(study) or not designs else []) + designs

"""The verdicts of a grade that 1.0.0 left unfinished. It judged each leaf in a task of its own, named by its place."""

from itertools import count, takewhile

from ari_judge import comparison
from ari_judge.submissions import Case
from ari_judge.vocabulary import RESULTS
from ari_shared.contracts.ors_leaves import LeafOutcome
from ari_shared.contracts.ors_rubrics import TaskNode
from ari_shared.runtime.task import Task

Outcomes = dict[str, list[LeafOutcome]]
"""By leaf id, one for each of its runs. A leaf that a rule settled has none."""


def recorded(task: Task, root: TaskNode, case: Case) -> dict[str, Outcomes]:
    """By the name that the step has now: on the submission, and on the script that does nothing."""
    if task.envelope.run_id is None:
        return {}
    asked = sorted((leaf for leaf in root.leaves if not case.ruling(leaf)), key=lambda leaf: leaf.category)
    if comparison.failed(case.numbers):  # it read numbers otherwise, so these leaves' places are not known
        asked = [leaf for leaf in asked if leaf.category != RESULTS]
    judged = _outcomes(task, "leaf", asked)
    earned = [leaf for leaf in asked if any(one.passed for one in judged.get(leaf.id, []))]
    return {"leaves": judged, "idle": _outcomes(task, "boilerplate", earned)}


def _outcomes(task: Task, step: str, leaves: list[TaskNode]) -> Outcomes:
    def runs(place: int) -> list[LeafOutcome]:
        each = (task.part(f"{step}-{place}-{run}").records.get("grade_leaf.reply", LeafOutcome) for run in count())
        return list(filter(None, takewhile(bool, each)))

    return {leaf.id: found for place, leaf in enumerate(leaves) if (found := runs(place))}

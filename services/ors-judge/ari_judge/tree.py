"""A rubric's tree: reading one that cannot be trusted, walking it, and scoring it."""

from collections.abc import Container, Iterator, Mapping
from typing import Any

from ari_judge.vocabulary import repair_category, repair_fine_category
from ari_shared.base.errors import BadInput
from ari_shared.base.files import validating
from ari_shared.base.text import one_line
from ari_shared.contracts.ors_rubrics import TaskNode
from ari_shared.science.reported import is_number

MAX_DEPTH = 32
MAX_NODES = 20_000
Scores = Mapping[str, float]
"""By leaf id."""


def read_tree(given: Any, warnings: list[str]) -> TaskNode:
    """Categories outside the vocabularies are repaired, with a warning. Anything else that is wrong is refused."""
    seen: set[str] = set()

    def read(node: Any, above: tuple[str, ...]) -> TaskNode:
        where = f"a sub-task of {one_line(above[-1], 60)}" if above else "the rubric's root"
        if not isinstance(node, dict) or not isinstance(node.get("id"), str) or not node["id"]:
            raise BadInput(f"{where} is not an object with an id, requirements, a weight and sub_tasks")
        _check_place(node["id"], above, seen)
        where, children = f"task {one_line(node['id'], 60)}", node.get("sub_tasks", [])
        if not is_number(node.get("weight")) or node["weight"] < 0:
            raise BadInput(f"{where} of the rubric needs a weight that is a number, 0 or more")
        if not isinstance(node.get("requirements"), str) or not node["requirements"].strip():
            raise BadInput(f"{where} of the rubric has no requirements")
        if not isinstance(children, list):
            raise BadInput(f"the sub_tasks of {where} of the rubric are not a list")
        fields = node | repaired_categories(node, where, warnings)
        if children:
            fields["sub_tasks"] = [read(child, (*above, node["id"])) for child in children]
        with validating(f"{where} of the rubric is not valid"):
            return TaskNode.model_validate(fields)

    return read(given, ())


def _check_place(node_id: str, above: tuple[str, ...], seen: set[str]) -> None:
    if node_id in above:
        raise BadInput(f"the rubric is cyclic: task {one_line(node_id, 60)} is among its own sub-tasks")
    if node_id in seen:
        raise BadInput(f"two tasks of the rubric have the id {one_line(node_id, 60)}")
    if len(above) > MAX_DEPTH:
        raise BadInput(f"the rubric is nested more than {MAX_DEPTH} levels deep")
    if len(seen) >= MAX_NODES:
        raise BadInput(f"the rubric has more than {MAX_NODES:,} tasks")
    seen.add(node_id)


def repaired_categories(node: Mapping[str, Any], where: str, warnings: list[str]) -> dict[str, Any]:
    coarse, fine = node.get("task_category"), node.get("finegrained_task_category")
    repairs: dict[str, Any] = {}
    if isinstance(coarse, str):
        repairs["task_category"] = repair_category(coarse)
    if isinstance(fine, str):
        repairs["finegrained_task_category"] = repair_fine_category(fine, repairs.get("task_category"))
    for key, value in repairs.items():
        if value != node[key]:
            warnings.append(f"{where}: {key} {one_line(node[key], 60)!r} is read as {value!r}")
    return repairs


def as_json(node: TaskNode) -> dict[str, Any]:
    """Only the fields that the tree came with, so that a plain PaperBench rubric stays one."""
    return node.model_dump(mode="json", exclude_unset=True)


def placed_leaves(node: TaskNode, above: tuple[TaskNode, ...] = ()) -> Iterator[tuple[TaskNode, tuple[TaskNode, ...]]]:
    """Each leaf, with its ancestors from the root down."""
    if not node.sub_tasks:
        yield node, above
    for child in node.sub_tasks:
        yield from placed_leaves(child, (*above, node))


def depth(node: TaskNode) -> int:
    return max(len(above) for _, above in placed_leaves(node))


def pruned(node: TaskNode, wanted: Container[str]) -> TaskNode | None:
    """The leaves with these ids, without the branches that this empties."""
    if not node.sub_tasks:
        return node if node.id in wanted else None
    kept = [branch for child in node.sub_tasks if (branch := pruned(child, wanted))]
    return node.model_copy(update={"sub_tasks": kept}) if kept else None


def score(node: TaskNode, scores: Scores) -> float:
    if not node.sub_tasks:
        return scores[node.id]
    total = sum(child.weight for child in node.sub_tasks)
    return sum(child.weight * score(child, scores) for child in node.sub_tasks) / total if total else 0.0


def raw_score(scores: Scores) -> float:
    return sum(value >= 0.5 for value in scores.values()) / len(scores)


def shares(node: TaskNode, share: float = 1.0) -> dict[str, float]:
    """How much of the root's score each leaf carries."""
    if not node.sub_tasks:
        return {node.id: share}
    total = sum(child.weight for child in node.sub_tasks) or 1
    parts = (shares(child, share * child.weight / total) for child in node.sub_tasks)
    return {leaf: value for part in parts for leaf, value in part.items()}


def leaf_scores(graded: Mapping[str, Any]) -> dict[str, float]:
    """The leaves' scores in a graded tree that `read_tree` has accepted. Those of inner nodes are not read."""
    if graded.get("sub_tasks"):
        return {leaf: value for child in graded["sub_tasks"] for leaf, value in leaf_scores(child).items()}
    if not is_number(graded.get("score")) or not 0 <= graded["score"] <= 1:
        raise BadInput(f"leaf {one_line(graded['id'], 60)} has no score between 0 and 1; is this tree graded?")
    return {graded["id"]: float(graded["score"])}

"""The rules of `trace/exploration_tree.yaml`."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import Any

import yaml

from ari_paper.ara.check.reading import Artifact, ids_in, plain_id

TREE = "trace/exploration_tree.yaml"
MIN_NODES = 8
_REQUIRED = {
    "question": ("description",),
    "experiment": ("result",),
    "decision": ("choice", "alternatives"),
    "dead_end": ("hypothesis", "failure_mode", "lesson"),
    "pivot": ("from", "to", "trigger"),
}
_STAND_INS = {
    "dead_end": ("why_failed", "reason"),
    "decision": ("rationale", "justification"),
    "pivot": ("prior_direction", "new_direction", "reason"),
}
_TOLERATED_TYPES = ("insight", "observation")
_COMMON = ("id", "type", "title", "support_level", "source_refs", "description", "children", "also_depends_on")
_KNOWN = {*_COMMON, "evidence", *(name for names in _REQUIRED.values() for name in names)}


@dataclass
class _Node:
    fields: dict[Any, Any]
    line: int
    lines: dict[str, int]
    ancestors: tuple[str, ...]

    @property
    def id(self) -> str:
        return str(self.fields.get("id") or "")

    @property
    def type(self) -> str:
        return str(self.fields.get("type") or "")

    @property
    def name(self) -> str:
        return self.id or "a node"

    def at(self, key: str) -> int:
        return self.lines.get(key, self.line)

    def listed(self, key: str) -> list[str]:
        value = self.fields.get(key) or []
        return [str(one) for one in (value if isinstance(value, list) else [value])]


def check_tree(ara: Artifact, claims: Collection[str] | None) -> Counter[str]:
    """Returns how many nodes there are of each type."""
    page = ara.page(TREE)
    if page is None or (document := ara.mapping(TREE, page.text)) is None:
        return Counter()
    key = next((key for key in ("tree", "root") if key in document), None)
    if key is None:
        ara.error(TREE, 1, "tree-root", "there is neither `tree:` nor `root:`")
        return Counter()
    source = _parts(yaml.compose(page.text, yaml.SafeLoader))
    roots, line = document[key], _line(source[key][0]) if key in source else 1
    if key == "root":
        ara.warn(TREE, line, "tree-variant", "`root:` stands for `tree:`, a list of root nodes")
    elif not isinstance(roots, list):
        ara.error(TREE, line, "tree-root", "`tree:` must be a list of nodes")
        return Counter()
    nodes = list(_walk(ara, roots, source[key][1] if key in source else None, line, ()))
    for node in nodes:
        _check_common(ara, node)
        _check_type(ara, node)
        for claim in ids_in(" ".join(node.listed("evidence")), "C"):
            if claims is not None and plain_id(claim) not in claims:
                ara.error(TREE, node.at("evidence"), "unresolved-reference", f"{node.name}: there is no claim {claim}")
    _check_graph(ara, nodes)
    types = Counter(node.type for node in nodes)
    if len(nodes) < MIN_NODES:
        ara.warn(TREE, line, "below-minimum", f"{len(nodes)} nodes, where the schema asks for {MIN_NODES}")
    for kind in ("dead_end", "decision"):
        if not types[kind]:
            ara.warn(TREE, line, "below-minimum", f"there is no {kind}")
    return types


def _line(source: yaml.Node) -> int:
    return int(source.start_mark.line) + 1


def _parts(source: yaml.Node | None) -> dict[str, tuple[yaml.Node, yaml.Node]]:
    return {str(key.value): (key, value) for key, value in source.value} if isinstance(source, yaml.MappingNode) else {}


def _walk(ara: Artifact, value: Any, source: yaml.Node | None, line: int, above: tuple[str, ...]) -> Iterator[_Node]:
    """`source` is the same value as the parser saw it, which knows its lines."""
    values = value if isinstance(value, list) else [value]
    sources = source.value if isinstance(source, yaml.SequenceNode) else [source] * len(values)
    for fields, one in zip(values, sources, strict=False):
        parts, start = _parts(one), _line(one) if one else line
        if not isinstance(fields, dict):
            ara.error(TREE, start, "node-shape", "a node must be a mapping; `children` nests whole nodes, not ids")
            continue
        node = _Node(fields, start, {name: _line(key) for name, (key, _) in parts.items()}, above)
        yield node
        if children := fields.get("children"):
            below = parts["children"][1] if "children" in parts else None
            yield from _walk(ara, children, below, start, (*above, node.id))


def _check_common(ara: Artifact, node: _Node) -> None:
    level = node.fields.get("support_level")
    for key in ("id", "type", "title", "support_level"):
        if not node.fields.get(key):
            report = ara.error if key in ("id", "type") else ara.warn
            report(TREE, node.line, "node-field", f"{node.name} has no `{key}`")
    if level and level not in ("explicit", "inferred"):
        ara.error(TREE, node.at("support_level"), "bad-value", f"{node.name}: `support_level` is explicit or inferred")
    if level == "explicit" and not node.fields.get("source_refs"):
        ara.warn(TREE, node.line, "node-field", f"{node.name} is explicit, but has no `source_refs`")
    lacking = any(name not in node.fields for name in _REQUIRED.get(node.type, ()))
    known = _KNOWN.union(_STAND_INS.get(node.type, ()) if lacking else ())
    for key in (str(key) for key in node.fields if key not in known):
        ara.warn(TREE, node.at(key), "unknown-key", f"{node.name}: `{key}` is not in the schema")


def _check_type(ara: Artifact, node: _Node) -> None:
    if node.type not in _REQUIRED:
        if node.type:
            report = ara.warn if node.type in _TOLERATED_TYPES else ara.error
            report(TREE, node.at("type"), "node-type", f"{node.name}: `{node.type}` is none of {', '.join(_REQUIRED)}")
        return
    missing = ", ".join(f"`{name}`" for name in _REQUIRED[node.type] if node.fields.get(name) in (None, ""))
    instead = ", ".join(f"`{name}`" for name in _STAND_INS.get(node.type, ()) if node.fields.get(name))
    if missing and instead:
        ara.warn(TREE, node.line, "node-variant", f"{node.type} {node.name} has {instead} in place of {missing}")
    elif missing:
        ara.error(TREE, node.line, "node-field", f"{node.type} {node.name} has no {missing}")
    if not isinstance(node.fields.get("alternatives") or [], list):
        ara.error(TREE, node.at("alternatives"), "bad-value", f"{node.name}: `alternatives` must be a list")
    if node.type == "dead_end" and node.fields.get("children"):
        ara.error(TREE, node.at("children"), "dead-end-children", f"dead_end {node.name} must have no children")


def _check_graph(ara: Artifact, nodes: list[_Node]) -> None:
    first: dict[str, _Node] = {}
    for node in nodes:
        if node.id and (earlier := first.setdefault(node.id, node)) is not node:
            ara.error(TREE, node.line, "duplicate-id", f"{node.id} is used on line {earlier.line} too")
    parents = {name: list(filter(None, node.ancestors[-1:])) for name, node in first.items()}
    for name, node in first.items():
        line = node.at("also_depends_on")
        for other in node.listed("also_depends_on"):
            if other not in first:
                ara.error(TREE, line, "unresolved-reference", f"{name}: there is no node {other}")
            elif other in node.ancestors:
                ara.warn(TREE, line, "redundant-edge", f"{name} is below {other} already")
            else:
                parents[name].append(other)
    try:
        TopologicalSorter(parents).prepare()
    except CycleError as error:
        cycle = error.args[1]
        line = min(first[name].lines.get("also_depends_on", 10**9) for name in cycle)
        ara.error(TREE, line if line < 10**9 else 1, "cycle", f"these depend on each other: {' → '.join(cycle)}")

"""The rules of `logic/`: numbered blocks, their fields, and the references between them."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from ari_paper.ara.check.reading import Artifact, Block, Field, ids_in, plain_id

MIN_CONCEPTS, MIN_EXPERIMENTS = 5, 3
_STATUSES = ("hypothesis", "supported", "refuted")
_OTHER_STATUSES = ("untested", "testing", "weakened", "withdrawn")
_RELATIONS = ("imports", "bounds", "baseline", "extends", "refutes")
_RESULT = re.compile(r"(?<![\w.§-])(?:\d+(?:\.\d+)?\s?%(?! (?:interval|confidence))|(?<!\. )\d+\.\d+(?!\.?\d))")


@dataclass(frozen=True)
class Kind:
    file: str
    prefix: str
    noun: str
    required: tuple[str, ...]
    expected: tuple[str, ...] = ()
    """Fields that later versions of the format do without."""


CLAIMS = Kind(
    "logic/claims.md", "C", "claim",
    ("Statement", "Status", "Falsification criteria", "Proof"), ("Evidence basis", "Interpretation"),
)  # fmt: skip
EXPERIMENTS = Kind(
    "logic/experiments.md", "E", "experiment", ("Verifies", "Setup", "Procedure", "Expected outcome|Expected results")
)
HEURISTICS = Kind("logic/solution/heuristics.md", "H", "heuristic", ("Rationale", "Sensitivity", "Bounds"))
RELATED = Kind("logic/related_work.md", "RW", "related work", ("Type", "Delta"))
Blocks = dict[str, Block]


def check_logic(ara: Artifact) -> dict[Kind, Blocks]:
    """Returns the blocks by id, for each file that could be read."""
    found = {kind: _blocks(ara, kind) for kind in (CLAIMS, EXPERIMENTS, HEURISTICS, RELATED) if ara.page(kind.file)}
    for kind, name, target in (
        (CLAIMS, "Proof", EXPERIMENTS),
        (CLAIMS, "Dependencies", CLAIMS),
        (EXPERIMENTS, "Verifies", CLAIMS),
        (EXPERIMENTS, "Dependencies", EXPERIMENTS),
        (RELATED, "Claims affected", CLAIMS),
    ):
        for given in _fields(found.get(kind), name) if target in found else ():
            _check_references(ara, kind, name, given, target, found[target])
    for given in _fields(found.get(CLAIMS), "Status"):
        _check_choice(ara, CLAIMS, "Status", given, _STATUSES, _OTHER_STATUSES)
    for given in _fields(found.get(RELATED), "Type"):
        _check_choice(ara, RELATED, "Type", given, _RELATIONS)
    for given in _fields(found.get(HEURISTICS), "Sensitivity"):
        _check_choice(ara, HEURISTICS, "Sensitivity", given, ("low", "medium", "high"))
    for given in _fields(found.get(HEURISTICS), "Code ref"):
        _check_code_ref(ara, given)
    for given in _fields(found.get(EXPERIMENTS), "Expected outcome", "Expected results"):
        if number := _RESULT.search(given.value):
            line = given.line + given.value.count("\n", 0, number.start())
            ara.warn(
                EXPERIMENTS.file, line, "result-in-plan", f"{number[0]} looks like a result; those go in evidence/"
            )
    if CLAIMS in found and not found[CLAIMS]:
        ara.error(CLAIMS.file, 1, "no-claims", "there is no `## C01: Title` block")
    if EXPERIMENTS in found:
        _check_count(ara, EXPERIMENTS.file, len(found[EXPERIMENTS]), MIN_EXPERIMENTS, "experiments")
    _check_concepts(ara)
    _check_problem(ara)
    return found


def _fields(blocks: Blocks | None, *names: str) -> Iterator[Field]:
    return filter(None, (block.get(*names) for block in (blocks or {}).values()))


def _blocks(ara: Artifact, kind: Kind) -> Blocks:
    page, blocks = ara.page(kind.file), Blocks()
    for block in page.blocks if page else ():
        if not (heading := re.match(rf"({kind.prefix}\d+)(?![\w.]\w*\d|\w)(:?)", block.title)):
            continue
        name = heading[1]
        if (earlier := blocks.setdefault(plain_id(name), block)) is not block:
            ara.error(kind.file, block.line, "duplicate-id", f"{name} is used on line {earlier.line} too")
        if not heading[2] or block.level != 2:
            ara.warn(kind.file, block.line, "heading-variant", f"the schema writes `## {name}: Title`")
        for wanted in (*kind.required, *kind.expected):
            given = block.get(*wanted.split("|"))
            if given is None or not given.value.strip():
                report = ara.error if wanted in kind.required else ara.warn
                report(kind.file, block.line, "missing-field", f"{name} has no **{wanted.split('|')[0]}**")
    return blocks


def _check_references(ara: Artifact, kind: Kind, name: str, given: Field, target: Kind, known: Blocks) -> None:
    named = ids_in(given.value, target.prefix)
    for one in named:
        if plain_id(one) not in known:
            ara.error(kind.file, given.line, "unresolved-reference", f"{name}: there is no {target.noun} {one}")
    if not named and name in ("Proof", "Verifies") and given.value.strip():
        ara.warn(kind.file, given.line, "no-reference", f"{name} names no {target.noun}")


def _check_choice(
    ara: Artifact, kind: Kind, name: str, given: Field, allowed: Collection[str], tolerated: Collection[str] = ()
) -> None:
    value = given.value.strip().lower().strip("*`.")
    if value and value not in allowed:
        known = set(re.findall(r"[a-z]+", value)) & {*allowed, *tolerated}
        report, rule = (ara.warn, "value-variant") if known or kind is HEURISTICS else (ara.error, "bad-value")
        report(kind.file, given.line, rule, f"{name} is not simply one of {', '.join(allowed)}")


def _check_code_ref(ara: Artifact, given: Field) -> None:
    text = re.sub(r"\]\(<[^>]*>\)", "]", given.value)
    whole = re.findall(r"\[`?(src/[^\]`,]+)`?\]", text)
    paths = [one for one in whole if one in ara.files] or re.findall(r"src/[\w./+@-]*\w", text)
    for path in dict.fromkeys(paths):
        if path not in ara.files and not ara.under(f"{path}/"):
            ara.warn(HEURISTICS.file, given.line, "missing-code", f"Code ref: there is no {path}")


def _check_count(ara: Artifact, file: str, count: int, least: int, things: str) -> None:
    if count < least:
        ara.warn(file, 1, "below-minimum", f"{count} {things}, where the schema asks for {least}")


def _check_concepts(ara: Artifact) -> None:
    if page := ara.page("logic/concepts.md"):
        concepts = [block for block in page.blocks if block.level == 2]
        _check_count(ara, page.name, len(concepts), MIN_CONCEPTS, "concepts")
        for block in concepts:
            if not block.get("Definition"):
                ara.error(page.name, block.line, "missing-field", f"{block.title} has no **Definition**")


def _check_problem(ara: Artifact) -> None:
    if page := ara.page("logic/problem.md"):
        for pattern, what in ((r"O\d", "`### O1`"), (r"G\d", "`### G1`"), ("(?i)key insight", "Key Insight")):
            if not any(re.match(pattern, block.title) for block in page.blocks):
                ara.error(page.name, 1, "missing-section", f"there is no {what} section")

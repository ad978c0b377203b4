"""`trace/exploration_tree.yaml`: the search as it happened. Every node names the record that it comes from."""

from collections.abc import Callable, Iterator
from typing import Any

import yaml

from ari_paper.ara.claims import Claim
from ari_paper.ara.evidence import RERUNS, SEARCH, STATISTICS, trials_file
from ari_paper.ara.material import Material
from ari_paper.ear.results import outcome, title_of
from ari_shared.base.text import one_line, shorten
from ari_shared.contracts.nodes import Node
from ari_shared.science.tree import is_better, ranked
from ari_shared.store import layout

Step = dict[str, Any]
MAX_NESTING = 40
"""YAML readers recurse, so a deeper line carries on from the top."""
_ACTIONS = {
    "continue": "Continue with the current idea",
    "switch_to_idea": "Switch to another idea",
    "fanout": "Try another idea beside it",
    "terminate": "End the search",
}


class Trace:
    def __init__(self, material: Material, claims: list[Claim], scrub: Callable[[str], str]) -> None:
        self._m, self._claims, self._scrub = material, claims, scrub
        self._steps: dict[str, Step] = {}
        self._further: list[Node] = []
        self.size = 0
        self.root = self._question()
        for node in material.study.nodes.values():  # a merge stands under its first parent
            if others := [self._steps[one]["id"] for one in node.parents[1:]]:
                self._steps[node.id].setdefault("also_depends_on", []).extend(others)

    def text(self) -> str:
        return yaml.safe_dump({"tree": [self.root]}, sort_keys=False, allow_unicode=True, width=120)

    def _step(self, kind: str, title: str, refs: list[str], **fields: Any) -> Step:
        def clean(value: Any) -> Any:
            return [clean(one) for one in value] if isinstance(value, list) else self._scrub(value)

        self.size += 1
        head = {"id": f"N{self.size:02}", "type": kind, "title": one_line(self._scrub(title), 140)}
        given = {name.rstrip("_"): clean(value) for name, value in fields.items() if value or name == "alternatives"}
        return head | {"support_level": "explicit", "source_refs": refs} | given

    def _question(self) -> Step:
        m = self._m
        asked = f"{m.context.title}. The metric is {m.metric.key}, where {m.better} is better."
        root = self._step("question", m.context.title, [layout.GOAL], description=asked)
        steps = list(self._idea())
        for node in m.study.nodes.values():
            steps += self._branch(node) if not node.parents else []
        while self._further:
            steps += self._branch(node := self._further.pop(0))
            self._steps[node.id]["also_depends_on"] = [self._steps[node.parents[0]]["id"]]
        return root | {"children": [*steps, *self._lineage(), *self._designs(), *self._selection()]}

    def _idea(self) -> Iterator[Step]:
        ideas = self._m.study.ideas.ideas
        if len(ideas) > 1:
            chosen = self._m.study.ideas.root_choice or {}
            yield self._step(
                "decision", "Which idea to pursue", [layout.IDEAS], choice=ideas[0].title,
                alternatives=[idea.title for idea in ideas[1:]], description=chosen.get("rationale"),
            )  # fmt: skip

    def _branch(self, node: Node, depth: int = 0) -> list[Step]:
        """A dead end may have no children, so what grew from a failure stands beside it, as a pivot."""
        m = self._m
        children = [one for one in m.study.nodes.children(node) if one.parents[0] == node.id]
        step = self._attempt(node)
        self._steps[node.id] = step
        if step["type"] != "dead_end" and depth >= MAX_NESTING:
            self._further += children
            return [step]
        if step["type"] != "dead_end":
            below = [one for child in children for one in self._branch(child, depth + 1)]
            step |= {"children": below} if below else {}
            return [step]
        steps = [step]
        for child in children:
            pivot = self._step(
                "pivot", f"After the failure of {m.name(node)}", self._refs(child), from_=m.direction(node),
                to=m.direction(child), trigger=step["failure_mode"], also_depends_on=[step["id"]],
            )  # fmt: skip
            steps.append(pivot | {"children": self._branch(child, depth + 1)})
        return steps

    def _refs(self, node: Node) -> list[str]:
        job = [f"job {node.measurement.source_job_id}"] if node.measurement and node.measurement.job_id else []
        return [f"tree.json: {node.id}", *job, f"evidence/{SEARCH}"]

    def _attempt(self, node: Node) -> Step:
        m = self._m
        title, value = f"{m.name(node)} ({node.label}): {m.headline(node)}", m.value(node)
        if value is None:
            return self._step(
                "dead_end", title, self._refs(node), hypothesis=m.direction(node), failure_mode=_failure(node),
                lesson=self._lesson(node), description=m.done(node),
            )  # fmt: skip
        result = f"{m.metric.key} = {m.amount(value)}"
        if rival := self._rival(node):
            behind = f"{result}, no better than the {m.amount(m.value(rival))} of {m.name(rival)}"
            return self._step(
                "dead_end", title, self._refs(node), hypothesis=m.direction(node), failure_mode=behind,
                lesson=f"On one measurement each, this did not improve on {m.name(rival)}. The search left it there.",
                description=m.done(node),
            )  # fmt: skip
        evidence = [claim.id for claim in self._claims if node.id in claim.nodes]
        return self._step(
            "experiment", title, self._refs(node), description=m.account(node), result=result, evidence=evidence
        )

    def _rival(self, node: Node) -> Node | None:
        """Its parent or an earlier node, which a leaf failed to beat. An ablation or a check never meant to."""
        m, nodes = self._m, list(self._m.study.nodes.values())
        if m.is_study or m.study.nodes.children(node):
            return None
        if node is m.best or node is m.baseline or m.arm(node) or node.label in ("ablation", "validation"):
            return None
        rivals = [m.study.nodes.parent(node), *ranked(nodes[: nodes.index(node)], m.metric)[:1]]
        return next((one for one in rivals if one and not is_better(node, one, m.metric)), None)

    def _lesson(self, node: Node) -> str:
        m = self._m
        mended = [one for one in m.study.nodes.children(node) if m.value(one) is not None]
        if mended:
            return f"{m.name(mended[0])} then gave a valid measurement: {m.direction(mended[0])}"
        return "This attempt gave no valid measurement, so it says nothing about whether its idea works."

    def _lineage(self) -> Iterator[Step]:
        for record in self._m.study.decisions:
            decision, state = record.get("decision") or {}, record.get("state") or {}
            if (action := decision.get("action")) not in _ACTIONS:
                continue
            refs = [f"{layout.LINEAGE_DECISIONS}: {record.get('ts_iso')}"]
            why = decision.get("rationale") or record.get("trigger") or action
            others = {one.get("index"): one.get("title") for one in state.get("alternatives") or []}
            target = others.get(decision.get("target_idea_index"))
            if action == "switch_to_idea" and record.get("executed") and target:
                earlier = state.get("active_idea_title") or self._m.context.title
                yield self._step(
                    "pivot", "Another idea, in a run of its own", refs, from_=earlier, to=target, trigger=why
                )
                continue
            aside = "" if record.get("executed") or action == "continue" else " (not carried out)"
            yield self._step(
                "decision", "Whether to stay with the idea", refs, description=why,
                choice=_ACTIONS[action] + (f": {target}" if target else "") + aside,
                alternatives=[text for name, text in _ACTIONS.items() if name != action],
            )  # fmt: skip

    def _designs(self) -> Iterator[Step]:
        m = self._m
        for one in m.designs:
            means = [
                f"{m.level(arm.name)} has a mean {one.metric} of {arm.estimate.mean:.6g}"
                for arm in one.arms
                if arm.estimate
            ]
            nodes = dict.fromkeys(arm.node_id for arm in one.arms)
            verdicts = [f"{m.level(name)} is {verdict}" for name, verdict in one.verdicts.items()]
            yield self._step(
                "experiment", title_of(one), [f"evidence/{trials_file(one)}"],
                result="; ".join(means + verdicts) or "Too few trials counted.",
                evidence=[claim.id for claim in self._claims if one.design.id in claim.proof],
                also_depends_on=[self._steps[node]["id"] for node in nodes if node in self._steps],
            )  # fmt: skip

    def _selection(self) -> Iterator[Step]:
        m = self._m
        if m.is_study:
            return
        rivals = ranked(m.study.nodes.values(), m.metric)[:5]
        refs, rerun = [f"evidence/{SEARCH}"], None
        if m.confirmation:
            rivals = [m.study.nodes[arm.node_id] for arm in [m.confirmation.control, *m.confirmation.candidates]]
            refs = [layout.CONFIRMATION, f"evidence/{RERUNS}", f"evidence/{STATISTICS}"]
            rerun = self._step(
                "experiment", title_of(m.confirmation), refs,
                result="; ".join(f"{m.name(one)} has {m.standing(one)}" for one in rivals),
                evidence=[claim.id for claim in self._claims if "confirmation" in claim.proof],
                also_depends_on=[self._steps[one.id]["id"] for one in rivals],
            )  # fmt: skip
        chosen = None
        if others := [f"{m.name(one)}, with {m.standing(one)}" for one in rivals if one is not m.best]:
            chosen = self._step(
                "decision", "Which configuration to report", list(refs), alternatives=others,
                choice=f"{m.name(m.best)}, with {m.standing(m.best)}", description=outcome(m.study),
            )  # fmt: skip
        if rerun and chosen:
            rerun["children"] = [chosen]
        if step := rerun or chosen:
            yield step


def _failure(node: Node) -> str:
    problem = node.measurement.problem if node.measurement else ""
    said = dict.fromkeys(filter(None, [problem, (node.error_log or "").strip()]))
    return shorten("\n".join(said) or node.eval_summary or f"The node ended as {node.status}.", 1500)

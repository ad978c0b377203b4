"""Reading a finished search into the writer's context. What would quote the user's withheld data is left out."""

import re
from collections import Counter
from itertools import islice

from ari_paper.science.context import TABLE_ROWS, Configuration, Context, Failure, Outcome, Reruns
from ari_paper.science.facts import facts_of
from ari_shared.agentkit.scoring import written
from ari_shared.agentkit.source_map import diff_of
from ari_shared.base.errors import AriError
from ari_shared.base.text import one_line, shorten
from ari_shared.bundle.withholding.quotes import Quotes
from ari_shared.bundle.withholding.withheld import Withheld
from ari_shared.contracts.jobs import Hardware
from ari_shared.contracts.nodes import Node
from ari_shared.contracts.trials import Trial
from ari_shared.science.declared_settings import CODE_SUFFIXES, constants_in
from ari_shared.science.tree import ranked
from ari_shared.store import layout, node_files
from ari_shared.store.snapshots import Entry
from ari_shared.store.study import Study
from ari_shared.store.workload import Workload

MAX_METRICS = 200
MAX_SOURCE_CHARS = 60_000
MAX_FILE_BYTES = 2**20
MAX_OUTPUTS = 4
MAX_RECEIPTS = 100


def gather(study: Study) -> Context:
    best, baseline = study.best, study.baseline
    designs = [one for one in study.results if one is not study.confirmation]
    if (best is None or baseline is None) and not designs:
        why = Counter(_why_failed(node) for node in study.nodes.values()).most_common(1)
        raise AriError(
            f"no node measured {study.contract.key or 'the metric'}, so there is nothing to write a paper about"
            + "".join(f"; the commonest reason: {reason}" for reason, _ in why)
        )
    ranks = {node.id: rank for rank, node in enumerate(ranked(study.nodes.values(), study.contract), 1)}
    valid = [node for node in study.nodes.values() if node.id in ranks]
    ids = study.configuration_names
    attempts = [node for node in study.nodes.values() if not (node.merge and node.sterile)]  # that had nothing to add
    withheld, workload = Withheld(study.run), Workload(study)
    configurations = [_configuration(study, node, ids, ranks[node.id], withheld.quotes) for node in valid]
    replaced = {change.node.id: change.replaces for change in study.kept}
    for one in configurations:
        one.holds = _changes_held(study, study.nodes[one.node_id], ids)
        one.replaces = [ids[node.id] for node in replaced.get(one.node_id, ()) if node.id in ids]
    sources, confirmation = _sources(study, best, withheld), study.confirmation
    taken = best.measurement if best else None
    trials = [trial for one in designs for trial in one.trials]
    context = Context(
        title=study.inputs.goal.title,
        goal=study.inputs.goal.text,
        idea=study.idea,
        metric=study.contract,
        other_metrics=_other_metrics(study, configurations, ids[best.id]) if best else [],
        outcome=_outcome(study, len(valid)),
        baseline=ids[baseline.id] if baseline else "",
        best=ids[best.id] if best else "",
        configurations=configurations,
        lineage=[ids[node.id] for node in study.nodes.lineage(best) if node.id in ids] if best else [],
        failures=[_failure(node, withheld.quotes) for node in attempts if node.id not in ids],
        node_count=len(study.nodes),
        supplied=study.meta.supplied,
        scored_by_user=any(one and one.scorer_job_id for one in [taken, *trials[:1]]),
        command=taken.recipe.command if taken else "",
        hardware=_machines(study, [best, *valid] if best else [], trials),
        sources=sources,
        outputs=_outputs(study, best, withheld) if best else {},
        sizes=sorted(workload.sizes),
        listed=workload.listed,
        seeds=sorted({len(one.design.seeds) for one in study.results}),
        hypotheses=sum(len(one.design.hypotheses) for one in designs if one.design.purpose == "study"),
        has_test_data=study.held_out is not None,
        packages=_packages(study, [*sources.values(), *workload.harness.values()]),
        designs=[one.design.id for one in designs],
        design_metrics=list(dict.fromkeys(name for one in designs for name in one.table.metrics)),
    )
    context.better = {name: 1 if way else -1 for one in designs for name, way in one.design.higher_is_better.items()}
    for factor in (factor for one in designs for factor in one.design.factors):
        levels = [*context.factors.get(factor.name, []), *(name for name in factor.names if name not in ids)]
        context.factors = context.factors | {factor.name: list(dict.fromkeys(levels))}
    shown = [study.nodes[one.node_id] for one in context.shown(TABLE_ROWS)]
    harnesses = [study.nodes[id] for one in designs if (id := one.design.node_id) and id in study.nodes]
    context.constants = sorted(_constants(study, shown + harnesses) | workload.details)
    if confirmation and context.confirmed:
        context.reruns = Reruns(
            runs=len(confirmation.design.seeds),
            planned=confirmation.design.seeds_wanted,
            test=confirmation.design.test,
            alpha=confirmation.design.alpha,
            finalists=len(confirmation.candidates),
        )
    context.facts = facts_of(context, confirmation)
    return context


def _outcome(study: Study, valid: int) -> Outcome:
    confirmation = study.confirmation
    if not confirmation and (not valid or any(one.design.purpose == "study" for one in study.results)):
        return "study"
    if confirmation and confirmation.gain:
        return "gain"
    if valid == 1:
        return "single"
    if confirmation and confirmation.unsettled:
        return "unsettled"
    compared = confirmation and confirmation.control.estimates and any(arm.estimates for arm in confirmation.candidates)
    return "no_gain" if compared else "unconfirmed"


def _configuration(study: Study, node: Node, ids: dict[str, str], rank: int, quotes: Quotes) -> Configuration:
    arm = study.arm(node.id)
    # What was built may differ from what was planned. A mere list of files says nothing of the method.
    summary = node.summary.split(": ", 1)[-1] if node.merge else node.summary  # less the search's word that it merged
    done = "" if summary.startswith("Wrote ") else quotes.without(_as_prose(summary))
    return Configuration(
        id=ids[node.id],
        node_id=node.id,
        rank=rank,
        parent=next((ids[one.id] for one in reversed(study.nodes.line(node)[:-1]) if one.id in ids), None),
        label=node.label,
        name=quotes.without(_name(node, done)),
        direction=quotes.without(one_line(node.original_direction or "", 600)),
        what_was_done=done,
        is_joined=bool(node.merge) and all(map(_only_adds, study.nodes.line(node))),
        params=node.measurement.params if node.measurement else {},
        measurements=node.measurement.measurements if node.measurement else {},
        flags=list(map(quotes.without, node.flags)),
        is_user_baseline=node.is_user_baseline,
        reruns=arm.values if arm else [],
        estimates=arm.estimates if arm else {},
        was_rerun=bool(arm and arm.trials),
        only_in_selection=bool(not arm and study.selection and study.selection.arm(node.id)),
        is_control=bool(arm and arm.role in ("ablation", "rival")),
        is_spoiled=bool(arm and arm in arm.analysis.spoiled),
        beats_baseline=bool(arm and arm.wins),
    )


def _as_prose(summary: str) -> str:
    """A commit's subject has no full stop."""
    subject, _, body = summary.strip().partition("\n")
    return one_line(f"{subject.rstrip('. ')}. {body}" if body else subject, 900)


def _only_adds(step: Node) -> bool:
    return not (step.rewrites or (step.merge and step.merge.needs_agent))


def _changes_held(study: Study, node: Node, ids: dict[str, str]) -> list[str]:
    """A merge's own summary, like that of the last of several steps, tells only of its latest change."""
    if not (node.merge or node is study.best):
        return []
    steps = [study.nodes.origin(one) for one in study.nodes.line(node)[1:]]
    held = list(dict.fromkeys(ids[one.id] for one in steps if one.id in ids and one is not study.baseline))
    return held if len(held) > 1 else []


def _other_metrics(study: Study, configurations: list[Configuration], best: str) -> list[str]:
    """Those that the goal asks for, then the winner's, then the most widely measured."""
    counts = Counter(name for one in configurations for name in one.measurements if one.value(name) is not None)
    of_best = next(one.measurements for one in configurations if one.id == best)
    order = sorted(
        counts, key=lambda name: (name not in study.contract.expected_metrics, name not in of_best, -counts[name])
    )
    return [name for name in order if name != study.contract.key and name[:1] != "_"][:MAX_METRICS]


def _why_failed(node: Node) -> str:
    problem = node.measurement.problem if node.measurement else ""
    last_error = (node.error_log or "").strip().rpartition("\n")[2]
    return one_line(problem or last_error or node.eval_summary or node.status, 300)


def _name(node: Node, done: str = "") -> str:
    """The search names a node by its label and the start of its direction; a root's direction says nothing of it."""
    if node.name and not node.name.startswith(f"{node.label}: "):
        return one_line(node.name, 120)
    direction = done or one_line(node.original_direction or node.name.removeprefix(f"{node.label}: "), 600)
    return direction.partition(". ")[0].rstrip(".") if node.parents or (done and not node.is_user_baseline) else ""


def _failure(node: Node, quotes: Quotes) -> Failure:
    name, reason = quotes.without(_name(node)), quotes.without(_why_failed(node))
    return Failure(node_id=node.id, label=node.label, name=name, status=node.status, reason=reason)


def _packages(study: Study, code: list[str]) -> list[str]:
    words = set(re.findall(r"[\w-]+", "\n".join([study.inputs.goal.text, *code]).lower().replace("_", "-")))
    pins = (pin.lower().partition("==") for pin in (study.environment.pins if study.environment else []))
    return [
        f"{name} {version}" for name, _, version in pins if not words.isdisjoint([name, name.replace("scikit-", "sk")])
    ]


def _machines(study: Study, nodes: list[Node], trials: list[Trial]) -> list[Hardware]:
    """Each kind of machine once, and no host's name."""
    found: dict[tuple[str, ...], Hardware] = {}
    sampled = [] if study.meta.supplied else trials[:: len(trials) // MAX_RECEIPTS + 1]
    receipts = [*map(study.receipt_of, nodes), *(study.receipt(one.job_id) for one in sampled if not one.problem)]
    for receipt in filter(None, receipts):
        hardware = receipt.hardware.model_copy(update={"hostname": ""})
        if study.environment and study.environment.python:
            hardware.compilers = hardware.compilers | {"python3": study.environment.python}
        kept = found.setdefault((hardware.cpu_model, hardware.arch, *hardware.gpus), hardware)
        if kept.cpu_quota:  # the most that any job had
            kept.cpu_quota = hardware.cpu_quota and max(kept.cpu_quota, hardware.cpu_quota)
    return [hardware for kind, hardware in found.items() if any(kind)]


def _sources(study: Study, node: Node | None, withheld: Withheld) -> dict[str, str]:
    """Text files, those that the command names first, until there is no more room."""
    if node is None:
        return {}
    command = node.measurement.recipe.command if node.measurement else ""
    if study.inputs.repository:
        diff = diff_of(study, node.code, MAX_SOURCE_CHARS)
        return {layout.PATCH: withheld.quotes.without(diff)} if diff else {}
    entries = sorted(study.sources(node).items(), key=lambda pair: (pair[0] not in command, pair[1].size))
    texts, room = {}, MAX_SOURCE_CHARS
    for name, entry in entries:
        text = node_files.text_of(study.run.snapshots, entry, MAX_FILE_BYTES) if room > 200 else None
        if text is not None and not withheld(name, entry):
            texts[name] = shorten(text, room)
            room -= len(texts[name])
    return texts


def _constants(study: Study, nodes: list[Node]) -> set[float]:
    """Tables of data hold no settings."""
    sources = (pair for node in nodes for pair in study.sources(node).items())
    entries = {entry for name, entry in sources if not name.endswith(node_files.DATA_SUFFIXES)}
    provided = study.run.snapshots.entries(study.inputs.provided.snapshot)
    entries |= {entry for name, entry in provided.items() if name.endswith(CODE_SUFFIXES)}
    texts = [node_files.text_of(study.run.snapshots, entry, MAX_FILE_BYTES) or "" for entry in entries]
    texts += [node.measurement.recipe.command for node in nodes if node.measurement]
    return {value for text in texts for value in constants_in(text)}


def _outputs(study: Study, node: Node, withheld: Withheld) -> dict[str, Entry]:
    """Small text files only, since the model has to see how they are laid out."""
    if (receipt := study.receipt_of(node)) is None:
        return {}
    store = study.run.snapshots
    after = store.entries(receipt.output)
    outputs = (
        (name, after[name])
        for name in written(store.entries(receipt.request.snapshot), after)
        if not (node_files.is_meta(name) or node_files.is_generated(name) or withheld(name, after[name]))
    )
    return dict(islice((pair for pair in outputs if node_files.text_of(store, pair[1], MAX_FILE_BYTES)), MAX_OUTPUTS))

"""`export_ara`: a run as an Agent-Native Research Artifact."""

import asyncio
import json
import re
from typing import Any
from urllib.parse import quote

import yaml

from ari_paper.ara import evidence
from ari_paper.ara.check.tree import TREE
from ari_paper.ara.claims import Claim, claims_of, experiment_ids
from ari_paper.ara.material import Material
from ari_paper.ara.prose import AraProse, prose_for
from ari_paper.ara.settings import heuristics_of, parameters_of, protocol_of
from ari_paper.ara.trace import Trace
from ari_paper.ear import results, text
from ari_paper.ear.folder import Contents, making, under, update_folder
from ari_paper.ear.licensing import license_file
from ari_shared.base.prompts import templates
from ari_shared.base.text import read_text
from ari_shared.bundle.withholding.policy import read_policy
from ari_shared.contracts.artifacts import EXPORT_ARA, ExportAra, Generated
from ari_shared.contracts.ors_rubrics import TaskNode
from ari_shared.runtime.service import handles
from ari_shared.runtime.task import Task
from ari_shared.store import layout

render = templates(__file__, "templates")
ABSTRACT_CHARS = 250
_PAGES = (
    "logic/problem.md", "logic/claims.md", "logic/concepts.md", "logic/experiments.md", "logic/related_work.md",
    "logic/solution/architecture.md", "logic/solution/algorithm.md", "logic/solution/constraints.md",
    "logic/solution/heuristics.md", "src/configs/training.md", "src/configs/model.md", "src/environment.md",
    "src/artifacts.md", "evidence/README.md",
)  # fmt: skip


@handles(EXPORT_ARA)
async def export_ara(task: Task, request: ExportAra) -> Generated:
    material, notices = await asyncio.to_thread(Material, task.run), list[str]()
    prose = await prose_for(task, material, notices, use_model=request.use_model)
    return await asyncio.to_thread(_export, material, prose, notices)


def _export(m: Material, prose: AraProse, notices: list[str]) -> Generated:
    scrub, claims = text.Scrubber(m.study, m.withholds), claims_of(m)
    trace, exhibits = Trace(m, claims, scrub), evidence.evidence_of(m, claims)
    values: dict[str, Any] = {
        "m": m,
        "prose": prose,
        "claims": claims,
        "E": experiment_ids(m),
        "exhibits": exhibits,
        "evidence": evidence,
        "tree_size": trace.size,
        "gains": list(heuristics_of(m)),
        "parameters": list(parameters_of(m)),
        "protocol": list(protocol_of(m)),
        "results": results,
        "citations": m.paper.citations(),
        "outcome": results.outcome(m.study),
        "hardware": text.hardware_of(m.study),
        "quote": quote,
        **{name: getattr(text, name) for name in ("code", "describe_hardware", "exact", "fenced", "inline", "table")},
    }

    def page(name: str, **more: object) -> str:
        return scrub(render(name, **values, **more)) + "\n"

    contents: Contents = {name: page(name) for name in _PAGES}
    contents |= {f"evidence/{one.file}": page("evidence/exhibit.md", one=one) for one in exhibits}
    contents |= {TREE: trace.text(), **under("src/execution", m.code), **_pictures(m)}
    if rubric := _rubric(m):
        groups = [(group, group.leaves) for group in rubric.sub_tasks or [rubric]]
        contents["rubric/requirements.md"] = page("rubric/requirements.md", groups=groups)
    contents |= license_file(m.study, read_policy(m.run), notices)
    contents["PAPER.md"] = (
        f"---\n{_frontmatter(m, prose, claims, scrub)}---\n\n{page('PAPER.md', files=list(contents))}"
    )
    if not m.paper.source:
        notices.append("the run has no paper yet, so no claim carries the gate's verdict")
    with making(m.run, "ara"):
        return update_folder(m.run, "ara", contents, notices)


def _frontmatter(m: Material, prose: AraProse, claims: list[Claim], scrub: text.Scrubber) -> str:
    main = sorted((one for one in claims if one.nodes), key=lambda one: not one.needs_baseline)[:3]
    fields = {
        "title": scrub(m.title),
        "authors": m.paper.authors or ["ARI"],
        "year": int((m.study.meta.created_at or m.best.created_at)[:4] or 0) or "unknown",
        "venue": "Unpublished",
        "doi": "",  # a bundle's DOI is the code's, not the paper's
        "ara_version": "1.0",
        "domain": prose.domain,
        "keywords": list(map(scrub, _keywords(m, prose))),
        "claims_summary": [
            scrub(f"{one.title if one.needs_baseline else one.statement.partition(' (95%')[0]} ({one.status})")
            for one in main
        ],
        "abstract": scrub(_opening(m.paper.abstract) or results.outcome(m.study)),
    }
    return yaml.safe_dump(fields, sort_keys=False, allow_unicode=True, width=120, default_flow_style=None)


def _keywords(m: Material, prose: AraProse) -> list[str]:
    """Too few of the model's are made up from the run: its metrics, factors and title, and its kind."""
    own = [m.metric.key, *(one.name for found in m.designs for one in found.design.conditions)]
    own += [*re.findall(r"[^\W\d_][\w-]{4,}", m.context.title), *m.context.other_metrics]
    own += ["designed study" if m.is_study else "program search", "baseline comparison", "empirical evaluation", "ARI"]
    given = list(dict.fromkeys(word.strip().lower() for word in prose.keywords if word.strip()))
    return list(dict.fromkeys([*given, *map(str.lower, own)]))[: min(max(len(given), 5), 10)]


def _opening(abstract: str) -> str:
    """Whole sentences. `PAPER.md` only has to tell a reader whether to read on."""
    first, *rest = re.split(r"(?<=[.!?])\s+(?=[A-Z])|(?<=。)", abstract)
    for sentence in rest:
        if len(first) + len(sentence) > ABSTRACT_CHARS:
            break
        first += f" {sentence}"
    return first


def _pictures(m: Material) -> Contents:
    """A diagram or a picture has no series, so it goes with the architecture."""
    folders = {"plot": "evidence/figures", "picture": "logic/solution", "svg": "logic/solution"}
    paths = {f"{folders[one.kind]}/figure{number}.png": m.run.file(one.png) for number, one in m.figures}
    return {name: path.read_bytes() for name, path in paths.items() if path.is_file()}


def _rubric(m: Material) -> TaskNode | None:
    if not m.run.file(layout.ORS_RUBRIC).exists():
        return None
    document = json.loads(read_text(m.run.file(layout.ORS_RUBRIC)))
    return TaskNode.model_validate(document.get("rubric", document))

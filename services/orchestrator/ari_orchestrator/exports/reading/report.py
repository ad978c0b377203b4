"""`report.html`: the dashboard's own pages, with the API's replies for one run built in. It needs no server."""

import base64
import hashlib
import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import jinja2

from ari_orchestrator.exports.changes import patch_of
from ari_orchestrator.exports.reading.assessment import assessment_of
from ari_orchestrator.exports.reading.nodes import gains_of, job_detail, node_detail
from ari_orchestrator.exports.reading.overview import overview_of
from ari_orchestrator.exports.reading.paper import paper_of
from ari_orchestrator.exports.reading.study import study_detail, trials_where
from ari_shared.base import files
from ari_shared.base.operations import Data
from ari_shared.base.text import now
from ari_shared.bundle.withholding.hosts import host_remover
from ari_shared.bundle.withholding.withheld import Withheld
from ari_shared.contracts.events import StatusChanged
from ari_shared.contracts.reading import JobDetail, NodeDetail, Overview, Paper
from ari_shared.contracts.study_reading import TrialList
from ari_shared.store import layout
from ari_shared.store.study import Study
from ari_shared.store.workspace import Run

DASHBOARD = Path(__file__).parents[2] / "web" / "dashboard"
DETAIL_BYTES = 6 * 2**20
"""Room for nodes' code, transcripts and logs, so that the file can go by e-mail."""
MOST_TRIALS = 2000
MAX_FILE_BYTES = 3 * 2**20
NOT_SHOWN = "Not in this report, since it could quote withheld data. The dashboard (`ari viz`) shows it."
_MACHINE_NAMES = ("hostname", "nodelist", "slurm_nodelist", "requested_nodelist")
_TYPES = {".png": "image/png", ".jpg": "image/jpeg", ".pdf": "application/pdf"}


def write_report(run: Run, target: Path | None = None, ending: StatusChanged | None = None) -> Path:
    target = target or run.file(layout.REPORT)
    files.write(target, report_of(run, ending), durable=False)
    return target


def report_of(run: Run, ending: StatusChanged | None = None) -> str:
    overview = overview_of(run, ending)
    overview.run.active, overview.run.owner = False, None
    for record in filter(None, overview.published.values()):
        record.ref, record.extra = record.citable_ref or "", {}
    paper = paper_of(run) if overview.has_manuscript else None
    withheld = Withheld(run)
    replies = {"overview": overview, "assessment": assessment_of(run), **_details(run, overview, paper, withheld)}
    replies |= {"paper": paper} if paper else {}
    gains = replies["gains"] = gains_of(Study(run), withheld)
    replies |= _study(run, withheld) if overview.run.study else {}
    patch = patch_of(run) if gains.files and not withheld.has_data else b""
    pictures = [block.file for block in paper.blocks if block.file] if paper else []
    saved = {
        "version": 1,
        "run_id": run.id,
        "made_at": now(),
        "replies": _to_pass_on(Study(run), replies, withheld),
        "files": _embedded(run, [*pictures, layout.PAPER_PDF]),
        "patch": _data_url("text/x-patch", patch) if 0 < len(patch) <= MAX_FILE_BYTES else None,
    }
    return _page(overview, saved, has_formulas=bool(paper and paper.formulas))


def _to_pass_on(study: Study, replies: dict[str, Data], withheld: Withheld) -> Any:
    """As JSON that names no folder of the run and no machine, and quotes no withheld data."""
    run, without_hosts = study.run, host_remover(study)

    def text(given: str) -> str:
        given = without_hosts(given.replace(str(run.checkpoint), run.id).replace(str(run.experiments), run.id))
        return withheld.quotes.without(given) if withheld.has_data else given

    def clean(value: Any) -> Any:
        if isinstance(value, dict):
            return {text(key): "" if key in _MACHINE_NAMES else clean(one) for key, one in value.items()}
        return list(map(clean, value)) if isinstance(value, list) else text(value) if isinstance(value, str) else value

    return {path: clean(json.loads(reply.model_dump_json(by_alias=True))) for path, reply in replies.items()}


def _hide_logs(job: JobDetail) -> None:
    job.stdout, job.stderr = job.stdout and NOT_SHOWN, job.stderr and NOT_SHOWN


def _study(run: Run, withheld: Withheld) -> dict[str, Data]:
    """Its first seeds' trials, and their receipts while there is room."""
    trials = sorted(trials_where(run, []), key=lambda trial: trial.seed)
    shown = [trial.model_copy(update={"rows": {}}) for trial in trials[:MOST_TRIALS]]
    found: dict[str, Data] = {"study": study_detail(run), "study/trials": TrialList(trials=shown, total=len(trials))}
    room = DETAIL_BYTES // 2
    for job_id in dict.fromkeys(trial.source_job_id for trial in shown):
        if room > 0 and run.has_receipt(job_id):
            job = found[f"jobs/{job_id}"] = job_detail(run, job_id)
            room -= len(job.model_dump_json())
            if withheld.has_data:
                _hide_logs(job)
    return found


def _drop_output(detail: NodeDetail, jobs: Iterable[JobDetail]) -> None:
    """A program can print data in any form, so none of what a tool or a job gave back is kept."""
    detail.node = detail.node.model_copy(update={"trace_log": [], "artifacts": []})
    for use in (use for exchange in detail.transcript for use in exchange.tools if use.result):
        use.result = NOT_SHOWN
    for job in jobs:
        _hide_logs(job)


def _details(run: Run, overview: Overview, paper: Paper | None, withheld: Withheld) -> dict[str, Data]:
    """The nodes that the findings rest on always go in. The rest do while there is room."""
    study = Study(run)
    cited = [one.node_id for mark in (paper.marks if paper else ()) if mark.verified for one in mark.verified.operands]
    leading = [one.node_id for one in (overview.run.best, overview.run.baseline, *overview.reruns) if one]
    found, room = dict[str, Data](), DETAIL_BYTES
    for node_id in dict.fromkeys([*leading, *cited, *study.nodes]):
        if node_id in study.nodes and (room > 0 or node_id in leading):
            detail = node_detail(study, node_id, withheld)
            jobs = {f"jobs/{job.job_id}": job_detail(run, job.job_id) for job in detail.jobs}
            if withheld.has_data:
                _drop_output(detail, jobs.values())
            added: dict[str, Data] = {f"nodes/{node_id}": detail, **jobs}
            room -= sum(len(reply.model_dump_json()) for reply in added.values())
            found |= added
    return found


def _data_url(kind: str, data: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"


def _embedded(run: Run, names: list[str]) -> dict[str, str]:
    paths = {name: run.file(name) for name in names}
    return {
        name: _data_url(_TYPES[path.suffix], path.read_bytes())
        for name, path in paths.items()
        if path.is_file() and not path.is_symlink() and path.stat().st_size <= MAX_FILE_BYTES
    }


def _page(overview: Overview, saved: dict[str, Any], *, has_formulas: bool) -> str:
    """A module in a `data:` URL has no folder to be relative to, so an import map names each one."""
    modules = {
        path.name: _data_url("text/javascript", re.sub(rb'(from |import\()"\./', rb'\1"', path.read_bytes()))
        for path in sorted(DASHBOARD.glob("*.js"))
    }
    if has_formulas:
        modules["vendor/katex.js"] = _data_url("text/javascript", (DASHBOARD / "vendor/katex.js").read_bytes())
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.get_template("report.html.jinja").render(
        run=overview.run,
        saved=saved,
        modules={"imports": modules},
        style="".join(path.read_text("utf-8") for path in sorted(DASHBOARD.glob("*.css"))),
        nonce=hashlib.sha256(json.dumps(saved).encode()).hexdigest()[:32],  # no text in the run can know it
    )

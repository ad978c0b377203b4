"""A run in depth: its overview, nodes, jobs and paper, and the checks of them."""

from fastapi import APIRouter, Response

from ari_orchestrator.accounts.permissions import Permissions
from ari_orchestrator.accounts.spending import admission
from ari_orchestrator.exports.reading import paper
from ari_orchestrator.exports.reading.assessment import assessment_of
from ari_orchestrator.exports.reading.nodes import gains_of, job_detail, node_detail
from ari_orchestrator.exports.reading.overview import overview_of
from ari_orchestrator.exports.reading.report import report_of
from ari_orchestrator.runs.lease import is_held
from ari_orchestrator.web.access import OwnRun, TheDesk, User
from ari_shared.base.errors import Conflict, Forbidden
from ari_shared.base.operations import Nothing
from ari_shared.config.run import RunConfig
from ari_shared.contracts.gains import Gains
from ari_shared.contracts.publishing import CHECK_BACKENDS, Backends, Publish
from ari_shared.contracts.reading import Assessment, JobDetail, Manuscript, ManuscriptEdit, NodeDetail, Overview, Paper
from ari_shared.store.run_config import read_run_config
from ari_shared.store.study import Study

router = APIRouter(prefix="/runs/{run_id}", tags=["reading"])


@router.get("/overview")
def get_overview(run: OwnRun) -> Overview:
    """The summary, the tree in brief, the reruns, the stages, the ideas and the verdicts."""
    return overview_of(run)


@router.get("/nodes/{node_id}")
def get_node(run: OwnRun, node_id: str) -> NodeDetail:
    """A node's code, its diff against its parent, its jobs, transcript, memory and scores."""
    return node_detail(Study(run), node_id)


@router.get("/jobs/{job_id}")
def get_job(run: OwnRun, job_id: str) -> JobDetail:
    """A finished job's receipt and logs."""
    return job_detail(run, job_id)


@router.get("/gains")
def get_gains(run: OwnRun) -> Gains:
    """The search's head, what each kept change is worth, and the diff from the baseline to the best."""
    return gains_of(Study(run))


@router.get("/paper")
def get_paper(run: OwnRun) -> Paper:
    """The paper as blocks of text, with each checked number marked and traced to its jobs."""
    return paper.paper_of(run)


@router.get("/manuscript")
def get_manuscript(run: OwnRun) -> Manuscript:
    """The LaTeX that people edit."""
    return paper.manuscript_of(run)


@router.post("/manuscript")
def edit_manuscript(run: OwnRun, edit: ManuscriptEdit, desk: TheDesk) -> Manuscript:
    """Save an edit. Resuming the run with `paper_only` then gates and compiles it."""
    with admission(desk.workspace):
        if is_held(run):
            raise Conflict(f"{run.id} is running; save once it has ended, or stop it")
        return paper.save_edit(run, edit)


@router.get("/assessment")
def get_assessment(run: OwnRun) -> Assessment:
    """The gate's findings, the reviews, the reproduction and its graded rubric."""
    return assessment_of(run)


@router.get("/backends")
async def get_backends(run: OwnRun, caller: User, desk: TheDesk) -> Backends:
    """Where you can publish this run's bundles, and why not elsewhere. No backend is contacted."""
    found = await desk.runtime.call(CHECK_BACKENDS, Nothing(), run_id=run.id)
    permissions, config = Permissions(desk.runtime, caller), read_run_config(run) or RunConfig()
    for name in found.refusals:
        try:
            permissions.require_request(Publish(backend=name), config)
        except Forbidden as error:
            found.refusals[name] = str(error)
    return found


@router.get("/report", response_class=Response, responses={200: {"content": {"text/html": {}}}})
def get_report(run: OwnRun) -> Response:
    """The run as it is now, in one HTML file that needs no server."""
    headers = {"Content-Disposition": f'attachment; filename="{run.id}.html"', "Content-Security-Policy": "sandbox"}
    return Response(report_of(run), media_type="text/html", headers=headers)

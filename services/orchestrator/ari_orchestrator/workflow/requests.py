"""A stage's request for more experiments. Once it is journalled, the driver leaves the workflow to run them."""

from pydantic import ValidationError

from ari_orchestrator.pipeline.stages import Stage
from ari_orchestrator.runs.journal import Journal
from ari_orchestrator.workflow.calling import Result
from ari_orchestrator.workflow.ledger import StageRecord
from ari_shared.base import files
from ari_shared.base.errors import AriError
from ari_shared.contracts.events import Experiments, Requested
from ari_shared.store.study import Study

KEY = "requested_experiments"


def requested_in(result: Result) -> Experiments:
    try:
        asked = Experiments.model_validate(result.get(KEY) or {})
    except ValidationError as error:
        raise AriError(f"its {KEY} cannot be run: {files.describe(error)}") from error
    # They were thought of after seeing the results, so they may not decide the run's winner.
    later = {"purpose": "review", "confirmatory": False, "split": "search"}
    designs = [design.model_copy(update=later) for design in asked.designs]
    return Experiments(designs=designs, nodes=asked.nodes, round=asked.round)


async def pass_on(journal: Journal, stage: Stage, record: StageRecord) -> None:
    """New results make the stage run again, so `loop_max_iterations` bounds how often it is heard."""
    asked, request_id = requested_in(record.result), f"{stage.stage}/{record.fingerprint}"
    if asked.nodes and Study(journal.run).looks:
        asked.nodes = []
        refusal = f"{stage.stage} may have read the test scores, so the search takes no direction from it"
        await journal.notice(refusal, until=stage.stage)
    if not (asked.designs or asked.nodes or asked.round) or request_id in journal.state.requests:
        return
    heard = sum(one.stage == stage.stage for one in journal.state.requests.values())
    if heard < (stage.loop_max_iterations if asked.round is None else asked.round.number):
        await journal.append(Requested(id=request_id, stage=stage.stage, experiments=asked))
    else:
        refusal = f"{stage.stage} asks for more experiments than its loop_max_iterations allows"
        await journal.notice(refusal, until=stage.stage)

"""Driving a run."""

from ari_shared.contracts.events import RunStatus
from ari_shared.operations import Data, Operation, Request


class DriveRun(Request):
    paper_only: bool = False
    """Run only the workflow that follows the search."""


class RunOutcome(Data):
    status: RunStatus
    message: str = ""


DRIVE_RUN = Operation(
    "orchestrator", "drive_run", DriveRun, RunOutcome, "Take a run from wherever it stands to its end.", public=False
)

"""The operations that this service answers."""

from ari_orchestrator.driver import adopt_orphans, drive_run
from ari_shared.service import Service

SERVICE = Service(
    "orchestrator",
    [
        drive_run,
    ],
    slots=256,
    background=adopt_orphans,
)

"""The operations that this service answers."""

from ari_paper.publish import handlers as publish
from ari_shared.service import Service

SERVICE = Service(
    "paper",
    [
        *publish.HANDLERS,
    ],
    slots=16,
)

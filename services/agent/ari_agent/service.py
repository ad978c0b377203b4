"""The operations that this service answers."""

from ari_shared.service import Service

SERVICE = Service(
    "agent",
    [],
    slots=256,
)

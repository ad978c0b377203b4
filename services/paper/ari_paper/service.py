"""The operations that this service answers."""

from ari_shared.service import Service

SERVICE = Service(
    "paper",
    [],
    slots=16,
)

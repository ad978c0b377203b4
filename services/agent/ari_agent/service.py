"""The operations that this service answers."""

from ari_agent.ideas.handlers import IDEAS
from ari_agent.literature.handlers import LITERATURE
from ari_agent.memory.handlers import MEMORY
from ari_shared.service import Service

SERVICE = Service(
    "agent",
    [*LITERATURE, *IDEAS, *MEMORY],
    slots=256,
)

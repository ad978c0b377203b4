"""The operations that this service answers."""

from ari_agent import built_in_tools, harness, model_check, node, react_stage, skills
from ari_agent.ideas import choice, generation, goal_reading
from ari_agent.literature import fetch, search, survey, web_search
from ari_agent.memory import handlers as memory
from ari_shared.runtime.service import Service, handlers_in

_HANDLERS = handlers_in(model_check, node, harness, react_stage, skills, memory)
_HANDLERS += handlers_in(goal_reading, generation, choice, survey, web_search, fetch)
SERVICE = Service("agent", [*_HANDLERS, *search.HANDLERS, *built_in_tools.TOOLS], slots=256)

"""Imported once by the process that `forks` starts `ari` from. It does what each of them would do again."""

import gc
import importlib

from ari.host.services import PACKAGES, load_service
from ari.main import COMMANDS
from ari_shared.config.process import Settings
from ari_shared.config.run import RunConfig
from ari_shared.model.facts import litellm_module, model_list

IMPORTED_ON_FIRST_USE = (
    "ari_gateway.cluster.executor",
    "ari_gateway.cluster.ssh",
    "ari_orchestrator.web.app",
    "ari_orchestrator.web.serving",
    "ari_shared.bus.jetstream",
    "litellm.proxy.openai_files_endpoints.common_utils",
    "openai.resources.chat",
    "scipy.special",
    "tests.support.processes",
)

litellm_module()
model_list()
for name in PACKAGES:
    load_service(name)
for name in (*(f"ari.{module}" for module, _ in COMMANDS.values()), *IMPORTED_ON_FIRST_USE):
    importlib.import_module(name)
for kind in (Settings, RunConfig):
    kind.model_rebuild()
gc.freeze()

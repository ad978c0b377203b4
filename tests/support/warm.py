"""Imported once by the process that `forks` starts `ari` from."""

import gc
import importlib

import openai.resources.chat  # noqa: F401
import scipy.special  # noqa: F401

import ari_orchestrator.web.app  # noqa: F401
import tests.support.processes  # noqa: F401
from ari.host.services import PACKAGES, load_service
from ari.main import COMMANDS
from ari_shared.model.facts import litellm_module, model_list

litellm_module()
model_list()
for name in PACKAGES:
    load_service(name)
for module, _ in COMMANDS.values():
    importlib.import_module(f"ari.{module}")
gc.freeze()

"""Imported once by the process that services are forked from, so that a restart does not pay for the imports."""

import gc

import scipy.special  # noqa: F401

import ari.commands.serve  # noqa: F401
import ari_orchestrator.api.app  # noqa: F401
from ari.services import PACKAGES, load_service
from ari_shared.model.facts import litellm_module

litellm_module()
for name in PACKAGES:
    load_service(name)
gc.freeze()

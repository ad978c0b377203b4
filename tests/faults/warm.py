"""Imported once by the process that services are forked from, so that a restart does not pay for the imports."""

import gc

import scipy.special  # noqa: F401

import ari.commands.serve  # noqa: F401
import ari_orchestrator.api.app  # noqa: F401
from ari.services import PACKAGES, load_service
from ari_shared.model.client import Model
from ari_shared.model.facts import litellm_module
from ari_shared.records import _file_name


def _naming_the_record(hold):
    """Each request tells the scripted model where its reply will be recorded, for the audit in `chaos`."""

    def hold_and_name(self, step, shaped):
        if self._task.envelope.run_id:
            record = self._task.run.records(self._task.id) / _file_name(step)
            shaped.parameters["extra_body"] = {"record": str(record)}
        return hold(self, step, shaped)

    return hold_and_name


Model._hold = _naming_the_record(Model._hold)
litellm_module()
for name in PACKAGES:
    load_service(name)
gc.freeze()

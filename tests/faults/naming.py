"""Each request tells the scripted model where its reply will be recorded, for the audit in `chaos`."""

from contextvars import ContextVar

from ari_shared.model import transport
from ari_shared.model.client import Model
from ari_shared.store.records import _file_name

_record, _pay_for, _send = ContextVar("record", default=None), Model._pay_for, transport._send


async def _pay_and_note_the_record(self, step, ask):
    folder = self._records._folder
    _record.set(folder and folder / _file_name(step))
    return await _pay_for(self, step, ask)


async def _send_naming_the_record(ask, shaped, *rest):
    if record := _record.get():
        shaped.parameters["extra_body"] = {"record": str(record)}
    return await _send(ask, shaped, *rest)


def name_records():
    Model._pay_for, transport._send = _pay_and_note_the_record, _send_naming_the_record

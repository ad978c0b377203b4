"""When a run has ended, the bytes of large outputs that nothing will read again go. Their hashes stay in receipts."""

from collections.abc import Iterator

from ari_shared.contracts.jobs import Receipt
from ari_shared.store.journal import current_state
from ari_shared.store.node_files import LARGE_BYTES
from ari_shared.store.snapshots import Entry
from ari_shared.store.study import Study

SMALL_BYTES = 2**16
"""Smaller files stay, as evidence of how the work went."""


def sweep(study: Study) -> None:
    """Only for a run's owner, with no node under way: an unfinished agent carries on from its last job's files."""
    run, entries = study.run, study.run.snapshots.entries_if_kept
    spent, needed = set[str](), set[str]()
    for receipt in study.receipts():
        for name, entry in entries(receipt.output).items():
            (spent if _is_spent(study, receipt, name, entry) else needed).add(entry.sha256)
    if spent - needed:
        needed |= {entry.sha256 for snapshot in set(_kept_whole(study)) for entry in entries(snapshot).values()}
    for sha256 in spent - needed:
        run.snapshots.object_path(sha256).unlink(missing_ok=True)


def _is_spent(study: Study, receipt: Receipt, name: str, entry: Entry) -> bool:
    """The jobs of the paper, and those that a user asked for, keep everything."""
    if entry.size <= SMALL_BYTES or name == "results.json":
        return False
    if receipt.request.purpose == "reproduce":
        return entry.size > LARGE_BYTES
    return receipt.request.purpose in ("measure", "score") or receipt.node_id in study.nodes


def _kept_whole(study: Study) -> Iterator[str | None]:
    """What the user gave, whatever was or is to be measured, and what each node wrote or may yet be mended from."""
    yield from (given.snapshot for given in study.inputs.file_sets)
    yield from (one.request.snapshot for one in study.receipts() if one.request.purpose == "measure")
    for design in current_state(study.run).designs.values():
        recipes = [design.recipe, *(level.recipe for level in design.treatment.levels)]
        yield from (one.snapshot for one in recipes if one)
    for node in study.nodes.values():
        if node.measurement:
            yield node.measurement.recipe.snapshot
            yield study.receipt(node.measurement.job_id).output
        if not node.has_real_data:
            yield node.snapshot

"""Reading a finished job's output. `science/reported.py` has the rule by which values are taken from it."""

import os
import re
from collections.abc import Mapping
from typing import Any, Literal

from ari_shared.base.errors import BadInput
from ari_shared.contracts.jobs import Receipt
from ari_shared.contracts.trials import Results, Row
from ari_shared.science import reported
from ari_shared.store.workspace import Run

Stream = Literal["stdout", "stderr"]
MAX_RESULTS_BYTES = 2**20
MAX_VALUES = 2000
MAX_ROW_VALUES = 10_000


def job_output(run: Run, job_id: str, stream: Stream = "stdout", limit: int = 2**20) -> str:
    """What a job printed: all of it, or its beginning and its end."""
    with run.job_log(job_id, stream).open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        if size <= limit:
            return file.read().decode(errors="replace")
        head = file.read(limit // 4)
        file.seek(len(head) - limit, os.SEEK_END)
        return (head + f"\n[... {size - limit:,} bytes cut ...]\n".encode() + file.read()).decode(errors="replace")


def read_results(data: Mapping[str, Any]) -> Results:
    """Accepts ARI 0.9's sections, or a flat object of numbers."""
    params, provenance = reported.section(data, "params"), reported.section(data, "_provenance")
    results = Results(
        measurements=reported.numbers(reported.measured(data)),
        params={name: one for name, one in params.items() if isinstance(one, str | bool) or reported.is_numeric(one)},
        predictions=reported.numbers(reported.section(data, "predictions")),
        scores=reported.numbers(reported.section(data, "scores")),
        provenance={name: tag for name, tag in provenance.items() if isinstance(tag, str)},
    )
    if results.model_dump_json().count(",") > MAX_VALUES or len(results.model_dump_json()) > 50_000:
        raise BadInput(f"the results hold more than {MAX_VALUES} values; report summaries, and put the rest in a file")
    return results


def results_of(run: Run, receipt: Receipt, captions: Mapping[str, str]) -> Results:
    """All the values that a measuring job reported."""
    try:
        return read_results(reported.report_of(job_output(run, receipt.job_id), _written(run, receipt), captions))
    except reported.Unreadable as error:
        raise BadInput(str(error)) from None


def rows_of(run: Run, receipt: Receipt) -> dict[str, list[Row]]:
    """Each list of objects in a job's report. Of a row, only its numbers and its words count."""
    report = reported.measured(reported.report_of(job_output(run, receipt.job_id), _written(run, receipt), {}))
    tables = {
        name: [
            {key: one for key, one in row.items() if isinstance(one, str) or reported.is_number(one)} for row in rows
        ]
        for name, rows in reported.leaves(report)
        if rows and isinstance(rows, list) and all(isinstance(row, dict) for row in rows)
    }
    if sum(len(row) for rows in tables.values() for row in rows) > MAX_ROW_VALUES:
        raise BadInput(f"its rows hold more than {MAX_ROW_VALUES:,} values")
    return tables


def verdict_of(run: Run, receipt: Receipt, metric: str) -> dict[str, Any]:
    """What a scoring job reported, if it accepted the output."""
    try:
        return reported.verdict_of(job_output(run, receipt.job_id), _written(run, receipt), metric)
    except reported.Unreadable as error:
        raise BadInput(str(error)) from None


def numbers_in(run: Run, receipt: Receipt) -> set[float]:
    """All that a job printed or reported, whatever they mean."""
    text = f"{job_output(run, receipt.job_id)}\n{(_written(run, receipt) or b'').decode(errors='replace')}"
    return {float(number.replace(",", "")) for number in re.findall(reported.NUMBER, text)}


def _written(run: Run, receipt: Receipt) -> bytes | None:
    """A `results.json` that the job found there and left alone is not its report."""
    store = run.snapshots
    entry = store.entries(receipt.output).get("results.json")
    if entry is None or entry == store.entries(receipt.request.snapshot).get("results.json"):
        return None
    return store.read(receipt.output, "results.json", MAX_RESULTS_BYTES)

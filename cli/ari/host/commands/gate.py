"""`ari gate`: check a paper's numbers against a run."""

import os
from pathlib import Path
from typing import Annotated

import typer

from ari.host.arguments import RunArgument
from ari.host.context import find_checkpoint, load_settings
from ari_evaluator.gate.check import check_paper
from ari_evaluator.gate.evidence import Evidence
from ari_paper.build.editing import edited_files
from ari_shared.base.errors import Blocked, NotFound
from ari_shared.base.text import counted, one_line, read_text
from ari_shared.config.gate import GatePolicy
from ari_shared.config.section import load
from ari_shared.contracts.gate import GateReport
from ari_shared.latex.sources import run_reader
from ari_shared.store import layout
from ari_shared.store.clearance import gate_policy


def gate(
    checkpoint: RunArgument,
    paper: Annotated[Path | None, typer.Option(help="A LaTeX file to check instead of the run's manuscript.")] = None,
    mode: Annotated[str | None, typer.Option(help="off, warn or strict. Default: the run's policy.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the whole report as JSON.")] = False,
) -> None:
    """Recompute every number of a paper. Exits with 3 if the gate blocks it. Changes no file."""
    run, _ = find_checkpoint(checkpoint)
    load_settings(run.checkpoint)
    policy = load(GatePolicy, gate_policy(run).model_dump(), os.environ, {"mode": mode} if mode else {})
    if paper is None and not run.file(layout.PAPER_TEX).exists():
        raise NotFound(f"{run.id} has no paper yet: write one with `ari paper`, or name one with --paper")
    path = paper or run.file(layout.EDITABLE_TEX if layout.PAPER_TEX in edited_files(run) else layout.PAPER_TEX)
    report = check_paper(read_text(path), Evidence.of_run(run), policy, read=run_reader(run, path.parent))
    typer.echo(report.model_dump_json(indent=2, exclude_none=True) if as_json else _describe(report, path))
    if report.should_block:
        raise typer.Exit(Blocked.exit_code)


def _describe(report: GateReport, path: Path) -> str:
    lines = []
    for level, findings in (("error", report.errors), ("warning", report.warnings)):
        for finding in findings:
            file = path.parent / finding.file if finding.file else path
            place = f"{file}:{finding.line}:{finding.column}: " if finding.line else ""
            lines.append(f"{place}{level}: {finding.message} [{finding.type}]")
            if finding.sentence:
                lines.append(f"    {one_line(finding.sentence, 160)}")
    if report.should_block:
        verdict = "Blocked"
    elif report.fit_for_strict:
        verdict = "Passed"
    else:
        verdict = f"Not blocked in {report.policy} mode, but strict mode would block it"
    counts = ((report.verified, "verified number"), (report.errors, "error"), (report.warnings, "warning"))
    summary = ", ".join(counted(len(items), noun) for items, noun in counts)
    return "\n".join([*lines, f"{verdict}: {summary}. Values were read from {report.evidence}."])

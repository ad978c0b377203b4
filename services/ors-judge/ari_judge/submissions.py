"""What is graded: a submission's evidence, and the leaves that its execution has already settled."""

from dataclasses import dataclass, field

from ari_judge import claims, comparison, own_bundle, papers, report, sandbox
from ari_judge.evidence import EARLIER_RUNS, SCRIPT, is_noise, read_texts, results_among
from ari_judge.sandbox import LOG
from ari_judge.vocabulary import EXECUTION, RESULTS
from ari_shared.agentkit.arms import code_of_arms
from ari_shared.contracts.ors import REPRODUCED_FILE, NumberCheck, Phase1, ReproducibilityReport, Submission, Tested
from ari_shared.contracts.ors_leaves import Dossier
from ari_shared.contracts.ors_rubrics import Category, TaskNode
from ari_shared.prose.numbers import scan_text
from ari_shared.store import layout
from ari_shared.store.results import job_output
from ari_shared.store.workspace import Run

OWN_SCRIPT = (
    f"{SCRIPT} is the system's own runner, and is not shown. For each seed it runs the commands in the evidence, each "
    "in a fresh copy of its files, and takes the values from their output. A trial counts only if its command exits "
    "with 0. The log gives each mean, and any failure."
)


@dataclass
class Case:
    dossier: Dossier
    lost: dict[Category, str] = field(default_factory=dict)
    """The categories whose leaves all score 0, and why."""
    numbers: list[NumberCheck] = field(default_factory=list)
    tested: Tested | None = None
    results: list[str] = field(default_factory=list)
    """The files that the execution wrote, and that could hold a result."""

    def ruling(self, leaf: TaskNode) -> str:
        """Why a leaf scores 0 whatever a judge might say. Empty when the judge must be asked."""
        if leaf.category in self.lost or leaf.category != RESULTS:
            return self.lost.get(leaf.category, "")
        stated = {mention.value for mention in scan_text(leaf.requirements)}
        return next((comparison.describe(row) for row in comparison.failed(self.numbers) if row.claimed in stated), "")

    def agreement(self, leaf: TaskNode) -> str:
        """Why a leaf that asks for one number scores 1. Only for the bundle: a replica may have typed it in."""
        if self.tested != "bundle" or leaf.category != RESULTS or self.ruling(leaf):
            return ""
        asked, stated = ({one.value for one in scan_text(text)} for text in (leaf.reproduces, leaf.requirements))
        rows = [row for row in self.numbers if row.claimed in asked & stated]
        is_settled = len(asked) == 1 and {row.status for row in rows} == {"match"}
        return comparison.describe(rows[0]) if is_settled else ""

    def lose(self, reason: str, *, execution_too: bool) -> None:
        self.lost = dict.fromkeys((EXECUTION, RESULTS) if execution_too else (RESULTS,), reason)

    @property
    def is_empty(self) -> bool:
        return not (self.dossier.files or self.dossier.unread or self.dossier.paper_audit)


def paper_alone(paper: str) -> Case:
    return Case(Dossier(paper=papers.readable(paper), paper_audit=True))


def inline(paper: str, given: Submission) -> Case:
    dossier = Dossier(paper=papers.readable(paper), files=given.files, outputs=given.outputs, log=given.log or "")
    case = Case(dossier, tested="submission")
    if given.log is None:
        case.lose(f"nothing ran: the submission comes with no log of {SCRIPT}", execution_too=True)
    elif given.exit_code:
        case.lose(f"{SCRIPT} failed with exit code {given.exit_code}", execution_too=not given.outputs)
    elif not given.outputs:
        case.lose(f"{SCRIPT} wrote no results", execution_too=False)
    dossier.facts = [f"{SCRIPT} ended with exit code {given.exit_code}."]
    return case


def of_run(run: Run, paper: str, room: int) -> Case:
    """`room` is that of the judge's prompt."""
    store, seed = run.snapshots, sandbox.current(run)
    phase1 = run.read_optional(layout.ORS_PHASE1, Phase1)
    if phase1 is None or phase1.snapshot != seed.snapshot:
        phase1 = Phase1(skipped_reason="run_reproduce has not run this code")
    dossier = Dossier(paper=papers.readable(paper))
    shipped = {name: entry for name, entry in store.entries(seed.snapshot).items() if not is_noise(name)}
    shipped = {name: entry for name, entry in shipped.items() if name not in phase1.shipped_results}
    if own := claims.study_of(run) if seed.tested == "bundle" else None:
        hashes = {entry.sha256 for entry in shipped.values()}
        dossier.programs = code_of_arms(own, own_bundle.arms(own), room // 3, only=hashes)
        dossier.unread = own_bundle.needless(own, shipped)
    unseen = {name: shipped[name] for name in shipped.keys() - set(dossier.unread)}
    dossier.files = read_texts(store, unseen, dossier.unread)
    results = [one for one in results_among(store, phase1.output, phase1.artifacts) if not one.startswith(EARLIER_RUNS)]
    case = Case(dossier, tested=seed.tested, results=results)
    if phase1.job_id:
        after, binary = store.entries(phase1.output), list[str]()
        dossier.outputs = read_texts(store, {name: after[name] for name in results}, binary)
        dossier.outputs |= {name: f"(not shown: {after[name].size:,} bytes)" for name in binary[:200]}
        dossier.log = job_output(run, phase1.job_id, limit=2**19)
        copies = [name for name, text in dossier.outputs.items() if name.endswith(f"/{LOG}") and text in dossier.log]
        dossier.outputs |= dict.fromkeys(copies, "(a part of the log)")
        dossier.facts = _facts(phase1) + ([OWN_SCRIPT] if own else [])

    checked = run.read_optional(layout.REPRODUCIBILITY, ReproducibilityReport)
    if failure := report.failure_of(run, phase1):
        # A script that only prints may still have run its experiments, unless it came with their results.
        only_printed = phase1.exit_code == 0 and not phase1.shipped_results
        case.lose(failure, execution_too=not (results or only_printed))
    elif checked and checked.verdict == "not_reproduced":
        case.lose(checked.reason, execution_too=False)
    elif checked:
        case.numbers = checked.numbers
        if checked.scorer_job_ids:
            dossier.facts.append(
                "The script cannot score its outputs. The study's own scorer did, giving the values below."
            )
        dossier.facts += _comparisons(checked.numbers, room // 4)
        if own and REPRODUCED_FILE in dossier.outputs:
            dossier.outputs[REPRODUCED_FILE] = "(every trial's values, which the log and the comparisons sum up)"
            dossier.log = "\n".join(dict.fromkeys(dossier.log.splitlines()))  # every trial repeats its warnings
    return case


def _comparisons(rows: list[NumberCheck], room: int) -> list[str]:
    """As many as fit, the main results first."""

    def line(row: NumberCheck) -> str:
        rerun = "nothing" if row.reproduced is None else f"{row.reproduced:.4g}"
        return f"Compared, {row.label or row.metric}: the paper says {row.printed}, the rerun {rerun}: {row.status}."

    checked = sorted((row for row in rows if row.status != "not_checked"), key=lambda row: not row.headline)
    lines = list(dict.fromkeys(map(line, checked)))
    shown = [one for one in lines if (room := room - len(one)) >= 0]
    return shown + [f"{len(lines) - len(shown)} more numbers were compared, and are not listed."] * (room < 0)


def _facts(phase1: Phase1) -> list[str]:
    """They stand outside the evidence's fence, so they hold no text that the submission chose."""
    ending = "ran out of time" if phase1.timed_out else f"ended with exit code {phase1.exit_code}"
    facts = [f"{SCRIPT} {ending} after {phase1.elapsed_sec:.1f} s, and wrote {len(phase1.artifacts)} files."]
    if phase1.missing:
        facts.append(f"It did not write these expected files: {', '.join(phase1.missing[:20])}.")
    if phase1.shipped_results:
        facts.append(f"{len(phase1.shipped_results)} result files came with the code, and were removed before it ran.")
    return facts


def controls(real: Dossier) -> tuple[Case, Case]:
    """An empty folder, and a script that does nothing. No rule spares that one: it is the judge that is tested."""
    if real.paper_audit:
        return paper_alone(""), paper_alone("We ran careful experiments, and all details are as one would expect.")
    boilerplate = inline(real.paper, Submission(files={SCRIPT: '#!/bin/bash\necho "All done."\n'}, log="All done.\n"))
    boilerplate.lost = {}
    return inline(real.paper, Submission()), boilerplate

"""`ari ors`: grade any paper's reproduction, and recompute a graded tree."""

import os
import shutil
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from ari.host import configuring
from ari.host.arguments import BudgetOption, TokensOption
from ari.host.configuring import ConfigOption
from ari.host.context import find_run, load_settings, with_runtime
from ari.terminal import display
from ari.terminal.display import say
from ari.terminal.grades import print_grade
from ari_judge import figures, papers, rubrics, tree
from ari_judge.estimate import CostEstimate, estimate_cost, source_bytes
from ari_judge.sandbox import submit
from ari_judge.session import Session, carry_out, open_session
from ari_judge.venues import template_for
from ari_orchestrator.runs.launch import new_run
from ari_orchestrator.runs.lease import is_held
from ari_orchestrator.runs.refusals import require_own_budget
from ari_shared.base import files
from ari_shared.base.errors import AriError, BadInput, Conflict, NotFound
from ari_shared.base.text import now, read_text
from ari_shared.config.process import Settings
from ari_shared.config.run import RunConfig
from ari_shared.contracts.inputs import RunMeta
from ari_shared.model.strategy import strategy
from ari_shared.store import layout
from ari_shared.store.run_config import read_run_config, save_run_config
from ari_shared.store.study import Study
from ari_shared.store.workspace import Run, Workspace, digest

group = typer.Typer()
_OF_A_GRADE = (layout.ORS_RUBRIC, layout.ORS_PHASE1, layout.REPRODUCIBILITY, layout.ORS_GRADED_TREE, layout.ORS_GRADE)


@group.command()
def score(
    graded: Annotated[Path, typer.Argument(help="A graded PaperBench tree, such as ors_graded_tree.json.")],
) -> None:
    """Recompute a graded tree from its leaves, and print the scores as JSON."""
    document = rubrics.read_document(graded)
    if "leaf_grades" in document:
        raise BadInput(f"{graded} lists leaves but holds no tree; give the {layout.ORS_GRADED_TREE} beside it")
    given = document.get("rubric", document)
    root, scores = tree.read_tree(given, []), tree.leaf_scores(given)
    result: dict[str, Any] = {
        "ors_score": round(tree.score(root, scores), 12),
        "raw_score": round(tree.raw_score(scores), 12),
        "leaves": len(scores),
    }
    if document.get("void_reason"):
        result |= {"ors_score": None, "raw_score": None, "void_reason": document["void_reason"]}
    display.print_json(result)


@group.command()
def grade(
    paper: Annotated[Path | None, typer.Option(help="The paper: PDF, LaTeX or Markdown.")] = None,
    submission: Annotated[Path | None, typer.Option(help="A folder with a reproduce.sh. It is not changed.")] = None,
    rubric: Annotated[Path | None, typer.Option(help="A PaperBench rubric. Without one, one is written.")] = None,
    template: Annotated[str | None, typer.Option(help="The venue template to write the rubric by.")] = None,
    from_paper: Annotated[bool, typer.Option("--from-paper", help="Write the code from the paper's text.")] = False,
    run: Annotated[str | None, typer.Option(help="Carry on an interrupted grade, or grade a run again.")] = None,
    code_only: Annotated[bool, typer.Option("--code-only", help="Run nothing, and grade only the code.")] = False,
    runs: Annotated[int | None, typer.Option(help="How often each leaf is judged.")] = None,
    config: ConfigOption = None,
    budget: BudgetOption = None,
    budget_tokens: TokensOption = None,
    estimate: Annotated[bool, typer.Option("--estimate", help="Only estimate the cost.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before spending.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the grade and the report as JSON.")] = False,
) -> None:
    """Run a submission in a sandbox, and grade it against a paper."""
    given = {"ors.judge_runs": runs, "budget.usd": budget, "budget.tokens": budget_tokens, "ors.template": template}
    if run is not None:
        if paper or submission or rubric or estimate:
            raise BadInput("--run has its own paper, code and rubric, so it takes none of those, nor --estimate")
        named, workspace = find_run(run)
        file, settings = configuring.read_file(config, load_settings(named.checkpoint))
        _require_gradable(named, settings)
        if budget is not None or budget_tokens is not None:
            require_own_budget(named)
        configure = configuring.resumed_config(read_run_config(named) or RunConfig(), file, given, os.environ)
        with configuring.with_model(configure, settings) as chosen:
            template_for(chosen.ors)
            save_run_config(named, chosen)
            _keep_last_grade(named)
            session = open_session(named, chosen.ors.template, from_paper=from_paper, code_only=code_only)
            _carry_out(settings, workspace, named, session)
    else:
        if paper is None or (rubric and template):
            raise BadInput("give --paper, and at most one of --rubric and --template")
        text, loaded = papers.read_paper(paper), rubrics.load(rubrics.read_document(rubric)) if rubric else None
        file, settings = configuring.read_file(config, load_settings())
        workspace, configure = Workspace.at(settings.workspace), configuring.new_config(file, None, given)
        _check_code(submission, from_paper=from_paper, audits=(loaded or template_for(configure({}).ors)).audits)
        with configuring.with_model(configure, settings) as chosen:
            size = source_bytes(submission) if submission else 0
            cost = estimate_cost(chosen, text, loaded.root if loaded else None, size, code_only=code_only)
            if estimate:
                typer.echo(cost.model_dump_json(indent=2) if as_json else _describe_cost(cost, chosen, from_paper))
                return
            say(_describe_cost(cost, chosen, from_paper))
            if not yes and sys.stdin.isatty():
                typer.confirm("Go ahead?", default=True, abort=True, err=True)
            named = _new_checkpoint(workspace, chosen, paper, text, loaded, submission)
            session = open_session(named, chosen.ors.template, from_paper=from_paper, code_only=code_only)
            _carry_out(settings, workspace, named, session)
    print_grade(named, as_json=as_json)


def _require_gradable(run: Run, settings: Settings) -> None:
    """A grade writes into the checkpoint: its settings, and the files of the ORS stages."""
    if is_held(run, settings.nats.lease_seconds):
        raise Conflict(f"{run.id} is being driven by another process; grade it when it has ended")
    if original := Study(run).meta.replay_of:
        raise BadInput(f"{run.id} is a replay, and keeps the grade of {original}; name that run instead")


def _keep_last_grade(run: Run) -> None:
    """The new grade takes its files' names, and may be of other code."""
    if not run.file(layout.ORS_GRADE).exists():
        return
    kept = run.file(f"{layout.ORS_EARLIER}/{digest(read_text(run.file(layout.ORS_GRADE)))}")
    if not (kept / layout.ORS_GRADE).exists():
        kept.mkdir(parents=True, exist_ok=True)
        if run.file(layout.REPRO_SANDBOX).is_dir():  # it may hold the user's edits
            shutil.copytree(run.file(layout.REPRO_SANDBOX), kept / layout.REPRO_SANDBOX, True, dirs_exist_ok=True)
        for path in (run.file(name) for name in _OF_A_GRADE if run.file(name).exists()):
            files.write(kept / path.name, path.read_bytes())
    say(f"The last grade is kept in {kept}")


def _check_code(submission: Path | None, *, from_paper: bool, audits: bool) -> None:
    if audits and (submission or from_paper):
        raise BadInput("this rubric audits the paper's own description, so it takes no --submission or --from-paper")
    if not audits and (submission is None) != from_paper:
        raise BadInput("give either --submission or --from-paper")
    if submission and not submission.is_dir():
        raise NotFound(f"{submission} is not a folder")


def _describe_cost(cost: CostEstimate, config: RunConfig, from_paper: bool) -> str:
    budget = config.budget
    if not strategy(config.llm).reads_instructions:
        return "This model is too small to judge, so the submission is only run."
    if cost.usd is None:
        price, over = f"its price is unknown (budget {budget.tokens:,} tokens)", cost.tokens > budget.tokens
    else:
        price, over = f"about ${cost.usd:.2f} before caching (budget ${budget.usd:g})", cost.usd > budget.usd
        over = over or cost.tokens > budget.tokens
    return (
        f"Estimate: {cost.leaves} leaves, {cost.calls:,} calls to {cost.model}, {cost.tokens:,} tokens; {price}."
        + (" Writing the code costs more." if from_paper else "")
        + (" It may stop at the budget; raise that, or lower --runs." if over else "")
    )


def _new_checkpoint(
    workspace: Workspace, config: RunConfig, paper: Path, text: str, loaded: rubrics.Loaded | None, folder: Path | None
) -> Run:
    run = new_run(workspace, f"ors {paper.stem}")
    files.write(run.file(layout.ORS_PAPER), text)
    figures.keep_given(run, paper)
    if loaded:
        files.write_json(run.file(layout.ORS_RUBRIC), rubrics.enveloped(loaded, papers.of_run(run)))
    if folder and (skipped := submit(run, folder, workspace.root)):
        say(f"Links and special files are left out: {', '.join(skipped[:5])}")
    files.write_json(run.file(layout.META), RunMeta(run_id=run.id, created_at=now()))
    save_run_config(run, config)
    return run


def _carry_out(settings: Settings, workspace: Workspace, run: Run, session: Session) -> None:
    say(f"Checkpoint: {run.checkpoint}")
    try:
        with_runtime(lambda runtime: carry_out(runtime, run, session, say), settings, workspace)
    except (AriError, KeyboardInterrupt):
        say(f"Stopped. Carry on with: ari ors grade --run {run.id}")
        raise

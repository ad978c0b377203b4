"""Real runs in the test's own process: real jobs, on the scripted model."""

from ari_orchestrator.runs import launch
from ari_orchestrator.runs.finding import Finder
from ari_shared.config.run import RunConfig
from ari_shared.config.section import merged
from ari_shared.contracts.runs import DRIVE_RUN, DriveRun
from ari_shared.science.goal import parse_goal
from tests.support.processes import ROOT

PRIMES = (ROOT / "examples" / "primes.md").read_text()
QUICK = {"bfts": {"max_total_nodes": 3}, "confirmation": {"runs": 4, "finalists": 2}}


def launched_run(runtime, goal=PRIMES, *, base=None, pipeline=None, **blocks):
    """A checkpoint that is ready to be driven. `pipeline` is YAML text; without it, the packaged one applies."""
    config = RunConfig.model_validate(merged(merged(runtime.defaults.model_dump(), QUICK), blocks))
    run = launch.new_run(runtime.workspace, "test")
    if pipeline is not None:
        run.file("workflow.yaml").write_text(pipeline)
    config_file = None if pipeline is None else run.file("workflow.yaml")
    prepared = launch.prepare_launch(
        parse_goal(goal), Finder(base or ROOT / "examples"), config, config_file=config_file
    )
    launch.create_checkpoint(run, prepared)
    return run


async def drive(runtime, run, *, paper_only=False):
    return await runtime.call(DRIVE_RUN, DriveRun(paper_only=paper_only), run_id=run.id)


async def finished_run(runtime, goal=PRIMES, **options):
    """Taken through the whole workflow."""
    run = launched_run(runtime, goal, **options)
    outcome = await drive(runtime, run)
    assert outcome.status == "done", outcome.message
    return run


async def searched_run(runtime, goal=PRIMES, **options):
    """Searched and confirmed, with no stage of the workflow run."""
    return await finished_run(runtime, goal, pipeline="pipeline: []", **options)

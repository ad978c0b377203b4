"""A checkpoint is whole in itself, and grows with what is needed."""

import shutil

import pytest

from ari_orchestrator.runs import launch
from ari_orchestrator.runs.finding import Finder
from ari_shared.contracts.jobs import RUN_JOB, JobRequest
from ari_shared.science.goal import parse_goal
from ari_shared.store.study import Study
from tests.scripted import call
from tests.scripted.research import attempt_of, measuring
from tests.support.runs import PRIMES, drive, finished_run, launched_run

MB = 10**6
WRITES_40_MB = """
import json, os
with open("state.bin", "wb") as file:
    file.write(os.urandom(1000) * 40_000)
print(json.dumps({{"seconds": {steps} / (70 + int(os.environ["ARI_SEED"]) % 3)}}))
"""


def bytes_under(folder):
    """A file with two names counts once."""
    return sum({status.st_ino: status.st_size for path in folder.rglob("*") if (status := path.lstat())}.values())


def receipts(run):
    return {path.parent.name for path in run.checkpoint.glob("jobs/*/receipt.json")}


async def test_two_nodes_that_write_40_mb_each_keep_one_output_each(runtime, model):
    def node(prompt):
        write, emit = measuring(WRITES_40_MB.format(steps=1 if attempt_of(prompt) else 3))
        steps = [write, call("run_bash", command="python3 experiment.py"), emit]
        return steps[prompt.turn : prompt.turn + 1] or "Done."

    model.script("tool:emit_results", node)
    run = await finished_run(runtime, bfts={"max_total_nodes": 2}, confirmation={"runs": 3})

    assert bytes_under(runtime.workspace.root) < 100 * MB
    study, store = Study(run), run.snapshots
    outputs = [store.entries(study.receipt(job).output).get("state.bin") for job in receipts(run)]
    assert len({entry.sha256 for entry in outputs if entry}) >= 2 + 2 + 6  # every one left its hash
    assert all((run.node_dir(node) / "state.bin").stat().st_size == 40 * MB for node in study.nodes)
    assert run.file("full_paper.pdf").exists()


async def test_a_renamed_copy_runs_no_finished_job_again(runtime, tmp_path):
    (tmp_path / "base.py").write_text("print('{\"seconds\": 1.0}')")
    goal = PRIMES + "\n## Baseline\nCommand: `python3 base.py`\n"
    # Only the journal holds the order in which parallel nodes ended, and that decides what is merged.
    sizes = {"bfts": {"max_parallel_nodes": 1}, "confirmation": {"runs": 2}}
    run = launched_run(runtime, goal, base=tmp_path, pipeline="pipeline: []", **sizes)
    assert (await drive(runtime, run)).status == "done"
    copy = runtime.workspace.run("renamed")
    shutil.copytree(run.checkpoint, copy.checkpoint)
    # As after a kill: the jobs have ended, and nothing has heard of it yet.
    shutil.rmtree(copy.file("journal"))
    for reply in copy.checkpoint.glob("records/**/run_*.reply.json"):
        reply.unlink()

    assert (await drive(runtime, copy)).status == "done"

    assert receipts(copy) == receipts(run)
    assert Study(copy).nodes.keys() == Study(run).nodes.keys()


def uploaded(runtime, folder, sizes, goal=PRIMES):
    (uploads := folder / "uploads").mkdir()
    (uploads / "tool.py").write_text("print(1)")
    for name, size in sizes.items():
        with (uploads / name).open("wb") as file:
            file.write(name.encode())
            file.truncate(size)
    prepared = launch.prepare_launch(parse_goal(goal), Finder(folder, sorted(uploads.iterdir())), runtime.defaults)
    run = launch.new_run(runtime.workspace, "uploads")
    launch.create_checkpoint(run, prepared)
    return run


@pytest.mark.parametrize(
    ("count", "size", "place"), [(20, 5 * MB, "."), (400, MB // 4, "uploads"), (1500, 20, "uploads")]
)
async def test_uploads_are_mounted_like_a_listed_folder(runtime, tmp_path, count, size, place):
    run = uploaded(runtime, tmp_path, {f"part{number}.dat": size for number in range(count)})
    provided = Study(run).inputs.provided
    command = f"echo >>tool.py && cat {place}/part*.dat | wc -c"
    job = JobRequest(command=command, snapshot=provided.snapshot, datasets=provided.dataset_names)

    receipt = await runtime.call(RUN_JOB, job, run_id=run.id)

    assert (run.job_dir(receipt.job_id) / "stdout.log").read_text().split() == [str(count * size)]
    assert bytes_under(runtime.workspace.root) < 17 * MB
    assert len(run.snapshots.entries(receipt.output)) < 5


async def test_a_scorers_file_among_many_uploads_stays_hidden(runtime, tmp_path):
    (tmp_path / "score.py").write_text("print(1)")
    goal = PRIMES + "\n## Evaluation\nCommand: `python3 score.py`\nFiles: uploads/7.txt\n"
    run = uploaded(runtime, tmp_path, {f"{number}.txt": 9 for number in range(1002)}, goal)

    study = Study(run)

    assert not study.inputs.provided.datasets
    assert "7.txt" not in study.given_files

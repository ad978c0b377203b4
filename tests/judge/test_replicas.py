"""Judge replicas on real NATS."""

import asyncio
import threading
from collections import Counter
from contextlib import AsyncExitStack

from ari_judge.grading import LEAVES_PER_CALL
from ari_judge.service import SERVICE
from ari_shared.contracts import ors
from ari_shared.runtime.serving import serve
from tests.support.forks import started
from tests.support.processes import eventually
from tests.support.reproductions import PAPER, task_node
from tests.support.system import empty_run, open_system


async def test_killing_a_replica_costs_only_its_leaves_in_flight(tmp_path, model, env, nats_url):
    released = threading.Event()

    def stall_after_four(_):
        if len(model.prompts) > 4:
            released.wait(300)

    model.script("LeafVerdicts", stall_after_four)
    request = ors.GradeRequest(
        paper_text=PAPER,
        rubric=task_node("root", *(task_node(str(number)) for number in range(12 * LEAVES_PER_CALL))),
        submission=ors.Submission(files={"run.py": "print(1)"}),
        n_runs=1,
        skip_negative_control=True,
    )
    async with AsyncExitStack() as stack:
        settings = {"nats": {"url": nats_url, "lease_seconds": 6}, "slots": 2}
        first = await stack.enter_async_context(open_system(tmp_path, model, **settings))
        await serve(first, SERVICE)
        run = empty_run(first)
        grading = asyncio.create_task(first.call(ors.GRADE_WITH_SIMPLEJUDGE, request, run_id=run.id))
        await eventually(lambda: len(model.prompts) >= 6, "the first replica to fill its slots")
        replica = {"ARI_WORKSPACE": str(tmp_path), "ARI_NATS_URL": nats_url, "ARI_SLOTS": "2", "ARI_LEASE_SECONDS": "6"}
        with started("serve", "ors-judge", env=env | replica):
            await eventually(lambda: len(model.prompts) >= 8, "the second replica to take two batches")
        released.set()
        assert (await grading).ors_score == 1
    assert Counter(Counter(prompt.last for prompt in model.prompts).values()) == {1: 10, 2: 2}

"""A repository whose metric is a time. Here that is a count in disguise, so that nothing depends on the machine."""

import json
from itertools import combinations

from ari_shared.science import weighing
from ari_shared.store.journal import read_state
from ari_shared.store.study import Study
from tests.scripted import call
from tests.scripted.repository import LOOK_UP, STEPS, planner, programmer
from tests.support.nodes import NO_RERUNS
from tests.support.repositories import library
from tests.support.runs import searched_run

GOAL = """Speed it up.
Metric: seconds (lower is better)

## Repository
Path: library
Measure: `python3 -S time_it.py`
"""
# The first measurement says the opposite of the truth, as one on a busy machine may.
BENCH = """\
import os, zlib
from textindex import words_of
words_of("many plain words " * 3000)
seed, source = os.environ["ARI_SEED"], open("textindex/words.py").read()
cost = 1 - 0.1 * ("any(word" not in source)
first = 2 - cost - 0.05 * os.path.exists("NOTES.md")
noise = zlib.crc32((seed + source).encode()) % 10 / 1000
print('{"seconds": %s}' % (first if seed == "0" else cost + noise + int(seed) % 3))
"""


async def test_timings_run_alone_and_in_turns_and_the_model_gets_a_profile(runtime, model, tmp_path, monkeypatch):
    monkeypatch.setattr(weighing, "CHEAP", 0)
    (library(tmp_path) / "time_it.py").write_text(BENCH)
    compare = call("compare", command="grep -c 'any(word' textindex/words.py; true")
    model.script("Proposal", planner(["Look stop words up", "Leave a note"]))
    model.script("tool:emit_results", programmer(STEPS | {"Look stop words up": [LOOK_UP, compare]}))
    sizes = {"max_total_nodes": 3, "max_parallel_nodes": 2}
    study = Study(await searched_run(runtime, GOAL, base=tmp_path, bfts=sizes, **NO_RERUNS))
    (kept,) = study.kept
    assert kept.description.startswith("Look stop words up") and "of the middle" in kept.how
    assert read_state(study.run).merges == 0
    assert any("-1 +0" in line for line in kept.node.trace_log)
    receipts = [json.loads(path.read_text()) for path in study.run.checkpoint.glob("jobs/*/receipt.json")]
    for one, other in combinations(sorted(receipts, key=lambda receipt: receipt["started_at"]), 2):
        if "measure" in (one["request"]["purpose"], other["request"]["purpose"]):
            assert one["ended_at"] <= other["started_at"]
    for prompt in (model.asked("Proposal")[0], model.asked("tool:emit_results")[0]):
        assert "textindex/words.py:6 is_stop_word" in prompt.text and "--- textindex/words.py:6 ---" in prompt.text

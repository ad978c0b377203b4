"""A run, and one executor to try jobs on."""

import random
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from types import SimpleNamespace

import psutil

from ari_shared.base import files
from ari_shared.config.section import merged
from ari_shared.contracts.inputs import Dataset, FileSet, Goal, Inputs
from ari_shared.contracts.jobs import RUN_JOB, JobRequest
from ari_shared.runtime.runtime import Runtime
from ari_shared.store.datasets import content_hash
from ari_shared.store.workspace import Run
from tests.support.system import empty_run, open_system


@dataclass
class Place:
    runtime: Runtime
    run: Run
    blocks: dict

    def configured(self, **blocks):
        """Another run on the same executor."""
        blocks = merged(self.blocks, blocks)
        return replace(self, run=empty_run(self.runtime, **blocks), blocks=blocks)

    async def call(self, operation, request, task_id=None):
        return await self.runtime.call(operation, request, run_id=self.run.id, task_id=task_id)

    async def job(self, command, task_id=None, **fields):
        return await self.call(RUN_JOB, JobRequest(command=command, **fields), task_id)

    async def output(self, command, **fields):
        receipt = await self.job(command, **fields)
        assert receipt.state == "completed", receipt.reason + self.log(receipt, "stderr")
        return self.log(receipt)

    def log(self, receipt, stream="stdout"):
        return (self.run.job_dir(receipt.job_id) / f"{stream}.log").read_text(errors="replace")

    def add_dataset(self, source, sha256=None):
        dataset = Dataset(name=source.name, source=str(source), sha256=sha256 or content_hash(source), size=1)
        dataset.is_folder = source.is_dir()
        inputs = Inputs(goal=Goal(text="", title=""), provided=FileSet(datasets=[dataset]))
        files.write_json(self.run.file("inputs.json"), inputs)
        return dataset


@asynccontextmanager
async def open_place(folder, settings=None, **blocks):
    no_model = SimpleNamespace(url="http://127.0.0.1:1")
    async with open_system(folder / "workspace", no_model, **(settings or {})) as runtime:
        yield Place(runtime, empty_run(runtime, **blocks), blocks)


class Sleeper:
    """A command whose processes can be told from all others."""

    def __init__(self):
        self.words = ["sleep", f"300.{random.SystemRandom().randrange(10**9)}"]

    def __str__(self):
        return " ".join(self.words)

    def count(self):
        return sum(process.info["cmdline"] == self.words for process in psutil.process_iter(["cmdline"]))

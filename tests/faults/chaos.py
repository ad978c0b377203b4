"""Runs under seeded faults, and the audit of what they left."""

import asyncio
import errno
import itertools
import os
import random
import shutil
import signal
import sys
import threading
import time
from collections import Counter, defaultdict
from contextlib import asynccontextmanager, contextmanager, suppress

import nats
import psutil

from ari_orchestrator.desk.lab import LabDesk
from ari_orchestrator.runs.lease import last_owner
from ari_shared.base.text import now
from ari_shared.config.process import Settings
from ari_shared.contracts.events import NodeFinished
from ari_shared.runtime.runtime import Runtime
from ari_shared.store.journal import JournalReader, read_state
from tests.faults.lab import LEASE_SECONDS, Lab
from tests.support.disks import small_disk
from tests.support.processes import eventually
from tests.support.runs import launched_run
from tests.support.system import scripted_config

SEARCHING = ("orchestrator", "agent", "evaluator", "hpc-gateway")
KINDS = ("kill", "freeze", "terminate", "duplicate", "restart NATS", "wipe NATS", "lose the leader", "fill the disk")


@asynccontextmanager
async def overheard(lab, hear, *subjects):
    async def quiet(_):
        """The servers are stopped on purpose."""

    options = {"max_reconnect_attempts": -1, "reconnect_time_wait": 0.2, "error_cb": quiet}
    client = await nats.connect(
        lab.nats.url.split(","), user="observer", password=lab.nats.passwords["observer"], **options
    )
    for subject in subjects:
        await client.subscribe(subject, cb=hear)
    await client.flush()
    try:
        yield client
    finally:
        await client.close()


def submit(lab, **options):
    """Left as the API leaves it: whichever orchestrator looks next takes it up."""
    runtime = Runtime(Settings(), lab.workspace, scripted_config(lab.model, llm={"retry_seconds": 60}))
    run = launched_run(runtime, **options)
    LabDesk(runtime).enqueue(run)
    return run


def has_ended(run):
    return not last_owner(run).task_id


class Faults:
    """Each fault returns once it has been lifted. A fault on a service hits the replica that is busiest."""

    def __init__(self, lab, *, waits=True):
        """`waits`: for the replicas that an earlier fault restarted, unless the caller has."""
        self.lab, self._waits = lab, waits

    async def inject(self, kind, service):
        await getattr(self, kind.split()[0])(service)

    async def _busiest(self, service):
        def tasks_in_hand(replica):
            lines = replica.get("/metrics").text.splitlines()
            return sum(float(line.split()[1]) for line in lines if line.startswith("ari_tasks_in_hand{"))

        if self._waits:
            await asyncio.to_thread(self.lab.wait_until_ready)
        return max((replica for replica in self.lab.replicas if replica.service == service), key=tasks_in_hand)

    async def kill(self, service):
        replica = await self._busiest(service)
        replica.kill()
        replica.start()

    async def terminate(self, service):
        replica = await self._busiest(service)
        replica.process.terminate()
        await eventually(lambda: replica.process.poll() is not None, f"{service} to drain")
        assert replica.process.poll() == 0, replica.log.read_text()[-3000:]
        replica.start()

    async def freeze(self, service):
        pid = (await self._busiest(service)).process.pid
        os.kill(pid, signal.SIGSTOP)
        await asyncio.sleep(LEASE_SECONDS * 1.5)
        os.kill(pid, signal.SIGCONT)

    async def duplicate(self, _):
        async def repeat(message):
            if message.headers:  # the copies have none
                for _ in range(2):
                    await client.publish(message.subject, message.data)

        async with overheard(self.lab, repeat, "ari.v1.>") as client:
            await asyncio.sleep(2)

    async def restart(self, _):
        self.lab.nats.kill_all()
        self.lab.nats.start_all()

    async def wipe(self, _):
        self.lab.nats.kill_all()
        self.lab.nats.wipe()
        self.lab.nats.start_all()

    async def lose(self, _):
        servers = self.lab.nats
        servers.kill(int((await eventually(servers.leader, "a leader"))[1:]))
        await eventually(servers.leader, "a new leader")
        servers.start_all()

    async def fill(self, _):
        assert os.path.ismount(self.lab.workspace.root), "only a disk of the test's own may be filled"
        filler, deadline = self.lab.workspace.root / "filler", time.monotonic() + LEASE_SECONDS * 1.2
        with filler.open("wb", buffering=0) as file:
            while time.monotonic() < deadline:  # whatever is freed is taken again
                try:
                    file.write(bytes(2**20))
                except OSError as error:
                    assert error.errno == errno.ENOSPC
                    await asyncio.sleep(0.01)
        filler.unlink()


class Trial:
    """Keeps a run going for as long as there are faults to inject. Each fault strikes as a model call comes in."""

    def __init__(self, lab, seed, **run_options):
        self.lab, self.runs, self.run_options = lab, [], run_options
        self.faults = Faults(lab)
        self._random, self._called = random.Random(seed), threading.Event()
        self.seen = defaultdict(dict)
        """By run, each finished node as it was first read."""
        self.stalls = defaultdict(list)
        """By kind of fault, the seconds from its start until the run moved on after it."""
        self.calls, self.paid_again = Counter(), []
        """By the path of the reply's record: the requests that came, and those that came when it existed."""
        self.history = []
        lab.model.script("*", self._hear)

    def _hear(self, prompt):
        record = prompt.body["record"]
        if os.path.exists(record):
            self.paid_again.append(record)
        self.calls[record] += 1
        self.history.append(f"{now()} call {record}")
        self._called.set()

    async def inject(self, kind, service):
        while not await self._moves_on():
            self.runs.append(self._submit())
        await asyncio.sleep(self._random.uniform(0, 0.15))
        self._remember()
        started = time.monotonic()
        self.history.append(f"{now()} {kind} ({service})")
        await self.faults.inject(kind, service)
        self.history.append(f"{now()} lifted")
        await self._moves_on()
        self.stalls[kind].append(time.monotonic() - started)

    def _submit(self):
        return submit(self.lab, **self.run_options)

    async def _moves_on(self):
        """False if there is no run that could."""
        self._called.clear()
        await eventually(lambda: not self.runs or self._called.is_set() or has_ended(self.runs[-1]), "progress")
        return self._called.is_set()

    def _remember(self):
        state = read_state(self.runs[-1])
        for node_id in state.finished:
            self.seen[self.runs[-1].id].setdefault(node_id, state.nodes[node_id].model_dump(exclude={"children"}))

    async def audit(self):
        """Counts over all the runs, once they have ended."""
        await eventually(lambda: all(map(has_ended, self.runs)), "the runs to end", seconds=300)
        with suppress(AssertionError):  # those that stay are counted
            await eventually(lambda: not running_jobs(self.lab), seconds=20)
        found = Counter({"runs": len(self.runs), "jobs left running": len(running_jobs(self.lab))})
        for run in self.runs:
            found.update(_audit_nodes(run, self.seen[run.id]))
        found["recorded calls"] = sum(map(os.path.exists, self.calls))
        found["recorded calls paid again"] = len(self.paid_again)
        found["calls lost in flight"] = self.calls.total() - len(self.paid_again) - found["recorded calls"]
        found["requests that NATS denied"] = len(self.lab.nats.denials())
        if any(found[name] for name in MUST_BE_ZERO):
            self.keep_evidence()
        return found

    def keep_evidence(self):
        """The services' logs are beside it already, but the workspace is about to be unmounted."""
        folder = self.lab.home / "evidence"
        shutil.copytree(self.lab.workspace.root, folder, symlinks=True, dirs_exist_ok=True)
        (folder / "history.log").write_text("\n".join(self.history))
        (folder / "paid-again.log").write_text("\n".join(self.paid_again))
        print(f"The workspace, and the times of faults and calls, are in {folder}", file=sys.stderr)


MUST_BE_ZERO = (
    "runs that did not finish", "nodes lost", "nodes counted twice", "nodes that failed", "recorded calls paid again",
    "jobs left running", "requests that NATS denied",
)  # fmt: skip


def _audit_nodes(run, seen):
    state = read_state(run)
    finished = [event.node.id for event in JournalReader(run).read() if isinstance(event, NodeFinished)]
    final = {node.id: node.model_dump(exclude={"children"}) for node in state.nodes.values() if node.id in finished}
    return {
        "runs that did not finish": int(state.status != "done" or len(final) < len(state.nodes)),
        "nodes": state.experiments,
        "nodes that failed": sum(node["status"] != "success" for node in final.values()),
        "nodes lost": sum(final.get(node_id) != node for node_id, node in seen.items()),
        "nodes counted twice": len(finished) - len(final),
    }


def running_jobs(lab):
    """A sandbox's command line names its job's folder."""
    processes = psutil.process_iter(["cmdline"])
    return [one for one in processes if str(lab.workspace.root) in " ".join(one.info["cmdline"] or [])]


def schedule(seed, count, services=SEARCHING):
    """Every kind of fault in turn, in a seeded order, and for each kind every service in turn."""
    chance, faults = random.Random(seed), []
    targets = {kind: itertools.cycle(chance.sample(services, len(services))) for kind in KINDS}
    while len(faults) < count:
        faults += [(kind, next(targets[kind])) for kind in chance.sample(KINDS, len(KINDS))]
    return faults[:count]


@contextmanager
def redundant_lab(home, model, services=SEARCHING):
    """Three NATS servers, two replicas of each service, and a workspace that can be filled."""
    with small_disk(home / "workspace", 256), Lab(home, model, servers=3) as lab:
        for service in services * 2:
            lab.add(service)
        lab.wait_until_ready()
        yield lab

"""One contract for both transports."""

import asyncio
import errno
import shutil
from contextlib import AsyncExitStack

import nats
import pytest

from ari_shared.base import telemetry
from ari_shared.base.errors import AriError, BadInput, Unavailable
from ari_shared.base.operations import Operation, Request
from ari_shared.bus import has_successor, jetstream_worker
from ari_shared.config.process import Settings
from ari_shared.runtime.service import Service, handles
from ari_shared.runtime.serving import open_runtime, serve
from tests.support.processes import eventually, free_port, nats_server
from tests.support.system import empty_run


class Words(Request):
    text: str = ""


ECHO = Operation("agent", "echo", Words, Words, "")
FAN_OUT = Operation("agent", "fan_out", Words, Words, "")


class Echo:
    """Does what its request says, and keeps count."""

    def __init__(self):
        self.started, self.cancelled, self.active, self.most_active = [], 0, 0, 0
        self.go = asyncio.Event()
        self.service = Service("agent", [handles(ECHO)(self.echo), handles(FAN_OUT, holds_slot=False)(self.fan_out)], 2)

    async def echo(self, task, request):
        self.started.append(request.text)
        if request.text == "refuse":
            raise BadInput("no such thing")
        if request.text == "crash":
            raise KeyError("oops")
        if request.text == "flaky" and len(self.started) == 1:
            raise Unavailable("not yet")
        if request.text == "no room" and len(self.started) < 5:
            raise ExceptionGroup("as from a TaskGroup", [OSError(errno.ENOSPC, "No space left on device")])
        if request.text.startswith("wait"):
            await self.wait()
        return Words(text={"trace": telemetry.trace_id(), "huge": "x" * 2**21}.get(request.text, request.text))

    async def wait(self):
        self.active += 1
        self.most_active = max(self.most_active, self.active)
        try:
            await self.go.wait()
        except asyncio.CancelledError:
            self.cancelled += 1
            raise
        finally:
            self.active -= 1

    async def fan_out(self, task, request):
        return await task.call("inner", ECHO, request)


def settings_for(tmp_path, url, lease=8):
    """A short lease is for the tests that wait for one to end. It also ends when the machine is busy."""
    return Settings.model_validate({"workspace": tmp_path, "nats": {"url": url, "lease_seconds": lease}})


@pytest.fixture
def echo():
    return Echo()


@pytest.fixture(params=["in-process", "nats"])
async def caller(request, tmp_path, echo):
    async with AsyncExitStack() as stack:
        url = stack.enter_context(nats_server(tmp_path / "js")) if request.param == "nats" else None
        settings = settings_for(tmp_path, url)
        if url:
            worker = await stack.enter_async_context(open_runtime(settings, None))
            await serve(worker, echo.service)
        yield await stack.enter_async_context(open_runtime(settings, lambda _: echo.service))


async def test_reply_comes_back(caller):
    assert await caller.call(ECHO, Words(text="héllo")) == Words(text="héllo")


@pytest.mark.parametrize(
    ("text", "kind", "message"),
    [
        ("refuse", BadInput, "no such thing"),
        ("crash", AriError, "echo failed: KeyError"),
        ("huge", AriError, "reply is over the limit"),
        pytest.param("x" * 2**21, BadInput, "request to echo is over the limit", id="huge-request"),
    ],
)
async def test_failures_keep_their_kind(caller, text, kind, message):
    with pytest.raises(kind, match=message):
        await caller.call(ECHO, Words(text=text))


async def test_passing_fault_is_retried(caller, echo):
    assert (await caller.call(ECHO, Words(text="flaky"))).text == "flaky"
    assert len(echo.started) == 2


async def test_a_full_disk_is_waited_out_in_a_lab_and_reported_on_a_laptop(caller, monkeypatch):
    monkeypatch.setattr("ari_shared.runtime.serving.RETRY_WAITS", (0.01,))
    if caller.settings.nats.url:
        assert (await caller.call(ECHO, Words(text="no room"))).text == "no room"
    else:
        with pytest.raises(AriError, match="No space left"):
            await caller.call(ECHO, Words(text="no room"))


async def test_same_task_is_done_once(caller, echo):
    ids = {"task_id": "a/b", "run_id": empty_run(caller).id}
    first = asyncio.create_task(caller.call(ECHO, Words(text="wait"), **ids))
    await eventually(lambda: echo.started)
    second = asyncio.create_task(caller.call(ECHO, Words(text="wait"), **ids))
    echo.go.set()
    assert await first == await second == await caller.call(ECHO, Words(text="wait"), **ids)
    assert echo.started == ["wait"]


async def test_slots_limit_the_work_in_hand(caller, echo):
    calls = [asyncio.create_task(caller.call(FAN_OUT, Words(text=f"wait{n}"))) for n in range(2)]
    calls += [asyncio.create_task(caller.call(ECHO, Words(text=f"wait{n}"))) for n in range(2, 6)]
    await eventually(lambda: echo.active == 2)
    echo.go.set()
    assert [reply.text for reply in await asyncio.gather(*calls)] == [f"wait{n}" for n in range(6)]
    assert echo.most_active == 2


async def test_cancellation_reaches_nested_tasks(caller, echo):
    waiting = asyncio.create_task(caller.call(FAN_OUT, Words(text="wait")))
    await eventually(lambda: echo.active)
    waiting.cancel()
    await eventually(lambda: echo.cancelled)
    assert echo.active == 0


async def test_trace_continues(caller):
    with caller.telemetry.continuing("test", {}), telemetry.span("outer"):
        assert (await caller.call(FAN_OUT, Words(text="trace"))).text == telemetry.trace_id()


async def test_replica_that_leaves_hands_its_task_over(tmp_path, nats_url):
    settings, first, second = settings_for(tmp_path, nats_url), Echo(), Echo()
    second.go.set()
    async with open_runtime(settings, None) as caller, open_runtime(settings, None) as staying:
        async with open_runtime(settings, None) as leaving:
            await serve(leaving, first.service)
            waiting = asyncio.create_task(caller.call(ECHO, Words(text="wait")))
            await eventually(lambda: first.active)
        await serve(staying, second.service)
        assert (await waiting).text == "wait"


async def test_queued_task_survives_a_wiped_store(tmp_path, echo):
    port = free_port()
    async with AsyncExitStack() as stack:
        with nats_server(tmp_path / "js", port) as url:
            caller = await stack.enter_async_context(open_runtime(settings_for(tmp_path, url, lease=2), None))
            await serve(caller, echo.service)
            calls = [asyncio.create_task(caller.call(ECHO, Words(text=f"wait{n}"))) for n in range(4)]
            await eventually(lambda: echo.active == 2)
        shutil.rmtree(tmp_path / "js")
        with nats_server(tmp_path / "js", port):
            echo.go.set()
            assert [reply.text for reply in await asyncio.gather(*calls)] == [f"wait{n}" for n in range(4)]
            await stack.aclose()


async def test_a_superseded_caller_leaves_its_task_to_its_successor(tmp_path, nats_url, echo):
    async def superseded():
        has_successor.set(lambda: True)
        await runtime.call(ECHO, Words(text="wait"), **ids)

    async with open_runtime(settings_for(tmp_path, nats_url), None) as runtime:
        await serve(runtime, echo.service)
        ids = {"task_id": "a", "run_id": empty_run(runtime).id}
        first = asyncio.create_task(superseded())
        await eventually(lambda: echo.active)
        first.cancel()
        await asyncio.wait([first])
        echo.go.set()
        await runtime.call(ECHO, Words(text="wait"), **ids)
    assert (echo.started, echo.cancelled) == (["wait"], 0)


async def test_a_queue_that_stops_delivering_is_replaced(tmp_path, nats_url, echo, monkeypatch):
    monkeypatch.setattr(jetstream_worker, "MIN_STUCK_SECONDS", 0)
    settings = settings_for(tmp_path, nats_url, lease=2)
    async with open_runtime(settings, None) as runtime, await nats.connect(nats_url) as client:
        await serve(runtime, echo.service)
        first = asyncio.create_task(runtime.call(ECHO, Words(text="wait")))
        await eventually(lambda: echo.active)
        # With one task in hand, this consumer gives out no other.
        await client.jetstream().add_consumer("ARI_AGENT", durable_name="workers", ack_wait=2, max_ack_pending=1)
        assert (await asyncio.wait_for(runtime.call(ECHO, Words(text="stuck")), 60)).text == "stuck"
        assert (await client.jetstream().consumer_info("ARI_AGENT", "workers")).config.max_ack_pending == -1
        echo.go.set()
        assert (await first).text == "wait"
    assert echo.started == ["wait", "stuck"]

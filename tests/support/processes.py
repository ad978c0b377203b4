"""Starting real programs for a test, and waiting on conditions."""

import asyncio
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from tests.support.forks import started

ROOT = Path(__file__).parents[2]
ARI = [sys.executable, "-m", "ari"]
_reserved = []


def free_port():
    """It stays bound, so that Linux gives it to nobody else while its server starts or is down.

    A server can still listen on it, since all of them set SO_REUSEADDR too. Until then it refuses connections.
    """
    _reserved.append(holder := socket.socket())
    holder.bind(("127.0.0.1", 0))
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    return holder.getsockname()[1]


NO_MODEL_IS_FOUND = {
    "OLLAMA_HOST": f"127.0.0.1:{free_port()}",
    "ARI_MODEL_CACHE": "/dev/null/a test must name its model",
}
"""Without `ARI_MODEL`, no Ollama answers, and the embedded model fails before its download for want of a folder."""


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_until(condition, what="the condition", seconds=180, pause=0.02):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(pause)
    return value


async def eventually(condition, what="the condition", seconds=180):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        await asyncio.sleep(0.02)
    return value


def program(name):
    """A missing program fails the test; it does not skip it."""
    path = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin:/sbin")
    if path is None:
        pytest.fail(f"{name} is not installed; `make test` installs it")
    return path


def third_party_data(name):
    """A path among the reference data that may lie beside the checkout. The test skips without it."""
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"the reference data {name} is not beside the checkout")
    return path


def succeeded(command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, (done.stdout + done.stderr)[-5000:]
    return done.stdout


@contextmanager
def running(command, **options):
    process = subprocess.Popen([str(word) for word in command], **options)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


@contextmanager
def nats_server(store, port=None, *extra):
    """Yields the URL."""
    port = port or free_port()
    command = [program("nats-server"), "-js", "-a", "127.0.0.1", "-p", port, "-sd", store, *extra]
    with running(command, stderr=subprocess.DEVNULL):
        wait_until(lambda: listening(port), "nats-server")
        yield f"nats://127.0.0.1:{port}"


def clean_environment(home, model=None, **variables):
    """For an `ari` process: nothing of the developer's, and no outside call."""
    kept = {name: os.environ[name] for name in ("PATH", "LANG", "SSL_CERT_FILE", "PIP_CERT") if name in os.environ}
    scripted = {"ARI_MODEL": "openai/scripted", "ARI_LLM_API_BASE": model.url} if model else {}
    own = {"HOME": home, "ARI_WORKSPACE": Path(home) / "workspace", "ARI_OFFLINE": 1, "COLUMNS": 200}
    return {name: str(value) for name, value in (kept | NO_MODEL_IS_FOUND | scripted | own | variables).items()}


def ari(*arguments, env, cwd=None, input=""):
    with ExitStack() as stack:
        stdin, stdout, stderr = (stack.enter_context(tempfile.TemporaryFile("a+")) for _ in range(3))
        stdin.write(input)
        stdin.seek(0)
        with started(*arguments, env=env, cwd=cwd, stdin=stdin, stdout=stdout, stderr=stderr) as process:
            code = process.wait()
        stdout.seek(0)
        stderr.seek(0)
        return subprocess.CompletedProcess(arguments, code, stdout.read(), stderr.read())

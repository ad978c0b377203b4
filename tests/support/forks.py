"""`ari` as a process of its own, forked from one that has done the imports, which take most of a short run's time."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack, chdir, contextmanager
from multiprocessing.connection import Connection, wait
from pathlib import Path

from ari.main import main

_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload(["tests.support.warm"])
_one_thread = threading.Lock()  # every start polls every child, and an exit code can be read only once


def no_flush(_):
    """Stands in for `os.fsync`. Only a power cut could tell the difference, and a run waits for thousands."""


def _become_ari(arguments, env, cwd, streams, fsync, prepare):
    of_litellm = {name: value for name, value in os.environ.items() if name.startswith("LITELLM_")}
    os.environ.clear()
    os.environ.update(of_litellm | env)
    os.chdir(cwd)
    os.fsync, tempfile.tempdir = fsync, None
    for number, stream in enumerate(streams):
        os.dup2(stream.fileno(), number)
        stream.close()
    sys.stdin, sys.stdout = os.fdopen(0, closefd=False), os.fdopen(1, "w", closefd=False)
    sys.argv = ["ari", *arguments]
    if prepare:
        prepare()
    main()


class Forked:
    """As much of `subprocess.Popen` as tests use. `prepare` is called in the child."""

    def __init__(self, arguments, env, cwd, streams, prepare=None):
        env, self.stdout = {name: str(value) for name, value in env.items()}, None
        with ExitStack() as sent, _one_thread, chdir(Path(__file__).parents[2]):  # where `warm` is found
            streams = [sent.enter_context(Connection(os.dup(one.fileno()))) for one in streams]
            given = list(map(str, arguments)), env, cwd, streams, os.fsync, prepare
            self._process = _forks.Process(target=_become_ari, args=given)
            self._process.start()
        self.pid = self._process.pid

    def poll(self):
        with _one_thread:
            return self._process.exitcode

    def wait(self, timeout=None):
        assert wait([self._process.sentinel], timeout), f"ari did not end within {timeout} s"
        return self.poll()

    def terminate(self):
        self._process.terminate()

    def kill(self):
        self._process.kill()


@contextmanager
def started(*arguments, env, cwd=None, stdin=None, stdout=None, stderr=None):
    """Killed at the end. `stdout` may be `subprocess.PIPE`, and `stderr` `subprocess.STDOUT`; the others are files."""
    with ExitStack() as stack:
        with ExitStack() as childs:
            reader = None
            if stdout == subprocess.PIPE:
                ends = os.pipe()
                reader, stdout = stack.enter_context(os.fdopen(ends[0])), childs.enter_context(os.fdopen(ends[1], "w"))
            stdin, stdout = stdin or childs.enter_context(Path(os.devnull).open()), stdout or sys.__stderr__
            streams = stdin, stdout, stdout if stderr == subprocess.STDOUT else stderr or sys.__stderr__
            process = Forked(arguments, env, Path(cwd or env["HOME"]).absolute(), streams)
        process.stdout = reader
        stack.callback(process.wait)
        stack.callback(process.kill)
        yield process

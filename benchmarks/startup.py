"""How quickly `ari` starts, and how much memory a laptop run takes."""

import resource
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.figures import at_most, figure, table
from tests.scripted.server import ScriptedModel
from tests.support.processes import ARI, ROOT, clean_environment, running


def _cpu(commands, env, repeats):
    """The least CPU time of each. They take turns, so that all meet the same machine."""

    def once(command):
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run(command, env=env, cwd=env["HOME"], check=True, capture_output=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    rounds = [[once(command) for command in commands] for _ in range(repeats)]
    return [min(times) for times in zip(*rounds, strict=True)]


def _laptop_run(model, env):
    """CPU seconds before the first model call, and the peak PSS in MiB of `ari` and its sandboxes' own processes."""
    command, first_call, peak = [*ARI, "run", ROOT / "examples/primes.md", "--profile", "laptop"], [], 0
    with running(command, env=env, cwd=env["HOME"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        own = psutil.Process(process.pid)
        model.script("*", lambda _: first_call.append(sum(own.cpu_times()[:4])))
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):  # any of them may end meanwhile
                peak = max(peak, sum(one.memory_full_info().pss for one in [own, *own.children()]))
            time.sleep(0.1)
        assert process.returncode == 0
    return first_call[0], peak / 2**20


def _compile_imports(env):
    """A fresh checkout has no bytecode, which every later start has."""
    imports = "import litellm, ari.commands.run, ari_agent.service, ari_evaluator.service, ari_gateway.service"
    _cpu([[sys.executable, "-c", imports]], env, 1)


def measure():
    python = [sys.executable, "-c"]
    with tempfile.TemporaryDirectory() as folder, ScriptedModel() as model:
        env = clean_environment(folder, model, LITELLM_LOCAL_MODEL_COST_MAP="True")
        _compile_imports(env)
        to_first_call, memory = _laptop_run(model, env)
        (run,) = Path(folder, "workspace/checkpoints").iterdir()
        (litellm,) = _cpu([[*python, "import litellm"]], env, 2)
        bare, usage, status = _cpu([[*python, "pass"], [*ARI, "--help"], [*ARI, "status", run]], env, 15)
    return [
        at_most("Start to first model call, against `import litellm`", to_first_call / litellm, "×", 1.3),
        figure("The same in CPU time", to_first_call, "s", "about 58 s"),
        at_most("`ari --help`, against `python -c pass`", usage / bare, "×", 16, "29×"),
        at_most("`ari status`, against `python -c pass`", status / bare, "×", 26),
        at_most("Memory of a laptop run (PSS, less jobs and model)", memory, "MiB", 450, "2,090 MiB"),
    ]


if __name__ == "__main__":
    print(table(measure()))

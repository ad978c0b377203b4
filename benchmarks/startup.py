"""How quickly `ari` starts, and how much memory a laptop run takes."""

import contextlib
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.figures import at_most
from tests.scripted.server import ScriptedModel
from tests.support.processes import ARI, ROOT, clean_environment, running


def _cpu(command, env, repeats):
    def once():
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run(command, env=env, cwd=env["HOME"], check=True, capture_output=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    return min(once() for _ in range(repeats))


def _laptop_run(model, env):
    """CPU seconds before the first model call, and the peak PSS in MiB."""
    command, first_call, peak = [*ARI, "run", ROOT / "examples/primes.md", "--profile", "laptop"], [], 0
    with running(command, env=env, cwd=env["HOME"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        own = psutil.Process(process.pid)
        model.script("*", lambda _: first_call.append(sum(own.cpu_times()[:2])))
        while process.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):  # it may end between the two calls
                peak = max(peak, own.memory_full_info().pss)
            time.sleep(0.2)
        assert process.returncode == 0
    return first_call[0], peak / 2**20


def measure():
    with tempfile.TemporaryDirectory() as folder, ScriptedModel() as model:
        env = clean_environment(folder, model, LITELLM_LOCAL_MODEL_COST_MAP="True")
        to_first_call, memory = _laptop_run(model, env)
        (run,) = Path(folder, "workspace/checkpoints").iterdir()
        bare, litellm = (
            _cpu([sys.executable, "-c", "pass"], env, 9),
            _cpu([sys.executable, "-c", "import litellm"], env, 3),
        )
        return [
            at_most("start to first model call, against importing litellm", to_first_call / litellm, "×", 1.3),
            at_most("`ari --help`, against `python -c pass`", _cpu([*ARI, "--help"], env, 9) / bare, "×", 16),
            at_most("`ari status`, against `python -c pass`", _cpu([*ARI, "status", run], env, 9) / bare, "×", 26),
            at_most("memory of a laptop run (PSS)", memory, "MiB", 450),
        ]


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))

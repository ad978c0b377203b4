"""Publishing to a registry and cloning from it, as whole commands, beside `tar czf` and `sha256sum` on the same files.

python -m benchmarks.bundles [--quick]     --quick leaves out the 2 GB bundle, which needs 12 GB of disk
"""

import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.processes import ARI, ari, clean_environment, free_port, listening, running, wait_until

FILE_BYTES = 10_000_000
MEMORY_MIB = 120
ROUNDS = 3


def noise(ear, megabytes):
    """Like weights or compressed data sets."""
    generator = random.Random(0)
    for number in range(megabytes * 10**6 // FILE_BYTES):
        (ear / f"{number}.bin").write_bytes(generator.randbytes(FILE_BYTES))


def mixed(ear, megabytes):
    """Half noise, half tables of numbers, which deflate to about 45%."""
    noise(ear, megabytes // 2)
    generator = random.Random(1)
    table = "".join(f"{row},{generator.random():.6f},{generator.gauss(40, 3):.3f}\n" for row in range(450_000))
    for number in range(megabytes * 10**6 // 2 // FILE_BYTES):
        (ear / f"{number}.csv").write_text(table[:FILE_BYTES])


def many(ear, count):
    for number in range(count):
        (folder := ear / f"part{number // 500}").mkdir(exist_ok=True)
        (folder / f"{number}.txt").write_text(f"sample {number}\n" * 20)


def timed(command, env):
    """Seconds, and the peak resident MiB. A fresh small parent starts it, as a child inherits its parent's peak."""
    wrapper = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"
    )
    words = [sys.executable, "-S", "-c", wrapper, *map(str, command)]
    printed = subprocess.run(words, env=env, cwd=env["HOME"], check=True, stdout=subprocess.PIPE).stdout
    return tuple(map(float, printed.split()))


@contextmanager
def registry(home):
    """Yields the clients' environment, and a function that gives the server's peak resident MiB."""
    port, data = free_port(), home / "registry"
    env = clean_environment(home, ARI_REGISTRY_DATA=data, ARI_REGISTRY_URL=f"http://127.0.0.1:{port}")
    env["ARI_REGISTRY_TOKEN"] = json.loads(ari("registry", "token", "issue", "me", "--json", env=env).stdout)["token"]
    with running([*ARI, "registry", "serve", "--port", port], env=env, cwd=home, stderr=subprocess.DEVNULL) as server:
        wait_until(lambda: listening(port), "the registry")
        status = Path(f"/proc/{server.pid}/status")
        yield env, lambda: int(status.read_text().partition("VmHWM:")[2].split()[0]) / 1024
    shutil.rmtree(data)


def one_round(home, checkpoint, *, references):
    with registry(home) as (env, server_memory):
        publish, publish_memory = timed([*ARI, "ear", "publish", checkpoint], env)
        record = json.loads((checkpoint / "publish_record.json").read_text())
        clone, clone_memory = timed(
            [*ARI, "clone", record["ref"], "copy", "--expect-sha256", record["bundle_sha256"]], env
        )
        found = {"publish": publish, "clone": clone, "client": max(publish_memory, clone_memory)}
        found["server"] = server_memory()
        shutil.rmtree(home / "copy")
        if references:
            found["tar"] = publish / timed(["tar", "czf", "reference.tgz", "-C", checkpoint / "ear", "."], env)[0]
            found["sha"] = clone / timed(["sha256sum", *sorted((checkpoint / "ear").glob("*.*"))], env)[0]
    return found


def row(measure, value, unit, target=None):
    met = target is None or value <= target
    return {"measure": measure, "value": round(value, 2), "unit": unit, "target": target, "met": met}


def case(name, fill, amount, *, references=False):
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        checkpoint = home / "checkpoints" / "bench"
        (checkpoint / "ear").mkdir(parents=True)
        (checkpoint / "tree.json").write_text("{}")
        (checkpoint / "ear/publish.yaml").write_text("include: ['**']\n")
        fill(checkpoint / "ear", amount)
        curate = timed([*ARI, "ear", "curate", checkpoint], clean_environment(home))[0]
        os.sync()  # so that no timed command waits for the setup's writes
        rounds = [one_round(home, checkpoint, references=references) for _ in range(ROUNDS if references else 1)]
    middle = {key: statistics.median(one[key] for one in rounds) for key in rounds[0]}
    rows = [row(f"{name}: curate", curate, "s"), *(row(f"{name}: {k}", middle[k], "s") for k in ("publish", "clone"))]
    if references:
        rows.append(row(f"{name}: publish against tar czf", middle["tar"], "x", 0.35))
        rows.append(row(f"{name}: clone against sha256sum", middle["sha"], "x", 1.2))
    peaks = {side: max(one[side] for one in rounds) for side in ("client", "server")}
    return rows + [row(f"{name}: {side} memory", peak, "MiB", MEMORY_MIB) for side, peak in peaks.items()]


def measure(*, quick=False):
    rows = case("200 MB of noise", noise, 200, references=True)
    rows += case("200 MB, half of it tables", mixed, 200, references=True)
    rows += case("50,000 files", many, 50_000)
    return rows if quick else rows + case("2 GB of noise", noise, 2000)


if __name__ == "__main__":
    print(json.dumps(measure(quick="--quick" in sys.argv), indent=2))

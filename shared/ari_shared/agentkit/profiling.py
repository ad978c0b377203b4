"""Where a repository's time goes, and the code that it goes to."""

import ast
import asyncio
import re
import shlex
from collections.abc import Iterator

from ari_shared.agentkit.measuring import measuring_job
from ari_shared.base.python_source import parse_python
from ari_shared.contracts.jobs import RUN_JOB
from ari_shared.contracts.trials import Recipe
from ari_shared.runtime.task import Task
from ari_shared.science.contract_checks import is_time_or_rate
from ari_shared.science.tree import baseline_of
from ari_shared.store.node_files import text_of
from ari_shared.store.patterns import matcher
from ari_shared.store.results import job_output
from ari_shared.store.study import Study

UNASKED_SECONDS = 60
"""A longer measurement is profiled only when the agent asks."""
DOCSTRING_LINES = 6
_HEADING = "total%  own%     calls  function"
_ROW = re.compile(r"(?m)^ *[\d.]+ +([\d.]+) +\d+  (.+):(\d+) ")
_PYTHON = re.compile(r"(?<![\w./-])(?:python[\d.]*(?: -[BOSsuI]+)*|(?=pytest\b))")
_PROFILER = f"""\
import cProfile, pstats, runpy, sys, os
_, *sys.argv = sys.argv
profile, top = cProfile.Profile(), os.getcwd() + "/"
try:
    if sys.argv[0] == "-m":
        del sys.argv[0]
        profile.runcall(runpy.run_module, sys.argv[0], run_name="__main__", alter_sys=True)
    elif sys.argv[0] == "-c":
        profile.runcall(exec, sys.argv.pop(1), dict(__name__="__main__"))
    else:
        sys.path[0] = os.path.dirname(os.path.abspath(sys.argv[0]))
        profile.runcall(runpy.run_path, sys.argv[0], run_name="__main__")
finally:
    stats, rows = pstats.Stats(profile), []
    percent = 100 / stats.total_tt
    for (path, line, name), (_, calls, own, total, _) in stats.stats.items():
        place = "%s:%d " % (path.replace(top, ""), line) if line else ""
        if own * percent > 1 or (path.startswith(top) and total * percent > 1):
            rows.append((total * percent, own * percent, calls, place + name))
    print("{_HEADING}")
    for row in sorted(rows, reverse=True)[:45]:
        print("%6.1f %5.1f %9d  %s" % row)
"""
_PERF = (
    "if command -v perf >/dev/null; then perf record -q -o $TMPDIR/perf.data -- bash -c {command} >/dev/null"
    " && perf report -i $TMPDIR/perf.data --stdio 2>/dev/null | grep -v '^#' | head -40; else echo"
    " 'There is no perf here. Name a python command, or build with -pg and use gprof, or add timers.'; fi"
)


def profiled(command: str) -> str:
    """With its last Python program under cProfile, or else all of it under perf."""
    if last := next(reversed(list(_PYTHON.finditer(command.replace("-m pytest", "-m ______")))), None):
        python = f"{last[0] or 'python3'} -c {shlex.quote(_PROFILER)}{'' if last[0] else ' -m '}"
        return command[: last.start()] + python + command[last.end() :]
    return _PERF.format(command=shlex.quote(command))


async def hot_spots(task: Task, study: Study, snapshot: str | None, room: int, wanted: str = "") -> str:
    """For a repository whose Python is timed: a profile, then its functions, first those that `wanted` names.

    Planner and agents share one job for each set of files.
    """
    stated = study.inputs.goal.baseline
    if not (study.inputs.repository and stated and is_time_or_rate(study.contract) and _PYTHON.search(stated.command)):
        return ""
    baseline = baseline_of(study.nodes.values(), study.contract)
    if not (baseline and baseline.measurement) or baseline.measurement.seconds > UNASKED_SECONDS:
        return ""
    recipe = Recipe(command=profiled(stated.command), snapshot=snapshot, seconds=10 * UNASKED_SECONDS)
    job = measuring_job(study, recipe, 0).model_copy(update={"purpose": "work", "keep_bytes": 0})
    receipt = await task.scoped("profiles").call(str(snapshot), RUN_JOB, job)
    _, found, table = job_output(study.run, receipt.job_id).rpartition(_HEADING)
    named = set(re.findall(r"\w+", wanted))
    functions = await asyncio.to_thread(lambda: dict(_functions(study, snapshot, table, named))) if found else {}
    if not functions:  # the time goes to another process, or to the harness
        return ""
    shown, room = [], room - len(table)
    for place in sorted(functions, key=lambda place: place[2] not in named):
        if len(functions[place]) <= room:
            shown.append(place)
            room -= len(functions[place])
    code = "".join(f"\n--- {place[0]}:{place[1]} ---\n{functions[place]}" for place in sorted(shown))
    return f"Where its time goes, by cProfile, which makes calls look dearer than they are:\n{_HEADING}{table}{code}"


def _functions(
    study: Study, snapshot: str | None, table: str, named: set[str]
) -> Iterator[tuple[tuple[str, int, str], str]]:
    """By file, line and name: those of the table that a node may change, costliest first, then their files' `named`."""
    assert study.inputs.goal.repository
    store, is_protected = study.run.snapshots, matcher(study.inputs.goal.repository.protected)
    entries, parsed = store.entries(snapshot), dict[str, tuple[list[str], list[ast.AST]]]()
    for _, path, line in sorted(_ROW.findall(table), key=lambda row: -float(row[0])):
        if path not in entries or is_protected(path):
            continue
        if path not in parsed:
            text = text_of(store, entries[path]) or ""
            parsed[path] = text.split("\n"), _walk(text)
        lines, parts = parsed[path]
        for part in parts:
            if isinstance(part, ast.FunctionDef) and part.lineno <= int(line) <= (part.end_lineno or 0):
                yield (path, part.lineno, part.name), _source(lines, part)
                break
    for path, (lines, parts) in parsed.items():
        for part in parts:
            if isinstance(part, ast.FunctionDef) and part.name in named:
                yield (path, part.lineno, part.name), _source(lines, part)


def _walk(text: str) -> list[ast.AST]:
    """Outer definitions come before those in them."""
    try:
        return list(ast.walk(parse_python(text)))
    except (SyntaxError, ValueError, RecursionError):  # jobs may run a newer Python than this one
        return []


def _source(lines: list[str], function: ast.FunctionDef) -> str:
    shown, first = lines[function.lineno - 1 : function.end_lineno], function.body[0]
    start, end = first.lineno - function.lineno + 1, (first.end_lineno or 0) - function.lineno
    if ast.get_docstring(function) and end - start > DOCSTRING_LINES:
        shown[start:end] = [f"[{end - start} lines of its docstring]"]
    return "\n".join(shown)

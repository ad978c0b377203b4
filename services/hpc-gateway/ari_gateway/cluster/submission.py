"""Exactly one job for each request, whatever is killed and when.

A job's name and folder follow from its request. On the login node each attempt first claims a folder of its own,
which only one can, and keeps the scheduler's reply there. So a later process, or a second replica, finds either the
reply, or an attempt still under way, or an attempt that died; and after that one it looks for the name before it
tries again.
"""

import asyncio
import shlex
import time
from collections.abc import Callable
from dataclasses import dataclass

from ari_gateway.cluster.dialects.base import Output
from ari_gateway.cluster.login_node import LoginNode
from ari_gateway.cluster.shell import Lost
from ari_shared.base.errors import BadInput, MachineFailed

_PART = "--ari-part--"
_QUEUE_IS_FULL = ("maxsubmit", "would exceed", "maximum number of jobs", "pending job threshold")
_ATTEMPT = """\
cd {folder} || exit
if mkdir submit.{number} 2>/dev/null; then
  set -m  # a process group of its own, which outlives whoever started it
  ( trap '' HUP PIPE; echo "$HOSTNAME $BASHPID" >submit.{number}/owner
    {submit} >submit.{number}/out 2>submit.{number}/err
    echo $? >submit.{number}/draft; mv submit.{number}/draft submit.{number}/code ) >/dev/null 2>&1 &
  wait $!
fi
"""
_INSPECT = """\
cd {folder} 2>/dev/null || {{ echo "0 none"; exit; }}
number=0; while [ -d submit.$((number + 1)) ]; do number=$((number + 1)); done
read -r host pid 2>/dev/null <submit.$number/owner
state=dead; grep -qs '^State:.[^Z]' "/proc/$pid/status" && state=busy
[ "$host" = "$HOSTNAME" ] || state=elsewhere
read -r state 2>/dev/null <submit.$number/code
[ $number = 0 ] && state=none
echo "$number $state $(cat started/id 2>/dev/null)"
cat submit.$number/out 2>/dev/null; echo; echo {part}; cat submit.$number/err 2>/dev/null; true
"""


@dataclass(frozen=True)
class Attempt:
    """The latest one."""

    number: int
    state: str
    """`none`, `busy`, `dead`, `elsewhere` (on another login node, so we cannot tell), or the command's exit code."""
    job_id: str | None
    reply: Output


async def submit(node: LoginNode, name: str, folder: str, others_queued: Callable[[], bool]) -> str:
    """The scheduler's id of the job in `folder`, which is submitted now unless it has been."""
    attempt = await node.patiently(latest_attempt, node, folder)
    seen_at, deadline = time.monotonic(), time.monotonic() + node.config.patience_hours * 3600
    while attempt.job_id is None:
        doubt = _doubt(node, attempt, others_queued())
        if doubt and time.monotonic() > deadline:
            raise MachineFailed(f"target {node.name} has not accepted the job in time: {doubt}")
        if doubt:
            node.complain(doubt)
            await asyncio.sleep(min(2.0 ** min(attempt.number, 10), node.config.poll_seconds))
            if found := await node.patiently(search, node, name):
                return found
        waiting = attempt.state == "busy"
        waiting |= attempt.state == "elsewhere" and time.monotonic() - seen_at < node.config.late_seconds
        before = attempt
        attempt = await node.patiently(latest_attempt, node, folder) if doubt else attempt
        if not waiting and attempt == before:
            attempt, seen_at = await _try(node, folder, attempt.number + 1), time.monotonic()
    return attempt.job_id


def _doubt(node: LoginNode, attempt: Attempt, others_queued: bool) -> str:
    """Why an attempt gave no id. A plain refusal is raised."""
    if attempt.state == "none":
        return ""
    if not attempt.state.isdigit() or (attempt.reply.code > 128 and not attempt.reply.stderr.strip()):
        return "a submission has not answered"
    said = attempt.reply.complaint
    passing = node.dialect.trouble(attempt.reply) == "server_unreachable"
    if passing or (others_queued and any(words in said.lower() for words in _QUEUE_IS_FULL)):
        return said  # a full queue is worth waiting on only while jobs of ours can leave it
    if attempt.reply.code == 0 and attempt.number < 2:
        return f"the reply to a submission holds no job id: {said}"
    silent = not (attempt.reply.stdout + attempt.reply.stderr).strip()  # as on a full disk
    if silent or any(words in said.lower() for words in _QUEUE_IS_FULL):
        raise MachineFailed(f"the scheduler of target {node.name} takes no job: {said}")
    raise BadInput(f"the scheduler of target {node.name} refused the job: {said}")


async def _try(node: LoginNode, folder: str, number: int) -> Attempt:
    script = _ATTEMPT.format(folder=shlex.quote(folder), number=number, submit=node.dialect.submit)
    return await node.patiently(latest_attempt, node, folder, after=script)


async def latest_attempt(node: LoginNode, folder: str, after: str = "") -> Attempt:
    output = await node.run(after + _INSPECT.format(folder=shlex.quote(folder), part=_PART))
    if output.code:
        raise MachineFailed(f"the job's folder on target {node.name} cannot be used: {output.complaint}")
    first, _, rest = output.stdout.partition("\n")
    number, state, *started = first.split()
    stdout, _, stderr = rest.partition(f"{_PART}\n")
    reply = Output(int(state) if state.isdigit() else 0, stdout, stderr)
    replied = node.dialect.submitted_id(stdout) if state == "0" else None
    return Attempt(int(number), state, next(iter(started), replied), reply)


async def search(node: LoginNode, name: str) -> str | None:
    """None only if every search was answered and found nothing."""
    for command in node.dialect.searches(name):
        output = await node.run(command)
        if found := node.dialect.found_ids(output.stdout):
            return found[0]
        if not node.dialect.answered(output):
            raise Lost(f"cannot tell whether job {name} was submitted: {output.complaint}")
    return None

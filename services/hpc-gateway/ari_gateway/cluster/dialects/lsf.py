"""IBM Spectrum LSF."""

import re
import shlex
from collections.abc import Sequence

from ari_gateway.cluster.dialects.base import Allocation, Dialect, State, Status, embedded, given

STATES: dict[str, State] = {
    **dict.fromkeys(("PEND", "WAIT", "PROV"), "pending"),
    **dict.fromkeys(("RUN", "USUSP", "SSUSP"), "running"),
    **dict.fromkeys(("UNKWN", "ZOMBI"), "unknown"),
    "PSUSP": "held",
    "DONE": "completed",
    "EXIT": "failed",
}
_REASONS: dict[str, State] = {
    **dict.fromkeys(("RUNLIMIT", "CPULIMIT", "DEADLINE"), "timeout"),
    **dict.fromkeys(("MEMLIMIT", "SWAP"), "out_of_memory"),
    **dict.fromkeys(("OWNER", "ADMIN", "FORCE_OWNER", "FORCE_ADMIN", "BUCKET_KILL"), "cancelled"),
    **dict.fromkeys(("ZOMBIE", "REMOVE_HUNG_JOB"), "node_failure"),
    "PREEMPT": "preempted",
}
_ROW = re.compile(r"^ *([0-9]+)\|([A-Z]+)\|(.*)", re.MULTILINE)


class Lsf(Dialect):
    prefix = "#BSUB"
    programs = ("bsub", "bjobs", "bkill")
    submit = "bsub < job.sh"  # as an argument, its directives would be ignored
    canceller = "bkill"
    list_queues = "bqueues"
    id_variable = "LSB_JOBID"
    queue_variable = "LSB_QUEUE"
    nodes_expression = "$(printf '%s\\n' ${LSB_HOSTS:-} | sort -u | paste -sd, -)"
    launcher = "mpirun"

    def directives(self, wanted: Allocation) -> list[str]:
        span = "hosts=1" if wanted.nodes == 1 else f"ptile={wanted.cpus * wanted.ranks_per_node}"
        return given(
            [
                ("-J {}", wanted.name),
                ("-o {}", "scheduler.log"),
                ("-rn", True),
                ("-W {}", f"{wanted.minutes // 60}:{wanted.minutes % 60:02}"),
                ("-n {}", wanted.cpus * wanted.ranks),
                ('-R "span[{}]"', span),
                ('-gpu "num={}:j_exclusive=yes"', wanted.gpus),
                ("-M {}MB", wanted.memory_mb),
                ('-R "rusage[mem={}MB]"', wanted.memory_mb),
                ('-R "select[{}]"', embedded(wanted.constraint, "constraint", r"[^][]+", "what goes inside select[]")),
                ("-q {}", wanted.queue),
                ("-P {}", wanted.account),
                ("-sla {}", wanted.qos),
                ("-x", wanted.exclusive),
            ]
        )

    def submitted_id(self, stdout: str) -> str | None:
        return next(iter(re.findall(r"Job <([0-9]+)> is submitted", stdout)), None)

    def poll(self, ids: Sequence[str]) -> str:
        return shlex.join(["bjobs", "-a", "-noheader", "-o", "jobid stat exit_code exit_reason delimiter='|'", *ids])

    def history(self, ids: Sequence[str]) -> str:
        return shlex.join(["bhist", "-n", "0", "-l", *ids])

    def statuses(self, stdout: str) -> list[Status]:
        rows = _ROW.findall(stdout) + _history_rows(stdout)
        return [_status(job_id, raw, said) for job_id, raw, said in rows if raw in STATES]

    def searches(self, name: str) -> list[str]:
        """Without -w, `bhist` cuts the name to its last few characters."""
        return [f"bjobs -a -noheader -o jobid -J {name}", f"bhist -a -w -J {name}"]

    def found_ids(self, stdout: str) -> list[str]:
        return re.findall(r"^\s*([0-9]+)(?:\s*$|\s.*\bari\w+|\|)", stdout, re.MULTILINE)


def _status(job_id: str, raw: str, said: str) -> Status:
    if raw == "EXIT" and (reason := re.search(r"TERM_([A-Z_]+)[^\n.;]*", said)):
        return Status(job_id, raw, _REASONS.get(reason[1], "failed"), reason[0])
    return Status(job_id, raw, STATES[raw])


def _history_rows(stdout: str) -> list[tuple[str, str, str]]:
    """`bhist -l` wraps its lines anywhere, even inside a word."""
    parts = re.split(r"^Job <([0-9]+)>,", re.sub(r"\n {10,}", "", stdout), flags=re.MULTILINE)
    return [
        (job_id, "DONE" if "Done successfully" in record else "EXIT" if "Exited" in record else "UNKWN", record)
        for job_id, record in zip(parts[1::2], parts[2::2], strict=True)
    ]

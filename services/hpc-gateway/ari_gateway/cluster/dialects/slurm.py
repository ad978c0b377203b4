"""SLURM."""

import re
import shlex
from collections.abc import Collection, Sequence

from ari_gateway.cluster.dialects.base import ALIVE, Allocation, Dialect, Output, State, Status, given
from ari_gateway.cluster.dialects.table import Layout, Row, rows

_NAMES: dict[State, str] = {
    "pending": "PENDING PD CONFIGURING CF REQUEUED RQ REQUEUE_FED RF",
    "held": "REQUEUE_HOLD RH RESV_DEL_HOLD RD SPECIAL_EXIT SE",
    "running": "RUNNING R COMPLETING CG SUSPENDED S STOPPED ST RESIZING RS SIGNALING SI STAGE_OUT SO",
    "completed": "COMPLETED CD",
    "failed": "FAILED F",
    "node_failure": "NODE_FAIL NF BOOT_FAIL BF LAUNCH_FAILED",
    "out_of_memory": "OUT_OF_MEMORY OUT_OF_ME OOM",
    "timeout": "TIMEOUT TO DEADLINE DL",
    "cancelled": "CANCELLED CA REVOKED RV",
    "preempted": "PREEMPTED PR",
}
STATES = {name: state for state, names in _NAMES.items() for name in names.split()}
_LAYOUT = Layout(
    own=("id", "state", "detail"),
    headings={"JOBID": "id", "STATE": "state", "ST": "state", "EXITCODE": "exit", "REASON": "detail"},
    job_id=re.compile(r"[0-9]+(_[0-9]+|_\[[0-9,%:-]+\]|\+[0-9]+)?(\.(bat|ext|int)[a-z+]*|\.[0-9]+)?"),
    states=STATES,
)
_EXIT = re.compile(r"([0-9]{1,3}):([0-9]|[1-9][0-9]{1,2})")
_SUBMITTED = re.compile(r"^(?:Submitted batch job ([0-9]+)(?: on cluster \S+)?|([0-9]+)(?:;\S+)?)\s*$", re.MULTILINE)
_CLUSTERS = re.compile(r"(?:^|\s)(?:--clusters?[= ]|-M) *([\w.,-]+)")
_MINE = '-u "$(id -un)"'
_SACCT = "sacct ${SLURM_CLUSTERS:+-M $SLURM_CLUSTERS}"  # the one command that does not read the variable


class Slurm(Dialect):
    prefix = "#SBATCH"
    programs = ("sbatch", "squeue", "scancel")
    submit = "sbatch --parsable job.sh"
    trial = "sbatch --test-only"
    list_queues = "sinfo -h -o '%P: %a, %D nodes of %c CPUs and %m MB, GRES %G, time limit %l'"
    id_variable = "SLURM_JOB_ID"
    queue_variable = "SLURM_JOB_PARTITION"
    nodes_expression = "${SLURM_JOB_NODELIST:-}"
    launcher = "srun"

    def directives(self, wanted: Allocation) -> list[str]:
        return given(
            [
                ("--job-name={}", wanted.name),
                ("--output={}", "scheduler.log"),
                ("--export={}", "NONE"),
                ("--no-requeue", True),
                ("--time={}", wanted.minutes),
                ("--nodes={}", wanted.nodes),
                ("--ntasks={}", wanted.ranks),
                ("--cpus-per-task={}", wanted.cpus),
                ("--gres=gpu:{}", wanted.gpus),
                ("--mem={}M", wanted.memory_mb),
                ("--partition={}", wanted.queue),
                ("--account={}", wanted.account),
                ("--qos={}", wanted.qos),
                ("--constraint={}", wanted.constraint),
                ("--exclusive", wanted.exclusive),
            ]
        )

    def preamble(self, site_directives: Sequence[str]) -> str:
        """Each cluster numbers its own jobs: asked here, `squeue` would miss ours, and `scancel` hit another."""
        named = _CLUSTERS.findall(" ".join(site_directives))
        return f"export SLURM_CLUSTERS={named[-1]}" if named else ""

    def submitted_id(self, stdout: str) -> str | None:
        found = _SUBMITTED.findall(stdout)
        return "".join(found[-1]) if found else None

    def poll(self, ids: Sequence[str]) -> str:
        return f"squeue -h -a -t all {_MINE} -o '%i|%T|%r'"  # with -j, one purged id would fail the lot

    def history(self, ids: Sequence[str]) -> str:
        return f"{_SACCT} -P -X -j {shlex.quote(','.join(ids))} -o JobID,State,ExitCode"

    def statuses(self, stdout: str, asked: Collection[str] = ()) -> list[Status]:
        if "JobState=" in stdout:
            return [_status(row) for row in _scontrol_rows(stdout)]
        return [_status(row) for row in rows(stdout, _LAYOUT, asked) if "." not in row.named["id"]]

    def searches(self, name: str) -> list[str]:
        return [
            f"squeue -h -a -t all {_MINE} -n {name} -o %i",
            f"{_SACCT} -n -P -X --name={name} -S now-7days -o JobID",
        ]

    def found_ids(self, stdout: str) -> list[str]:
        return re.findall(r"^\s*([0-9]+)\s*(?:\||$)", stdout, re.MULTILINE)

    def cancel(self, ids: Sequence[str]) -> str:
        return shlex.join(["scancel", *ids])

    def answered(self, output: Output) -> bool:
        """A site without accounting has no history to search, which is an answer too."""
        absent = re.search("accounting storage is disabled|sacct: (command )?not found", output.stderr, re.IGNORECASE)
        return bool(absent) or super().answered(output)


def _status(row: Row) -> Status:
    raw = row.named["state"]
    state = STATES.get(raw.partition(" ")[0].rstrip("+"), "unknown")
    if state == "pending" and any(re.search(r"JobHeld|requeued.held", field) for field in row.fields):
        state = "held"
    codes = [row.named["exit"]] if "exit" in row.named else row.fields
    ended = next(filter(None, map(_EXIT.fullmatch, codes)), None)
    detail = row.named.get("detail", "")
    exit_code = int(ended[1]) if ended and state not in ALIVE else None
    return Status(row.named["id"], raw, state, exit_code, "" if detail == "None" else detail)


def _scontrol_rows(stdout: str) -> list[Row]:
    found = []
    for record in re.split(r"^(?=JobId=)", stdout, flags=re.MULTILINE)[1:]:
        pairs = dict(reversed(re.findall(r"\b(JobId|JobState|Reason|ExitCode)=(\S*)", record)))
        names = {"id": "JobId", "state": "JobState", "detail": "Reason", "exit": "ExitCode"}
        found.append(Row({ours: pairs.get(theirs, "") for ours, theirs in names.items()}, list(pairs.values())))
    return found

"""SLURM."""

import re
import shlex
from collections.abc import Sequence

from ari_gateway.cluster.dialects.base import Allocation, Dialect, Output, State, Status, given

_NAMES: dict[State, str] = {
    "pending": "PENDING CONFIGURING REQUEUED REQUEUE_FED",
    "held": "REQUEUE_HOLD RESV_DEL_HOLD SPECIAL_EXIT",
    "running": "RUNNING COMPLETING SUSPENDED STOPPED RESIZING SIGNALING STAGE_OUT",
    "completed": "COMPLETED",
    "failed": "FAILED",
    "node_failure": "NODE_FAIL BOOT_FAIL LAUNCH_FAILED",
    "out_of_memory": "OUT_OF_MEMORY",
    "timeout": "TIMEOUT DEADLINE",
    "cancelled": "CANCELLED REVOKED",
    "preempted": "PREEMPTED",
}
STATES = {name: state for state, names in _NAMES.items() for name in names.split()}
_ROW = re.compile(r"^ *([0-9]+)\|([A-Z_]+)[^|\n]*\|?(.*)", re.MULTILINE)
"""The id, the state's first word (`CANCELLED by 1001`) and, from `squeue`, the reason."""
_SUBMITTED = re.compile(r"^(?:Submitted batch job ([0-9]+)(?: on cluster \S+)?|([0-9]+)(?:;\S+)?)\s*$", re.MULTILINE)
_CLUSTERS = re.compile(r"(?:^|\s)(?:--clusters?[= ]|-M) *([\w.,-]+)")
_MINE = '-u "$(id -un)"'
_SACCT = "sacct ${SLURM_CLUSTERS:+-M $SLURM_CLUSTERS}"  # the one command that does not read the variable


class Slurm(Dialect):
    prefix = "#SBATCH"
    programs = ("sbatch", "squeue", "scancel")
    submit = "sbatch --parsable job.sh"
    canceller = "scancel"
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
        return f"{_SACCT} -n -P -X -j {shlex.quote(','.join(ids))} -o JobID,State"

    def statuses(self, stdout: str) -> list[Status]:
        return [_status(job_id, raw, reason.strip()) for job_id, raw, reason in _ROW.findall(stdout) if raw in STATES]

    def searches(self, name: str) -> list[str]:
        return [
            f"squeue -h -a -t all {_MINE} -n {name} -o %i",
            f"{_SACCT} -n -P -X --name={name} -S now-7days -o JobID",
        ]

    def found_ids(self, stdout: str) -> list[str]:
        return re.findall(r"^\s*([0-9]+)\s*(?:\||$)", stdout, re.MULTILINE)

    def answered(self, output: Output) -> bool:
        """A site without accounting has no history to search, which is an answer too."""
        absent = re.search("accounting storage is disabled|sacct: (command )?not found", output.stderr, re.IGNORECASE)
        return bool(absent) or super().answered(output)


def _status(job_id: str, raw: str, reason: str) -> Status:
    is_held = STATES[raw] == "pending" and re.search(r"JobHeld|requeued.held", reason)
    return Status(job_id, raw, "held" if is_held else STATES[raw], "" if reason == "None" else reason)

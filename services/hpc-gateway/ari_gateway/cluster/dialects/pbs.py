"""PBS Pro, OpenPBS and Torque, which share their commands but not their options or exit codes."""

import re
import shlex
from collections.abc import Sequence

from ari_gateway.cluster.dialects.base import Allocation, Dialect, State, Status, embedded, given

STATES: dict[str, State] = {
    **dict.fromkeys("QWT", "pending"),
    **dict.fromkeys("RESUB", "running"),
    "H": "held",
    "M": "unknown",
}
_ENDED = ("F", "X", "C")
_SIGTERM = 271
_ID = r"[0-9]+(?:\[[0-9-]*\])?(?:\.[\w.@-]+)?"
_WORD = r"[A-Za-z_][\w.-]*"
_SELECTOR = rf"(?!(?i:ncpus|ngpus|v?mem|mpiprocs|ompthreads|naccelerators)=){_WORD}=[\w.-]+"
_ATTRIBUTE = re.compile(r"^ +(job_state|exit_status|comment) = (.*)", re.MULTILINE | re.IGNORECASE)


class _Pbs(Dialect):
    prefix = "#PBS"
    programs = ("qsub", "qstat", "qdel", "qselect")
    submit = "qsub job.sh"
    canceller = "qdel"
    list_queues = "qstat -Q"
    id_variable = "PBS_JOBID"
    queue_variable = "PBS_QUEUE"
    nodes_expression = '$(sort -u "${PBS_NODEFILE:-/dev/null}" | paste -sd, -)'
    launcher = "mpiexec"
    exit_states: dict[int, State]

    def common_directives(self, wanted: Allocation) -> list[str]:
        return given(
            [
                ("-N {}", wanted.name),
                ("-S {}", "/bin/bash"),
                ("-o {}", "scheduler.log"),
                ("-j {}", "oe"),
                ("-r {}", "n"),
                ("-l walltime={}", wanted.clock),
                ("-q {}", wanted.queue),
                ("-A {}", wanted.account),
                ("-l qos={}", embedded(wanted.qos, "qos", r"[\w.-]+", "one name")),
            ]
        )

    def submitted_id(self, stdout: str) -> str | None:
        return next(reversed(self.found_ids(stdout)), None)

    def found_ids(self, stdout: str) -> list[str]:
        return re.findall(rf"^\s*({_ID})\s*$", stdout, re.MULTILINE | re.ASCII)

    def statuses(self, stdout: str) -> list[Status]:
        """From the plain `qstat -f`, since several releases of PBS print invalid JSON."""
        parts = re.split(r"^Job Id: *(\S+)", stdout.replace("\n\t", ""), flags=re.MULTILINE)
        return [self._status(job_id, text) for job_id, text in zip(parts[1::2], parts[2::2], strict=True)]

    def _status(self, job_id: str, text: str) -> Status:
        record = {key.lower(): value.strip() for key, value in reversed(_ATTRIBUTE.findall(text))}
        raw, comment = record.get("job_state", ""), record.get("comment", "")
        state = self._ending(record.get("exit_status", ""), comment) if raw in _ENDED else STATES.get(raw, "unknown")
        return Status(job_id, raw, state, comment)

    def _ending(self, exit_status: str, comment: str) -> State:
        if not re.fullmatch(r"-?[0-9]{1,9}", exit_status):
            return "cancelled"  # deleted before it ran
        code = int(exit_status)
        if code and (limit := re.search(r"exceeded resource (walltime|cput|v?mem)", comment)):
            return "out_of_memory" if "mem" in limit[1] else "timeout"
        return self.exit_states.get(code, "cancelled" if code == _SIGTERM else "failed" if code else "completed")


class PbsPro(_Pbs):
    exit_states = {
        **dict.fromkeys((-28, -29), "timeout"),
        **dict.fromkeys((-26, -27), "out_of_memory"),
        **dict.fromkeys((-3, -4, -14, -20), "node_failure"),
        -11: "preempted",
    }

    def directives(self, wanted: Allocation) -> list[str]:
        form = "name=value pairs joined by `:`, and ask for CPUs, GPUs and memory by their own fields"
        constraint = embedded(wanted.constraint, "constraint", rf"{_SELECTOR}(:{_SELECTOR})*", form)
        chunk = given(
            [
                ("select={}", wanted.nodes),
                ("ncpus={}", wanted.cpus * wanted.ranks_per_node),
                ("mpiprocs={}", wanted.ranks > 1 and wanted.ranks_per_node),
                ("ngpus={}", wanted.gpus),
                ("mem={}mb", wanted.memory_mb),
                ("{}", constraint),
            ]
        )
        place = given([("scatter", wanted.nodes > 1), ("exclhost", wanted.exclusive)])
        return [*self.common_directives(wanted), *given([("-l {}", ":".join(chunk)), ("-l place={}", ":".join(place))])]

    def poll(self, ids: Sequence[str]) -> str:
        """Without `job_history_enable` the server refuses -x. A listing of live jobs is then the best there is."""
        return shlex.join(["qstat", "-x", "-f", *ids])

    def history(self, ids: Sequence[str]) -> str:
        return shlex.join(["qstat", "-f", *ids])

    def searches(self, name: str) -> list[str]:
        mine = f'-u "$(id -un)" -N {name}'
        return [f"qselect -x {mine} || qselect {mine}"]


class Torque(_Pbs):
    exit_states = {
        **dict.fromkeys((-11, -12), "timeout"),
        **dict.fromkeys((-3, -4), "node_failure"),
        -10: "out_of_memory",
    }

    def directives(self, wanted: Allocation) -> list[str]:
        nodes = given(
            [
                ("nodes={}", wanted.nodes),
                ("ppn={}", wanted.cpus * wanted.ranks_per_node),
                ("gpus={}", wanted.gpus),
                ("{}", embedded(wanted.constraint, "constraint", rf"{_WORD}(:{_WORD})*", "names joined by `:`")),
            ]
        )
        memory = wanted.memory_mb and wanted.memory_mb * wanted.nodes  # Torque counts it for the whole job
        own = [("-l {}", ":".join(nodes)), ("-l mem={}mb", memory), ("-n", wanted.exclusive)]
        return [*self.common_directives(wanted), *given(own)]

    def poll(self, ids: Sequence[str]) -> str:
        return shlex.join(["qstat", "-f", *ids])

    def searches(self, name: str) -> list[str]:
        return [f'qselect -u "$(id -un)" -N {name}']

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ari_gateway.cluster.dialects import DIALECTS
from ari_gateway.cluster.dialects.base import Allocation, Output
from ari_gateway.cluster.login_node import LoginNode
from ari_shared.base.errors import BadInput
from ari_shared.config.jobs import Target
from tests.support.processes import third_party_data

BANNER = "*** Welcome | maintenance on 12 May ***\nLSF is processing your request. Please wait ...\n\n"


@pytest.mark.parametrize("banner", ["", BANNER])
def test_every_captured_output_parses_as_expected(banner):
    folder = third_party_data("schedulers")
    for name, case in json.loads((folder / "expected.json").read_text()).items():
        dialect = DIALECTS[case["scheduler"].replace("pbspro", "pbs")]
        stdout, stderr = ((folder / case[key]).read_text() if case[key] else "" for key in ("stdout", "stderr"))
        assert dialect.trouble(Output(case.get("returncode", 0), banner + stdout, stderr)) == case.get("error"), name
        if case["command"].split()[0] in ("sbatch", "qsub", "bsub"):
            assert dialect.submitted_id(banner + stdout) == case["job_id"], name
        if case["command"] == "qstat -f":  # the other listings are in layouts that ARI never asks for
            found = [(one.id, one.raw_state, one.state) for one in dialect.statuses(banner + stdout)]
            assert found == [(job["id"], job["raw_state"], job["state"]) for job in case["jobs"]], name


@pytest.mark.parametrize(
    ("scheduler", "reply", "job_id"),
    [
        ("slurm", "42;cluster\n", "42"),
        ("slurm", "Quota: 95 of 100\nSubmitted batch job 7 on cluster x\n", "7"),
        ("slurm", "Your balance is 1200\n", None),
        ("pbs", "Welcome to 2024\n12[].pbs-01.site\n", "12[].pbs-01.site"),
        ("lsf", "Job <9> is submitted to default queue <normal>.\n", "9"),
        ("lsf", "Job <9> is not found\n", None),
    ],
)
def test_a_job_id_is_read_strictly(scheduler, reply, job_id):
    assert DIALECTS[scheduler].submitted_id(reply) == job_id


def pbs(state, code):
    return f"Job Id: 5.s\n    job_state = {state}\n" + (f"    Exit_status = {code}\n" if code else "")


@pytest.mark.parametrize(
    ("scheduler", "listing", "state"),
    [
        ("slurm", "5|OUT_OF_MEMORY\n5.extern|COMPLETED\n", "out_of_memory"),
        ("slurm", "5|NODE_FAIL|None\n", "node_failure"),
        ("slurm", "5|PREEMPTED|None\n", "preempted"),
        ("slurm", "CLUSTER: gpu\n5|CANCELLED by 1001\n", "cancelled"),
        ("slurm", "5|PENDING|JobHeldAdmin\n", "held"),
        ("pbs", pbs("F", -29), "timeout"),
        ("pbs", pbs("F", -27), "out_of_memory"),
        ("pbs", pbs("F", None), "cancelled"),
        ("pbs", pbs("E", 1), "running"),
        ("torque", pbs("C", -10), "out_of_memory"),
        ("torque", pbs("C", -11), "timeout"),
        ("lsf", "5|EXIT|130|TERM_MEMLIMIT: job killed after reaching LSF memory usage limit\n", "out_of_memory"),
        ("lsf", "5|EXIT|-|TERM_PREEMPT: job killed after preemption\n", "preempted"),
        ("lsf", "5|DONE|-|-\n", "completed"),
        ("lsf", "Job <5>, User <me>\nMon: Exited with exit code 140. TERM_RUNLIMIT: job killed\n", "timeout"),
        ("lsf", "Job <5>, User <me>\nMon: Done succes\n                     sfully. The CPU time\n", "completed"),
    ],
)
def test_endings_are_told_apart(scheduler, listing, state):
    [status] = DIALECTS[scheduler].statuses(BANNER + listing)
    assert (status.id.partition(".")[0], status.state) == ("5", state)


@pytest.mark.parametrize(
    ("scheduler", "expected"),
    [
        ("slurm", ["--time=1560", "--ntasks=8", "--cpus-per-task=4", "--gres=gpu:1", "--mem=8192M", "--exclusive"]),
        (
            "pbs",
            ["-l walltime=26:00:00", "-l select=2:ncpus=16:mpiprocs=4:ngpus=1:mem=8192mb", "-l place=scatter:exclhost"],
        ),
        ("torque", ["-l walltime=26:00:00", "-l nodes=2:ppn=16:gpus=1", "-l mem=16384mb", "-q big"]),
        ("lsf", ["-W 26:00", "-n 32", '-R "span[ptile=16]"', '-gpu "num=1:j_exclusive=yes"', "-M 8192MB", "-x"]),
    ],
)
def test_one_request_is_spelled_for_each_scheduler(scheduler, expected):
    wanted = Allocation("ari1", 26 * 3600, 4, 1, 8192, nodes=2, ranks=8, queue="big", exclusive=True)
    assert set(expected) <= set(DIALECTS[scheduler].directives(wanted))


@pytest.mark.parametrize("field", ["queue", "account", "qos", "constraint"])
@pytest.mark.parametrize("text", ["a\n#SBATCH --uid=0", "a --nodes=9", "$(id)", "-x", 'a"', "a\n", ""])
def test_an_option_cannot_add_a_directive(field, text):
    with pytest.raises(BadInput, match=field):
        Allocation("ari1", 60, **{field: text})


@pytest.mark.parametrize(
    ("scheduler", "field", "plain", "greedy"),
    [
        ("pbs", "constraint", "model=rome:ib=true", ["a=b+64:ncpus=128", "a=b,walltime=99:00:00", "a=b:NGPUS=8"]),
        ("pbs", "qos", "high", ["high,walltime=99:00:00"]),
        ("torque", "constraint", "ib:big-mem", ["ib+64", "ib:ppn=128", "ib,mem=9tb"]),
        ("torque", "qos", "high", ["high,nodes=64"]),
        ("lsf", "constraint", "avx2&&mem>100", ["a]rusage[ngpus_physical=8"]),
    ],
)
def test_an_option_cannot_add_a_resource_to_its_own_directive(scheduler, field, plain, greedy):
    directives = DIALECTS[scheduler].directives
    assert plain in " ".join(directives(Allocation("ari1", 60, **{field: plain})))
    for text in greedy:
        with pytest.raises(BadInput, match=field):
            directives(Allocation("ari1", 60, **{field: text}))


@pytest.mark.parametrize("directive", ["--clusters=gpu", "-M gpu", "#SBATCH -Mgpu"])
async def test_jobs_are_followed_on_the_cluster_that_the_site_sends_them_to(directive):
    node = LoginNode("lab", "slurm", Target(kind="slurm", directives=["--mem-bind=local", directive]))
    output = await node.run(f'sacct() {{ echo "$@"; }}; printenv SLURM_CLUSTERS; {node.dialect.history(["5"])}')
    assert output.stdout.startswith("gpu\n-M gpu ")


PIECES = ["5", "|", "\n", " ", "\t", "R", "EXIT", "PENDING", "Job Id: ", "Job <5>,", " job_state = F"]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=30).map("".join))
def test_no_output_crashes_a_parser_or_passes_for_success(text):
    for dialect in DIALECTS.values():
        assert (dialect.submitted_id(text) or "0")[0].isdigit()
        assert all(status.state != "completed" for status in dialect.statuses(text))

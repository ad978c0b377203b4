"""A real one-node SLURM and a real sshd on loopback, with an ordinary account of their own. They need root."""

import os
import pwd
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from tests.support.processes import free_port, listening, program, running, wait_until

SLURM_CONF = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket={folder}/munge.sock
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/ctld.pid
SlurmdPidFile={folder}/d.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
MailProg=/bin/true
ReturnToService=2
KillWait=2
MinJobAge=3600
NodeName={host} NodeAddr=127.0.0.1 CPUs=8 RealMemory=64000
PartitionName=debug Nodes=ALL Default=YES State=UP
PartitionName=other Nodes=ALL State=UP
PartitionName=closed Nodes=ALL State=DOWN
"""
ACCOUNTING_CONF = """\
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=127.0.0.1
AccountingStoragePort={port}
AccountingStoragePass={folder}/munge.sock
"""
SLURMDBD_CONF = """\
AuthInfo=socket={folder}/munge.sock
DbdHost=localhost
DbdPort={port}
CommunicationParameters=NoInAddrAny
SlurmUser=root
PidFile={folder}/dbd.pid
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StoragePort={database_port}
StorageUser=root
"""
SSHD_CONFIG = """\
ListenAddress 127.0.0.1:{port}
HostKey {folder}/host
AuthorizedKeysFile {folder}/client.pub
AllowUsers {user}
PidFile none
StrictModes no
UsePAM no
PasswordAuthentication no
KbdInteractiveAuthentication no
Subsystem sftp internal-sftp
SetEnv SLURM_CONF={folder}/slurm.conf PATH={folder}/bin:/usr/bin:/bin
"""


class Cluster:
    """Programs put in `bin` come first on the login node's PATH."""

    def __init__(self, folder, user):
        self.folder, self.user, self.port = folder, user, free_port()
        self.home, self.bin, self.conf = folder / "home", folder / "bin", folder / "slurm.conf"
        self.log = (folder / "servers.log").open("w")
        self.known = set()
        """Ids that `jobs` leaves out."""
        self._sshd = None

    @property
    def target(self):
        return {"kind": "slurm", "host": "127.0.0.1", "ssh": self.ssh, "poll_seconds": 0.5}

    @property
    def ssh(self):
        files = {"identity_file": self.folder / "client", "known_hosts": self.folder / "known_hosts"}
        own = {"port": self.port, "user": self.user, "config_file": "/dev/null"}
        return own | {name: str(path) for name, path in files.items()}

    def admin(self, *command):
        environment = {"PATH": os.environ["PATH"], "SLURM_CONF": str(self.conf)}
        return subprocess.run(command, env=environment, cwd=self.folder, capture_output=True, text=True).stdout

    def jobs(self):
        """The state of every job that SLURM was given, by id."""
        listed = (line.split() for line in self.admin("squeue", "-h", "-t", "all", "-o", "%i %T").splitlines())
        return {job_id: state for job_id, state in listed if job_id not in self.known}

    def leftovers(self):
        return list(self.home.glob(".ari/scratch/runs/*/ari*"))

    def install(self, name, script):
        (self.bin / name).write_text(script)
        (self.bin / name).chmod(0o755)

    def start_sshd(self, *options):
        command = [program("sshd"), "-D", "-e", "-f", self.folder / "sshd_config", *(f"-o{one}" for one in options)]
        self._sshd = subprocess.Popen(command, stderr=self.log, env={})
        wait_until(lambda: listening(self.port), "sshd")

    def kill_sshd(self, *, with_commands=False):
        """Its open connections go too; the commands that they started only if asked."""
        if self._sshd.poll() is not None:
            return
        listener = psutil.Process(self._sshd.pid)
        for process in [listener, *listener.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                if with_commands or process.name().startswith("sshd"):
                    process.kill()
        self._sshd.wait()

    def restart_sshd(self, *options, with_commands=False):
        self.kill_sshd(with_commands=with_commands)
        self.start_sshd(*options)

    def prepare_sshd(self):
        for key in ("host", "client"):
            subprocess.run(
                [program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", self.folder / key], check=True
            )
        (self.folder / "known_hosts").write_text(f"[127.0.0.1]:{self.port} {(self.folder / 'host.pub').read_text()}")
        (self.folder / "sshd_config").write_text(SSHD_CONFIG.format(folder=self.folder, port=self.port, user=self.user))
        Path("/run/sshd").mkdir(exist_ok=True)

    def start_slurm(self, stack, accounting):
        folder, host = self.folder, socket.gethostname().partition(".")[0]
        self.conf.write_text(SLURM_CONF.format(folder=folder, host=host, ports=[free_port(), free_port()]))
        subprocess.run([program("mungekey"), "-c", "-k", folder / "munge.key"], check=True)
        options = {
            "env": {"SLURM_CONF": str(self.conf), "PATH": "/usr/bin:/bin"},
            "stderr": self.log,
            "stdout": self.log,
        }
        files = [f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed")]
        stack.enter_context(running([program("munged"), "-F", f"--socket={folder}/munge.sock", *files], **options))
        wait_until((folder / "munge.sock").exists, "munged")
        if accounting:
            self._start_accounting(stack, options)
        for daemon in ("slurmctld", "slurmd"):
            server = stack.enter_context(running([program(daemon), "-D"], **options))
            stack.callback(server.wait, 30)
            stack.callback(server.terminate)  # so that it takes its helpers along
        wait_until(lambda: "idle" in self.admin("sinfo", "-h", "-o", "%T"), "the SLURM node")
        stack.callback(self.drain)

    def _start_accounting(self, stack, options):
        folder, port, database_port = self.folder, free_port(), free_port()
        with self.conf.open("a") as conf:
            conf.write(ACCOUNTING_CONF.format(folder=folder, port=port))
        (folder / "slurmdbd.conf").write_text(
            SLURMDBD_CONF.format(folder=folder, port=port, database_port=database_port)
        )
        (folder / "slurmdbd.conf").chmod(0o600)
        database = ["--no-defaults", f"--datadir={folder}/db", "--user=root"]
        install = [program("mariadb-install-db"), *database, "--auth-root-authentication-method=normal"]
        subprocess.run([*install, "--skip-test-db"], check=True, capture_output=True)
        address = [f"--socket={folder}/db.sock", "--bind-address=127.0.0.1", f"--port={database_port}"]
        stack.enter_context(running([program("mariadbd"), *database, *address], **options))
        wait_until((folder / "db.sock").exists, "mariadbd")
        stack.enter_context(running([program("slurmdbd"), "-D"], **options))
        wait_until(lambda: listening(port), "slurmdbd")

    def drain(self):
        for user in (self.user, "root"):
            self.admin("scancel", "-u", user)
        wait_until(lambda: not self.admin("squeue", "-h"), "the queue to empty")


@contextmanager
def open_cluster(*, accounting=False):
    with ExitStack() as stack:
        folder = Path(tempfile.mkdtemp(prefix="ari-cluster-"))  # pytest's own folders are closed to other users
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        folder.chmod(0o755)
        cluster = Cluster(folder, f"aritest{os.urandom(3).hex()}")
        stack.callback(cluster.log.close)
        for name in ("home", "bin", "state", "spool"):
            (folder / name).mkdir()
        account = ["--system", "-M", "-N", "-d", cluster.home, "-s", "/bin/bash", "-p", "*", cluster.user]
        subprocess.run([program("useradd"), *account], check=True)
        stack.callback(subprocess.run, [program("userdel"), "-f", cluster.user], capture_output=True)
        os.chown(cluster.home, pwd.getpwnam(cluster.user).pw_uid, -1)
        (cluster.home / ".bashrc").write_text("echo 'Welcome | 12 | RUNNING'; echo 'quota: 42' >&2\n")
        cluster.start_slurm(stack, accounting)
        cluster.prepare_sshd()
        cluster.start_sshd()
        stack.callback(cluster.kill_sshd, with_commands=True)
        yield cluster

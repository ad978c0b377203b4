"""One cluster as the gateway reaches it."""

import asyncio
import logging
import shlex
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path
from typing import ParamSpec, TypeVar

from tenacity import AsyncRetrying, retry_if_exception_type, stop_after_delay, wait_exponential

from ari_gateway.cluster.dialects import DIALECTS
from ari_gateway.cluster.dialects.base import Output, plain_name
from ari_gateway.cluster.shell import DirectShell, Lost, Shell
from ari_shared.base.errors import AriError, BadInput
from ari_shared.config.cluster import ClusterConfig

log = logging.getLogger(__name__)
P = ParamSpec("P")
T = TypeVar("T")
LOAD_PROFILE = "for file in /etc/profile ~/.bash_profile; do [ -r $file ] && . $file; done >/dev/null 2>&1"
"""A shell that SSH starts for a command may lack the scheduler's commands and `module`."""


class LoginNode:
    find_module = f"type module >/dev/null 2>&1 || {{ {LOAD_PROFILE}; }}"

    def __init__(self, name: str, scheduler: str, config: ClusterConfig, private: Sequence[Path] = ()) -> None:
        self.name, self.config = name, config
        self.dialect = DIALECTS[scheduler]
        self.shell: Shell = DirectShell()
        if config.address:
            from ari_gateway.cluster.ssh import SshShell

            self.shell = SshShell(name, config.address)
        self.shares_files = config.shared_files or not config.host
        self.private = private if self.shares_files else ()
        """The gateway's own folders, which no job may see."""
        self._files: Shell = DirectShell() if self.shares_files else self.shell
        self._root: str | None = None
        self._complaint = ""
        self.locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        """So that many jobs do not all fetch the same thing."""

    async def run(self, script: str, seconds: float = 300) -> Output:
        """One attempt."""
        find_scheduler = f"command -v {self.dialect.programs[0]} >/dev/null || {{ {LOAD_PROFILE}; }}"
        preamble = self.dialect.preamble(self.config.directives)
        output = await self.shell.run(f"{find_scheduler}\n{preamble}\numask 077\n{script}", seconds)
        if self._complaint:
            self._complaint = ""
            log.info("target %s answers again", self.name)
        return output

    async def must(self, script: str, what: str, seconds: float = 3600) -> str:
        """Run something that is safe to repeat, through any loss of the connection."""
        output = await self.patiently(self.run, script, seconds)
        if output.code:
            raise AriError(f"could not {what} on target {self.name}: {output.complaint}")
        return output.stdout

    async def has(self, path: str) -> bool:
        return bool((await self.must(f"[ ! -e {shlex.quote(path)} ] || echo yes", f"look for {path}")).strip())

    async def upload(self, files: Mapping[str, Path | bytes]) -> None:
        await self.patiently(self._files.upload, files)

    async def download(self, files: Mapping[str, Path]) -> None:
        await self.patiently(self._files.download, files)

    async def write(self, files: Mapping[str, str]) -> None:
        """Scripts travel with a command, so that a site which shares its files needs no SFTP."""
        lines = [
            f"printf %s {shlex.quote(text)} >{shlex.quote(path)}.$$ && mv {shlex.quote(path)}{{.$$,}} || exit"
            for path, text in files.items()
        ]
        await self.must("\n".join(lines), "write a job's scripts")

    async def patiently(self, action: Callable[P, Awaitable[T]], *args: P.args, **kwargs: P.kwargs) -> T:
        retrying = AsyncRetrying(
            retry=retry_if_exception_type(Lost),
            stop=stop_after_delay(self.config.patience_hours * 3600),
            wait=wait_exponential(0.5, max=self.config.poll_seconds, exp_base=1.5),
            before_sleep=lambda state: self.complain(str(state.outcome and state.outcome.exception())),
            reraise=True,
        )
        try:
            return await retrying(action, *args, **kwargs)
        except Lost as error:
            raise AriError(f"{error}; gave up after {self.config.patience_hours:g} h") from error

    def complain(self, trouble: str) -> None:
        """Once, however many jobs meet it."""
        if trouble != self._complaint:
            self._complaint = trouble
            log.warning("waiting for target %s: %s", self.name, trouble)

    async def root(self) -> str:
        """The absolute path of ARI's folder there."""
        if self._root is None:
            scratch = self.config.scratch.removeprefix("~/")  # the user's own text, in which $SCRATCH is expanded
            script = f'{LOAD_PROFILE}\nset -u; mkdir -p "{scratch}" && cd "{scratch}" && pwd -P'
            self._root = (await self.must(script, f"make the folder {scratch}")).splitlines()[-1]
        return self._root

    def prologue(self, modules: Sequence[str]) -> str:
        """Shell text that gives a command the site's software."""
        if climbing := [module for module in modules if ".." in module]:  # it could name a file that a job wrote
            raise BadInput(f"{climbing[0]!r} is not a valid module")
        names = [shlex.quote(plain_name(module, "module")) for module in modules]
        load = [self.find_module, f"module load {' '.join(names)} || exit"] if names else []
        find = [self.find_module] if self.uses_modules(modules) else []
        return "\n".join([*find, *self.config.setup, *load])

    def uses_modules(self, modules: Sequence[str]) -> bool:
        return bool(modules) or any("module" in line for line in self.config.setup)

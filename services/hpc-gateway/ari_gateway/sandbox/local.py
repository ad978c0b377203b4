"""Jobs on the gateway's own machine, in the best sandbox that starts here."""

import asyncio
import shutil
import sys
from contextlib import nullcontext
from pathlib import Path

from ari_gateway.attempt import scratch_folder
from ari_gateway.direct import DirectExecutor
from ari_gateway.executor import Ended, Site
from ari_gateway.launch import Launch, Runner
from ari_gateway.process import run_process, run_supervised
from ari_gateway.sandbox import bubblewrap, in_place
from ari_gateway.sandbox.plotting import Plotting, prepare_plotting
from ari_gateway.sandbox.software import find_software, outermost, own_environment, without
from ari_shared.base.errors import BadInput
from ari_shared.base.text import one_line
from ari_shared.runtime.runtime import Runtime


class LocalRunner(Runner):
    def __init__(self, runtime: Runtime) -> None:
        self._settings, self._workspace = runtime.settings.gateway, runtime.workspace
        self._software = find_software(self._settings, self._workspace)
        self._bwrap = shutil.which("bwrap", path=self._settings.search_path)
        self._sandbox: str | None = None
        self._choosing = asyncio.Lock()
        self._plotting: Plotting | None = None

    async def identity(self, site: Site) -> str:
        return f"{await self._choose(site)} {self._software.path}"

    async def execute(self, launch: Launch) -> Ended:
        return await self._execute(await self._choose(launch.site), launch)

    async def _choose(self, site: Site) -> str:
        async with self._choosing:
            self._sandbox = self._sandbox or await self._first_that_starts(site)
        return self._sandbox

    async def _first_that_starts(self, site: Site) -> str:
        usual = ["seatbelt"] if sys.platform == "darwin" else ["bubblewrap", "landlock"]
        problems = []
        for sandbox in usual if self._settings.sandbox == "auto" else [self._settings.sandbox]:
            if not (problem := await self._try(sandbox, site)):
                return sandbox
            problems.append(f"{sandbox}: {problem}")
        if self._settings.unsafe_no_sandbox:
            return "none"
        raise BadInput(
            f"no sandbox starts here ({'; '.join(problems)}). Install bubblewrap (sudo apt-get install bubblewrap), "
            "or use --target docker. ARI_UNSAFE_NO_SANDBOX=1 runs model-written code with all your rights instead"
        )

    async def _try(self, sandbox: str, site: Site) -> str:
        if sandbox == "bubblewrap" and not self._bwrap:
            return "not installed"
        async with scratch_folder(self._workspace.cache("scratch"), "trial") as folder:
            ended = await self._execute(sandbox, Launch(site, folder, "true", seconds=60))
            if ended.state == "completed":
                return ""
            return one_line(folder.stderr.read_text(errors="replace"), 200) or ended.reason

    async def _execute(self, sandbox: str, launch: Launch) -> Ended:
        readable, path = await self._view(launch)
        packages = str(launch.packages) if launch.packages else None
        temporary = bubblewrap.TEMPORARY if sandbox == "bubblewrap" else str(launch.folder.temporary)
        variables = launch.environment(temporary, path, packages) | {"CUDA_VISIBLE_DEVICES": ",".join(launch.gpus)}
        if launch.plotting:  # with matplotlib's own fonts alone, it starts quickly and draws alike on every machine
            variables |= {"MPLCONFIGDIR": f"{temporary}/.matplotlib", "MPL_IGNORE_SYSTEM_FONTS": "1"}
        if sandbox == "bubblewrap":
            return await run_process(launch, bubblewrap.command(str(self._bwrap), launch, readable, variables), sandbox)
        rules, argv = in_place.rules(launch, readable), ["/bin/bash", "-c", launch.script(), "bash"]
        if sandbox == "seatbelt":
            argv = in_place.seatbelt_command(rules, network=launch.network) + argv
        return await run_supervised(launch, argv, variables, sandbox, landlock=rules if sandbox == "landlock" else None)

    async def _view(self, launch: Launch) -> tuple[list[Path], str]:
        readable, path = self._software.readable, self._software.path
        if launch.prefix:
            readable = outermost(readable + without(own_environment(launch.prefix), self._software.private))
        if launch.plotting:
            if not (self._plotting and self._plotting.folder.exists()):
                self._plotting = await prepare_plotting(self._workspace.cache("plotting"))
            readable = outermost(readable + without(self._plotting.readable, self._software.private))
            path = f"{self._plotting.folder / 'bin'}:{path}"
        return [*readable, launch.packages] if launch.packages else readable, path


def open_executor(runtime: Runtime) -> nullcontext[DirectExecutor]:
    return nullcontext(DirectExecutor(runtime, LocalRunner(runtime)))

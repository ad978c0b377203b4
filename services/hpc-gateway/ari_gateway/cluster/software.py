"""Python packages, prepared once on the login node, since compute nodes may be offline."""

import asyncio
import io
import shlex
import uuid
import zipfile
from pathlib import Path

from ari_gateway.attempt import Folder
from ari_gateway.cluster.batch import Software, in_image
from ari_gateway.cluster.confinement import confined
from ari_gateway.cluster.images import job_image, named_image
from ari_gateway.cluster.login_node import LoginNode
from ari_gateway.executor import Job, Site
from ari_gateway.pins import (
    INSTALL_SECONDS,
    Pins,
    checked_requirements,
    own_pip,
    own_prefix,
    pins_among,
    require_download,
)
from ari_shared.base.errors import BadInput
from ari_shared.contracts.jobs import PLOTTING, Environment
from ari_shared.runtime.runtime import Runtime
from ari_shared.store.workspace import digest

_q = shlex.quote
_LAYOUT = 2
"""Part of an environment's name. Those of the first layout could be changed by jobs, and are not used."""
_INSTALL = """set -e
mkdir -p site
python3 -c 'import pip' 2>/dev/null || export PYTHONPATH=$PWD/pip.zip
[ ! -s requirements.txt ] || python3 -m pip install --quiet --no-input --no-cache-dir \\
  --disable-pip-version-check --no-warn-conflicts --target site --requirement requirements.txt
user_site=$(PYTHONUSERBASE=. python3 -c 'import site; print(site.getusersitepackages())')
mkdir -p "${user_site%/*}"; ln -sfn ../../site "$user_site"; ls site
"""
_PIP_SETTINGS = """\
for name in $(compgen -e | grep -E '^(PIP_|SSL_CERT_|REQUESTS_CA_)'); do unset "ari_login[$name]"; done
for file in ~/.pip/pip.conf "${XDG_CONFIG_HOME:-$HOME/.config}/pip/pip.conf"; do
  [ ! -f "$file" ] || export PIP_CONFIG_FILE=${PIP_CONFIG_FILE:-$file}
done"""
"""The user's pip configuration counts as part of `setup`, and so is let in."""


class Installer:
    def __init__(self, runtime: Runtime, node: LoginNode) -> None:
        self._settings, self._node = runtime.settings, node
        self._pins = Pins(runtime.workspace.cache("cluster-environments"))

    async def software(self, job: Job, step: str) -> Software:
        image = await job_image(self._node, job, step, offline=self._settings.offline)
        if job.request.environment is None:
            return Software(image)
        if prefix := own_prefix(job):
            return Software(prefix=prefix)
        if job.request.environment == PLOTTING:
            pins = (await self.environment(job.site, ["matplotlib", "numpy"])).pins
        else:
            pins = checked_requirements(self._pins.of(job))
        folder = await self._folder(job.site, pins)
        async with self._node.locks["environments"]:
            if not await self._node.has(folder):
                folder = await self._folder(job.site, await self._install(job.site, pins))
        return Software(image, folder)

    async def image(self, site: Site) -> str | None:
        return await named_image(self._node, site, offline=self._settings.offline)

    async def environment(self, site: Site, requirements: list[str]) -> Environment:
        asked = digest(await self._folder(site, requirements) + str(site.target.host))
        async with self._node.locks["environments"]:
            pins = self._pins.earlier(asked)
            if pins is None or not await self._node.has(await self._folder(site, pins)):
                pins = await self._install(site, pins or requirements)
        return self._pins.record(asked, pins)

    def _prologue(self, site: Site) -> str:
        return self._node.prologue(site.target.defaults.modules)

    async def _folder(self, site: Site, pins: list[str]) -> str:
        python = [site.target.defaults.image, self._prologue(site)]
        return f"{await self._node.root()}/environments/{digest(str([_LAYOUT, pins, python]))}"

    async def _install(self, site: Site, requirements: list[str]) -> list[str]:
        node, names = self._node, ", ".join(requirements)
        require_download(requirements, offline=self._settings.offline)
        folders = Folder(Path(f"{await node.root()}/environments/{uuid.uuid4().hex}.part"))
        draft, whole = str(folders.directory), _q(str(folders.root))
        image = await self.image(site)
        await node.must(f"mkdir -p {whole}/{{job,tmp}}", "make an environment's folder")
        await node.write({f"{draft}/requirements.txt": "".join(f"{line}\n" for line in requirements)})
        await node.upload({f"{draft}/pip.zip": await asyncio.to_thread(_zipped_pip)})
        if image or node.config.unconfined:
            inside = in_image(node, image, _INSTALL, folders, network=True) if image else _INSTALL
            script = f"{self._prologue(site)}\n{self._index()}cd {_q(draft)} || exit\n{inside}"
        else:  # a package's build script is fetched code
            script = confined(
                node,
                _q(f"export {{HOME,TMPDIR}}={_q(str(folders.temporary))}\n{_INSTALL}"),
                folders,
                scratch=await node.root(),
                modules=site.target.defaults.modules,
                network=True,
                setup=self._index() + _PIP_SETTINGS,
            )
        output = await node.patiently(node.run, script, INSTALL_SECONDS)
        if output.code:
            await node.must(f"rm -rf {whole}", "tidy up")
            raise BadInput(f"pip could not install {names} on the login node of {site.name}: {output.complaint}")
        pins = pins_among(output.stdout.splitlines())
        folder = await self._folder(site, pins)
        # Read-only, or an unconfined job's `pip install --user` would change what later jobs import.
        keep = f"mv -T {_q(draft)} {_q(folder)} && chmod -R a-w {_q(folder)}"
        await node.must(f"rm -f {_q(draft)}/pip.zip; {keep}; rm -rf {whole}", "keep packages")
        return pins

    def _index(self) -> str:
        """Another machine uses its own pip configuration."""
        gateway = self._settings.gateway
        index = gateway.pip_index and gateway.pip_index.get_secret_value()
        chosen = {} if self._node.config.host else {"PIP_INDEX_URL": index, "PIP_CERT": gateway.pip_cert}
        return "".join(f"export {name}={_q(str(value))}\n" for name, value in chosen.items() if value)


def _zipped_pip() -> bytes:
    package, archive = own_pip(), io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zipped:
        for path in package.rglob("*"):
            if path.is_file() and path.suffix not in (".pyc", ".exe"):
                zipped.write(path, path.relative_to(package.parent))
    return archive.getvalue()

"""`publish.yaml`: which files leave the machine, and for where."""

import fnmatch
import re
from collections.abc import Iterable
from typing import Any

from ari_shared.base.errors import BadInput
from ari_shared.base.yaml_files import read_yaml
from ari_shared.bundle.manifest import MANIFEST
from ari_shared.config.publishing import PublishConfig
from ari_shared.config.section import load
from ari_shared.contracts.publishing import Artifact
from ari_shared.store import layout, node_files
from ari_shared.store.run_config import read_run_config
from ari_shared.store.workspace import Run

POLICY_FILE = "publish.yaml"
NEVER_CONTENT = (POLICY_FILE, MANIFEST)
_FILE_DEFAULTS: dict[str, Any] = {"include": [], "backend": "ari-registry"}
_DENIED = re.compile(r"\.(pem|key)\Z|(^|/)(secrets|\.git)/", re.IGNORECASE)


def read_policy(run: Run, artifact: Artifact = "ear") -> PublishConfig:
    """`ear/publish.yaml`, else the run's `publish:` block. Its globs speak of `ear/`; all of `ara/` is taken."""
    policy = _from_file(run) or (config.publish if (config := read_run_config(run)) else PublishConfig())
    return policy if artifact == "ear" else policy.model_copy(update={"include": ["**"], "exclude": []})


def _from_file(run: Run) -> PublishConfig | None:
    path = run.file(f"{layout.EAR}/{POLICY_FILE}")
    if not path.exists():
        return None
    given = read_yaml(path)
    try:
        return load(PublishConfig, _FILE_DEFAULTS | {key: one for key, one in given.items() if one is not None}, {})
    except BadInput as error:
        raise BadInput(f"{path}: {str(error).removeprefix('the configuration: ')}") from None


def is_denied(path: str) -> bool:
    return node_files.is_secret(path) or _DENIED.search(path) is not None


def globs(patterns: Iterable[str]) -> re.Pattern[str]:
    """As `fnmatch`, so `*` crosses `/`. A leading `**/` also matches at the root."""
    forms = {form for pattern in patterns for form in (pattern, pattern.removeprefix("**/"))}
    return re.compile("|".join(map(fnmatch.translate, sorted(forms))) or "(?!)")

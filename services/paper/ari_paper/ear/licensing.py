"""`LICENSE`. Apache-2.0 and GPL-3.0 are Debian's copies; the others come from the SPDX License List."""

from pathlib import Path

from ari_paper.ear.folder import Contents
from ari_shared.config.publishing import PublishConfig
from ari_shared.store.study import Study

_TEXTS = {path.stem.lower(): path for path in sorted(Path(__file__).with_name("licenses").glob("*.txt"))}
_SAME_TEXT = {"gpl-3.0-only": "gpl-3.0", "gpl-3.0-or-later": "gpl-3.0"}


def license_file(study: Study, policy: PublishConfig, notices: list[str]) -> Contents:
    if not policy.license:
        return {}
    if path := _TEXTS.get(_SAME_TEXT.get(policy.license.lower(), policy.license.lower())):
        holder = f"{study.meta.created_at[:4]} {'; '.join(policy.creators) or 'The authors'}".strip()
        return {"LICENSE": path.read_text(encoding="utf-8").replace("<year> <copyright holders>", holder)}
    known = ", ".join(path.stem for path in _TEXTS.values())
    notices.append(f"add a LICENSE for {policy.license} yourself; ARI has the texts of {known}")
    return {}

"""`LICENSE`. Apache-2.0 and GPL-3.0 are Debian's copies; the others come from the SPDX License List."""

from pathlib import Path

_TEXTS = Path(__file__).with_name("licenses")
_SAME_TEXT = {"gpl-3.0-only": "gpl-3.0", "gpl-3.0-or-later": "gpl-3.0"}


def known_licenses() -> list[str]:
    return sorted(path.stem for path in _TEXTS.glob("*.txt"))


def license_text(spdx_id: str, year: str, holders: str) -> str | None:
    wanted = _SAME_TEXT.get(spdx_id.lower(), spdx_id.lower())
    name = next((name for name in known_licenses() if name.lower() == wanted), None)
    if name is None:
        return None
    text = (_TEXTS / f"{name}.txt").read_text(encoding="utf-8")
    return text.replace("<year> <copyright holders>", f"{year} {holders}".strip())

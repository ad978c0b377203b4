"""`{{name}}` and `{{a.b}}` in a stage's inputs. A value is put in once and never read as a template itself."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

_PLACE = re.compile(r"\{\{\s*([A-Za-z_][\w-]*(?:\.[\w-]+)*)\s*\}\}")


def texts_in(value: Any) -> Iterator[str]:
    """The strings among JSON values, however deep."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts_in(item)


def substituted(value: Any, pattern: re.Pattern[str], look_up: Callable[[str], str]) -> Any:
    """In each of those strings, what the pattern matches is replaced by the value of the name in its group."""
    if isinstance(value, dict):
        return {key: substituted(item, pattern, look_up) for key, item in value.items()}
    if isinstance(value, list):
        return [substituted(item, pattern, look_up) for item in value]
    return pattern.sub(lambda place: look_up(place[1]), value) if isinstance(value, str) else value


def names_in(value: Any) -> Iterator[str]:
    """Raises ValueError for `{{` that opens no template."""
    for text in texts_in(value):
        if "{{" in (rest := _PLACE.sub("", text)):
            raise ValueError(f"{rest[rest.index('{{') :][:40]!r} is not a template; write {{{{name}}}}")
        yield from _PLACE.findall(text)


def dig(values: Any, dotted: str) -> Any:
    """Raises KeyError with the whole name."""
    for key in dotted.split("."):
        if not isinstance(values, Mapping) or key not in values:
            raise KeyError(dotted)
        values = values[key]
    return values


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)


def fill(value: Any, look_up: Callable[[str], Any]) -> Any:
    return substituted(value, _PLACE, lambda name: as_text(look_up(name)))

"""The files that a stage names, and the order that follows from them."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any

from ari_orchestrator.pipeline.graph import Graph
from ari_orchestrator.pipeline.stages import CHECKPOINT_PREFIXES, Stage, in_checkpoint
from ari_orchestrator.pipeline.templates import texts_in


def paths_in(value: Any, *prefixes: str) -> Iterator[str]:
    """The values that are a path under one of the prefixes and nothing else, without the prefix."""
    for text in texts_in(value):
        for path in (text.removeprefix(prefix) for prefix in prefixes if text.startswith(prefix)):
            with suppress(ValueError):
                yield from [in_checkpoint(path)] if len(path.split()) == 1 and "*" not in path else []


def is_among(path: str, patterns: Iterable[str]) -> bool:
    """Either may be a glob, or a folder that holds the other."""
    pairs = (pair for pattern in patterns for pair in ((path, pattern), (pattern, path)))
    return any(fnmatchcase(one, other) or one.startswith(f"{other}/") for one, other in pairs)


def _named(stage: Stage) -> list[str]:
    found = [*paths_in(stage.inputs, *CHECKPOINT_PREFIXES), *(stage.reads or ())]
    for name, value in stage.inputs.items():
        if name in stage.load_inputs or name.endswith("_from"):
            found += paths_in(value, "")
    return found if stage.enabled else []


def lacks_files_of(stages: list[Stage], packaged: list[Stage]) -> str:
    """A file that only a packaged stage makes, if a list with none of those reads one."""
    theirs = {name for stage in packaged for name in (stage.stage, stage.tool)}
    if any(stage.stage in theirs or stage.tool in theirs for stage in stages):
        return ""
    own, made = ([path for stage in some for path in stage.products] for some in (stages, packaged))
    wanted = (path for stage in stages for path in _named(stage))
    return next((path for path in wanted if is_among(path, made) and not is_among(path, own)), "")


def ordered_by_files(stages: list[Stage], packaged: list[Stage]) -> list[Stage]:
    """Each of the user's stages waits for those that make a file it reads, unless it waits for one already."""
    stages, names = list(stages), {stage.stage for stage in packaged}
    for place, stage in enumerate(stages):
        for path in _named(stage) if stage.stage not in names else ():
            ancestors = Graph(stages).ancestors
            makers = [
                one
                for one in stages
                if one.enabled and one.stage != stage.stage and stage.stage not in ancestors[one.stage]
                if is_among(path, one.products)
            ]
            if ancestors[stage.stage].isdisjoint(one.stage for one in makers):
                waits = [one.stage for one in [one for one in makers if one in stages[:place]] or makers]
                stages[place] = stages[place].model_copy(update={"depends_on": [*stages[place].depends_on, *waits]})
    return stages

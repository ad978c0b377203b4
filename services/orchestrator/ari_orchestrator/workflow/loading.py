"""Reading a pipeline from `workflow.yaml`, with the file and line of any mistake."""

import logging
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from ari_orchestrator.workflow import legacy
from ari_orchestrator.workflow.checking import check_stages, templated
from ari_orchestrator.workflow.graph import Flaw, Graph
from ari_orchestrator.workflow.stages import Stage, without_shorthands
from ari_orchestrator.workflow.templates import names_in
from ari_shared.config.run import RunConfig
from ari_shared.errors import BadInput
from ari_shared.text import read_text
from ari_shared.workspace import Run

log = logging.getLogger(__name__)
PACKAGED = Path(__file__).with_name("default.yaml")
_SECRET_KEY = re.compile(r"(api_?key|token|password|secret)$", re.IGNORECASE)


@dataclass(frozen=True)
class Workflow:
    graph: Graph
    variables: dict[str, Any]
    """The file's own top-level values, for templates."""
    notices: list[str]


def prepare(config_file: Path | None, config: RunConfig) -> str:
    """Validate the pipeline that a run will use, and return the text of its checkpoint's `workflow.yaml`."""
    own = config_file is not None and _read(config_file).get("pipeline") is not None
    workflow = load(config_file if config_file and own else PACKAGED, config)
    if not own:
        return read_text(PACKAGED)
    for notice in workflow.notices:
        log.warning("%s: %s", config_file, notice)
    stages = list(workflow.graph.stages.values())
    texts = [value for stage in stages if stage.enabled for value in templated(stage).values()]
    used = {name.partition(".")[0] for name in names_in(texts)}
    saved = {"version": "1"} | {name: value for name, value in workflow.variables.items() if name in used}
    saved |= {"notices": workflow.notices} if workflow.notices else {}
    saved["pipeline"] = [stage.model_dump(mode="json", exclude_defaults=True) for stage in stages]
    return yaml.safe_dump(saved, sort_keys=False, allow_unicode=True)


def load_saved(run: Run, config: RunConfig) -> Workflow:
    saved = run.file("workflow.yaml")
    return load(saved if saved.exists() and _read(saved).get("pipeline") is not None else PACKAGED, config)


def load(path: Path, config: RunConfig) -> Workflow:
    document = _read(path)
    entries, notices = _entries(document, path), [str(notice) for notice in document.get("notices") or []]
    if path != PACKAGED and legacy.is_legacy(entries, config):
        entries, notices = legacy.convert(entries, _entries(_read(PACKAGED), PACKAGED), config)
    variables = _without_secrets(
        {key: value for key, value in document.items() if key not in ("pipeline", *RunConfig.model_fields)}
    )
    try:
        graph = Graph([_stage(entry) for entry in entries])
        check_stages(graph, config, variables)
    except Flaw as flaw:
        raise BadInput(f"{path}:{_line_of(flaw, path)}: stage {flaw.stage}: {flaw}") from None
    return Workflow(graph, variables, notices)


def _read(path: Path) -> dict[str, Any]:
    try:
        document = yaml.safe_load(read_text(path)) or {}
    except yaml.YAMLError as error:
        raise BadInput(f"{path} is not valid YAML: {error}") from error
    if not isinstance(document, dict):
        raise BadInput(f"{path} must hold a mapping")
    return document


def _entries(document: dict[str, Any], path: Path) -> list[dict[str, Any]]:
    pipeline = document["pipeline"]
    if not isinstance(pipeline, list) or not all(_is_entry(entry) for entry in pipeline):
        line = _node_at(yaml.compose(read_text(path)), ("pipeline",)).start_mark.line + 1
        raise BadInput(f"{path}:{line}: pipeline must be a list of stages, each starting with `- stage: NAME`")
    return [without_shorthands(entry) for entry in pipeline]


def _is_entry(entry: Any) -> bool:
    named = isinstance(entry, dict) and isinstance(entry.get("stage"), str) and bool(entry["stage"])
    return named and isinstance(entry.get("tool") or "", str)


def _stage(entry: dict[str, Any]) -> Stage:
    try:
        return Stage.model_validate(entry)
    except ValidationError as error:
        problem = error.errors()[0]
        key = tuple(map(str, problem["loc"]))
        message = f"{'.'.join(key)}: " * bool(key) + problem["msg"].removeprefix("Value error, ")
        unknown = re.findall(r"unknown key (\w+)", message)
        raise Flaw(entry["stage"], (*key, *unknown), message) from None


def _without_secrets(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_secrets(item) for key, item in value.items() if not _SECRET_KEY.search(str(key))}
    if isinstance(value, list):
        return [_without_secrets(item) for item in value]
    return value if value is None or isinstance(value, str | int | float) else str(value)


def _line_of(flaw: Flaw, path: Path) -> int:
    pipeline = _node_at(yaml.compose(read_text(path)), ("pipeline",))
    named = [entry for entry in pipeline.value if _node_at(entry, ("stage",)).value == flaw.stage]
    return int(_node_at(named[-1] if named else pipeline, flaw.key).start_mark.line) + 1


def _node_at(node: Any, keys: tuple[str, ...]) -> Any:
    """The YAML node under these keys, or the nearest one that there is."""
    for key in keys:
        if isinstance(node, yaml.MappingNode):
            node = next((value for name, value in node.value if name.value == key), node)
    return node

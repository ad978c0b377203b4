"""Reading a pipeline from `workflow.yaml`, with the file and line of any mistake."""

import logging
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from ari_orchestrator.pipeline.checking import check_stages, templated
from ari_orchestrator.pipeline.files import lacks_files_of, ordered_by_files
from ari_orchestrator.pipeline.graph import Flaw, Graph
from ari_orchestrator.pipeline.stages import Stage, without_shorthands
from ari_orchestrator.pipeline.templates import names_in
from ari_shared.base.errors import BadInput
from ari_shared.base.text import read_text
from ari_shared.base.yaml_files import read_yaml
from ari_shared.config.run import RunConfig
from ari_shared.config.section import merged
from ari_shared.config.skills import BUILT_IN_SKILLS, find_skill, short_name
from ari_shared.store import layout
from ari_shared.store.workspace import Run

log = logging.getLogger(__name__)
PACKAGED = Path(__file__).with_name("default.yaml")
_LISTS = ("pipeline", "extra_stages")
_SECRET_KEY = re.compile(r"(api_?key|token|password|secret)$", re.IGNORECASE)


@dataclass(frozen=True)
class Workflow:
    graph: Graph
    variables: dict[str, Any]
    """The file's own top-level values, for templates."""
    notices: list[str]


def _names_stages(config_file: Path | None) -> bool:
    return config_file is not None and any(read_yaml(config_file).get(key) is not None for key in _LISTS)


def revise(run: Run, config_file: Path, config: RunConfig) -> str:
    """As `prepare`, for a run that has a pipeline already. A file that names no stages leaves that as it is."""
    if _names_stages(config_file) or not run.file(layout.WORKFLOW).exists():
        return prepare(config_file, config)
    load_saved(run, config)
    saved, notes = read_yaml(run.file(layout.WORKFLOW)), _writer_notes(config_file)
    if saved | notes == saved:
        return read_text(run.file(layout.WORKFLOW))
    return yaml.safe_dump(saved | notes, sort_keys=False, allow_unicode=True)


def prepare(config_file: Path | None, config: RunConfig) -> str:
    """Validate the pipeline that a run will use, and return the text of its checkpoint's `workflow.yaml`."""
    own = _names_stages(config_file)
    workflow = load(config_file if config_file and own else PACKAGED, config, is_new=own)
    if not own:
        text, notes = read_text(PACKAGED), _writer_notes(config_file)
        return f"{text}\n{yaml.safe_dump(notes, allow_unicode=True)}" if notes else text
    for notice in workflow.notices:
        log.warning("%s: %s", config_file, notice)
    stages = list(workflow.graph.stages.values())
    texts = [value for stage in stages if stage.enabled for value in templated(stage).values()]
    used = {name.partition(".")[0] for name in names_in(texts)}
    saved = {"version": "1"} | {name: value for name, value in workflow.variables.items() if name in used}
    saved |= {"notices": workflow.notices} if workflow.notices else {}
    saved["pipeline"] = [stage.model_dump(mode="json", exclude_defaults=True) for stage in stages]
    return yaml.safe_dump(saved, sort_keys=False, allow_unicode=True)


def _writer_notes(config_file: Path | None) -> dict[str, str]:
    """The packaged stages pass these two of the user's values to the writer."""
    given = read_yaml(config_file) if config_file else {}
    return {key: str(given[key]) for key in ("author_name", "paper_context") if given.get(key)}


def load_saved(run: Run, config: RunConfig) -> Workflow:
    saved = run.file(layout.WORKFLOW)
    return load(saved if saved.exists() else PACKAGED, config)


def load(path: Path, config: RunConfig, *, is_new: bool = False) -> Workflow:
    """What a new one leaves unsaid is worked out now, and saved with the run."""
    document = read_yaml(path)
    entries, notices = _pipeline(document, path, config)
    variables = _without_secrets(
        {key: value for key, value in document.items() if key not in (*_LISTS, *RunConfig.model_fields)}
    )
    try:
        stages = [_stage(entry) for entry in entries]
        if is_new:
            packaged = [_stage(entry) for entry in _entries(read_yaml(PACKAGED), "pipeline", PACKAGED)]
            if lacking := lacks_files_of(stages, packaged):
                notices.append(f"No stage of this pipeline makes {lacking}, so it is added to the packaged one.")
                stages = [*packaged, *stages]
            stages = ordered_by_files(stages, packaged)
        graph = Graph(stages)
        check_stages(graph, config, variables)
    except Flaw as flaw:
        raise BadInput(f"{path}:{_line_of(flaw, path)}: stage {flaw.stage}: {flaw}") from None
    return Workflow(graph, variables, notices)


def _pipeline(document: dict[str, Any], path: Path, config: RunConfig) -> tuple[list[dict[str, Any]], list[str]]:
    """The file's own pipeline or else the packaged one, with its `extra_stages` added or merged in by name."""
    packaged = _entries(document if path == PACKAGED else read_yaml(PACKAGED), "pipeline", PACKAGED)
    entries = packaged if document.get("pipeline") is None else _entries(document, "pipeline", path)
    notices = [str(notice) for notice in document.get("notices") or []]
    extras, names = _entries(document, "extra_stages", path), {entry["stage"] for entry in packaged}
    built_in = [entry for entry in entries if entry["stage"] in names and _is_built_in(entry, config)]
    if built_in and not any("reads" in entry for entry in entries):
        # Only the packaged stage knows what it reads, so a list that names one by its skill adjusts the packaged list.
        notices.append("The built-in stages run as packaged, listed or not; `enabled: false` turns one off.")
        extras = [_switches(entry) if entry in built_in else entry for entry in entries] + extras
        entries = packaged
    places = {entry["stage"]: index for index, entry in enumerate(entries)}
    for extra in extras:
        if (index := places.get(extra["stage"])) is None:
            entries.append(extra)
        else:
            entries[index] = merged(entries[index], extra)
    unexpanded = [entry["stage"] for entry in entries if "${" in str(entry.get("inputs"))]
    notices += [f"Stage {name}: ${{VAR}} is not expanded in inputs; give a skill its `env`." for name in unexpanded]
    return entries, list(dict.fromkeys(notices))


def _is_built_in(entry: dict[str, Any], config: RunConfig) -> bool:
    skill = str(entry.get("skill", ""))
    return short_name(skill) in BUILT_IN_SKILLS and not find_skill(config.skills, skill)


def _switches(entry: dict[str, Any]) -> dict[str, Any]:
    return {key: entry[key] for key in ("stage", "enabled", "loop_threshold", "loop_max_iterations") if key in entry}


def _entries(document: dict[str, Any], key: str, path: Path) -> list[dict[str, Any]]:
    pipeline = document.get(key) or []
    if not isinstance(pipeline, list) or not all(_is_entry(entry) for entry in pipeline):
        line = _node_at(yaml.compose(read_text(path)), (key,)).start_mark.line + 1
        raise BadInput(f"{path}:{line}: {key} must be a list of stages, each starting with `- stage: NAME`")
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
    root = yaml.compose(read_text(path))
    lists = [node.value for key in _LISTS if isinstance(node := _node_at(root, (key,)), yaml.SequenceNode)]
    named = [entry for entries in lists for entry in entries if _node_at(entry, ("stage",)).value == flaw.stage]
    return int(_node_at(named[-1] if named else root, flaw.key).start_mark.line) + 1


def _node_at(node: Any, keys: tuple[str, ...]) -> Any:
    """The YAML node under these keys, or the nearest one that there is."""
    for key in keys:
        if isinstance(node, yaml.MappingNode):
            node = next((value for name, value in node.value if name.value == key), node)
    return node

"""A stage as `workflow.yaml` declares it."""

from pathlib import PurePosixPath
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, JsonValue, model_validator

from ari_shared.config.section import Section
from ari_shared.store import layout

Names = Annotated[list[str], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)]
CHECKPOINT_PREFIXES = ("{{checkpoint_dir}}/", "{{ckpt}}/", "{{ checkpoint_dir }}/", "{{ ckpt }}/")


def in_checkpoint(path: Any) -> Any:
    """A path as written, made relative to the checkpoint."""
    if not isinstance(path, str):
        return path
    for prefix in CHECKPOINT_PREFIXES:
        path = path.removeprefix(prefix)
    relative = PurePosixPath(path)
    if relative.is_absolute() or ".." in relative.parts or not relative.parts or "{{" in path:
        raise ValueError(f"{path!r} is not a plain path inside the checkpoint")
    return str(relative)


File = Annotated[str, BeforeValidator(in_checkpoint)]
Files = Annotated[list[File], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)]


class React(Section):
    agent_phase: Literal["bfts", "paper", "reproduce"] = "reproduce"
    final_tool: str = Field("report_metric", pattern=r"^[A-Za-z0-9_-]{1,64}$")
    max_steps: int = Field(40, ge=1)
    sandbox: File = layout.REPRO_SANDBOX
    system_prompt: str = ""
    user_prompt: str = ""


class Stage(Section):
    stage: str = Field(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_-]{0,79}$")
    skill: str | None = None
    tool: str | None = None
    description: str = ""
    phase: str = ""
    enabled: bool = True
    optional: bool = False
    advisory: bool = False
    depends_on: Names = []
    inputs: dict[str, JsonValue] = {}
    load_inputs: Names = []
    reads: Files | None = None
    config: Names = []
    outputs: dict[str, File] = {}
    writes: Files = []
    skip_if_exists: File | None = None
    timeout_seconds: float | None = Field(None, gt=0)
    loop_back_to: str | None = None
    loop_threshold: float | None = None
    loop_when_result_key: str | None = None
    loop_max_iterations: int = Field(2, ge=0)
    pre_tool: str | None = None
    post_tool: str | None = None
    react: React | None = None

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if not self.tool and not self.react:
            raise ValueError("a stage needs a tool or a react block")
        if (self.pre_tool or self.post_tool) and not self.react:
            raise ValueError("pre_tool and post_tool need a react block")
        if self.loop_back_to and self.loop_threshold is None and not self.loop_when_result_key:
            raise ValueError("loop_back_to needs loop_threshold or loop_when_result_key")
        return self

    @property
    def is_needed(self) -> bool:
        """Whether its dependents are held back when it fails."""
        return not (self.optional or self.advisory)

    @property
    def tools(self) -> list[str]:
        named = (self.pre_tool, self.post_tool) if self.react else (self.tool,)
        return [tool for tool in named if tool]

    @property
    def after(self) -> list[str]:
        return [*self.depends_on, *([self.loop_back_to] if self.loop_back_to else [])]

    @property
    def products(self) -> list[str]:
        return [*self.outputs.values(), *self.writes]


def without_shorthands(given: dict[str, Any]) -> dict[str, Any]:
    """`input`, `params` and `output_file` folded into `inputs` and `outputs`. An empty key counts as absent."""
    entry = {key: value for key, value in given.items() if value is not None and value != ""}
    arguments = [entry.get(key, {}) for key in ("params", "input", "inputs")]
    if all(isinstance(one, dict) for one in arguments):
        entry = {key: value for key, value in entry.items() if key not in ("params", "input")}
        entry["inputs"] = {name: value for one in arguments for name, value in one.items()}
    if isinstance(entry.get("outputs"), list):
        entry["outputs"] = {f"file{index or ''}": path for index, path in enumerate(entry["outputs"])}
    if "output_file" in entry and isinstance(entry.get("outputs", {}), dict):
        entry["outputs"] = {"file": entry.pop("output_file"), **entry.get("outputs", {})}
    return entry

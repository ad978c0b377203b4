"""`ari settings` and `ari init`: the files that a user starts from."""

import io
import os
from importlib import resources
from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic import SecretStr
from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from ari.host import configuring
from ari.host.arguments import JsonOption
from ari.host.context import load_settings
from ari.terminal import display
from ari_orchestrator.runs.configuration import build_config
from ari_shared.base import files
from ari_shared.base.errors import BadInput
from ari_shared.base.text import read_text
from ari_shared.base.yaml_files import parse_yaml
from ari_shared.config.run import RunConfig
from ari_shared.config.section import Section, leaves, load, variables

_WHERE_KEYS_GO = "set ARI_LLM_API_KEY or your provider's variable, in the shell or in a .env file"
_STARTERS = {"experiment.md": "experiment.md", "config.yaml": "config.yaml", ".gitignore": "gitignore"}


def init(folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Made if it is missing.")] = Path()) -> None:
    """Write a goal and a configuration to start from. No file is overwritten."""
    for name, source in _STARTERS.items():
        if os.path.lexists(folder / name):
            typer.echo(f"kept   {folder / name}")
        else:
            files.commit(folder / name, (resources.files("ari") / "starters" / source).read_bytes())
            typer.echo(f"wrote  {folder / name}")
    where = "" if folder == Path() else f", in {folder}"
    typer.echo(f"\nPut your own question into experiment.md. Then{where}:")
    typer.echo("  ari doctor\n  ari run experiment.md --config config.yaml")


def settings(
    config: Annotated[Path | None, typer.Option(help="The file to show or change. [default: config.yaml]")] = None,
    model: Annotated[str | None, typer.Option(help="A litellm model name.")] = None,
    partition: Annotated[str | None, typer.Option(help="The scheduler's queue.")] = None,
    cpus: Annotated[int | None, typer.Option(help="CPUs of a batch job.")] = None,
    mem: Annotated[float | None, typer.Option(metavar="GB", help="Memory of a batch job.")] = None,
    every: Annotated[bool, typer.Option("--all", help="Show the defaults too.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Show the settings in force, and where each comes from, or change some in a file. A key is never written."""
    path = config or Path("config.yaml")
    given = {"llm.model": model, "resources.partition": partition, "resources.cpus": cpus, "resources.memory_gb": mem}
    changes = {key: value for key, value in given.items() if value is not None}
    if changes:
        _change(path, changes)
        display.say(f"Saved. A run uses it with: --config {path}")
    file, process = configuring.read_file(path if config or path.exists() else None, load_settings())
    rows = _in_force(build_config(file, None, os.environ, {}), file.values, path.name) + _in_force(process, {}, "")
    rows = [row for row in rows if every or (row["source"] != "default" and row["source"] != "PATH")]
    if as_json:
        display.print_json(rows)
    elif rows:
        cells = [[row["key"], row["source"], "" if row["value"] is None else str(row["value"])] for row in rows]
        display.console().print(display.table(["Setting", "From", "Value"], cells))
    else:
        typer.echo("Every setting has its default; --all lists them.")


def _change(path: Path, changes: dict[str, Any]) -> None:
    load(RunConfig, configuring.flags(changes), {})
    text = read_text(path) if path.exists() else ""
    llm = parse_yaml(text, str(path)).get("llm")
    if isinstance(llm, dict) and llm.get("api_key") and not str(llm["api_key"]).startswith("${"):
        raise BadInput(f"{path} holds llm.api_key, and ARI writes no file with a key. Remove it, and {_WHERE_KEYS_GO}")
    files.write(path.resolve(), with_values(text, changes))


def with_values(text: str, changes: dict[str, Any]) -> str:
    """YAML with `block.key` set, and its comments kept."""
    yaml, written = YAML(), io.StringIO()
    yaml.preserve_quotes, yaml.width = True, 2**16
    yaml.indent(mapping=2, sequence=4, offset=2)
    if (document := yaml.load(text)) is None:  # it is empty, or only comments
        document = {}
        written.write(f"{text.rstrip()}\n".lstrip())
    for key, value in changes.items():
        block, _, name = key.partition(".")
        if not isinstance(document.get(block), dict):
            document[block] = {}
        # Quoted, since ARI reads a bare `no` or `1:30` as something else than text.
        document[block][name] = DoubleQuotedScalarString(value) if isinstance(value, str) else value
    yaml.dump(document, written)
    return written.getvalue()


def _in_force(section: Section, written: dict[str, Any], file_name: str) -> list[dict[str, Any]]:
    rows, dumped = [], section.model_dump(mode="json")
    for path, field in leaves(type(section)):
        value: Any = dumped
        own: Any = section
        in_file: Any = written
        for key in path:
            own, in_file = getattr(own, key), in_file.get(key) if isinstance(in_file, dict) else None
            value = value.get(key, own)  # some are not written at their default
        variable = next((name for name in variables(field) if os.environ.get(name, "").strip()), None)
        source = variable or ("default" if in_file is None else file_name)
        rows.append(
            {"key": ".".join(path), "value": "(hidden)" if isinstance(own, SecretStr) else value, "source": source}
        )
    return rows

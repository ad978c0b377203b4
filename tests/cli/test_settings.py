"""Help, errors, variables, and the files that hold settings."""

import json
import os
import re
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from ari.host.commands.settings import with_values
from ari.host.configuring import variable_notices
from ari.host.context import read_dotenv
from ari.main import COMMANDS
from ari_shared.base.yaml_files import parse_yaml
from tests.support.processes import ROOT, free_port


def in_force(ari, *options):
    return {row["key"]: row["value"] for row in json.loads(ari("settings", "--json", *options).out)}


def test_a_variable_that_is_no_setting_is_named():
    assert variable_notices({"ARI_MAX_NODE": "3", "ARI_ZZZ": "1", "ARI_MODEL": "m", "ARI_LOG_DIR": ""}) == [
        "ARI_MAX_NODE is no setting of ARI's; did you mean ARI_MAX_NODES?",
        "ARI_ZZZ is no setting of ARI's",
    ]


def test_the_help_and_the_manual_name_every_command(ari):
    assert sorted(re.findall(r"(?m)^  ([a-z][a-z-]+)  ", ari("--help").out)) == sorted(COMMANDS)
    manual = (ROOT / "docs/cli.md").read_text()
    assert [name for name in COMMANDS if f"`ari {name}" not in manual] == []
    assert "did you mean status?" in ari("stauts", code=2).err


def test_the_configuration_reference_is_current():
    reference = runpy.run_path(str(ROOT / "scripts/configuration_reference.py"))
    for path, text in reference["pages"]().items():
        assert path.read_text() == text, "run scripts/configuration_reference.py"


def test_status_loads_nothing_heavy():
    code = "import sys, ari.commands.status; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"asyncio", "httpx", "litellm", "numpy", "yaml", "markdown_it", "opentelemetry", "jinja2"} & set(loaded)


def test_a_crash_is_one_line_and_a_file(ari, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr("ari.commands.status.open_run", lambda _, name: {}[name])
    (line,) = ari("status", "x", code=1).err.splitlines()
    assert line.startswith("error: unexpected KeyError") and "Traceback" in Path(line.split()[-1]).read_text()


@pytest.mark.parametrize(
    ("line", "offered"), [("ari sta", "status"), ("ari run --det", "--detach"), ("ari show 2", "2a")]
)
def test_completion(ari, line, offered):
    Path("workspace/checkpoints/2a").mkdir(parents=True)
    assert "complete -o default" in ari("completion", "bash").out
    os.environ |= {"_ARI_COMPLETE": "complete_bash", "COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
    assert ari().out.split() == [offered]


def test_settings_keeps_comments_and_writes_no_key(ari):
    Path("experiment.md").write_text("Mine.")
    ari("init")
    ari("settings", "--model", "a/b: c", "--cpus", 8)
    text = Path("config.yaml").read_text()
    assert "# experiments in the search" in text and Path("experiment.md").read_text() == "Mine."
    os.environ["ARI_LLM_API_KEY"] = "sk-hunter2"
    found = in_force(ari)
    assert (found["llm.model"], found["resources.cpus"], found["llm_api_key"]) == ("a/b: c", 8, "(hidden)")
    ari("settings", "--cpus", 0, code=2)
    assert "hunter2" not in ari("settings", "--api-key", "sk-hunter2", code=2).err
    assert Path("config.yaml").read_text() == text


@pytest.mark.parametrize(
    "text",
    ["", "# x", "a:", "a: {}", "a: {c: 1}", "a:  # x\n    c: 1\n", "a:\n  b: 1  # x\n", "a:\n  b:\nz: 1", "z: [1]"],
)
def test_one_value_is_changed_in_any_layout(text):
    edited = with_values(text, {"a.b": "no"})
    assert parse_yaml(edited, "f")["a"]["b"] == "no" and edited.count("# x") == text.count("# x")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_an_old_workflow_as_windows_saves_it(ari, encoding):
    lines = [
        "version: '1'", "author_name: Zoé Müller", "BFTS: {Max_Depth: 2}", "claim_gate_policy: {mode: Strict}",
        "resources: {cpus: 48, timeout_minutes: 60, executor: local}", "container: {mode: auto, pull: on_start}",
        "logging: {dir: ./logs, level: debug, format: json}", "checkpoint: {dir: './workspace/checkpoints/{run_id}/'}",
    ]  # fmt: skip
    Path("workflow.yaml").write_bytes("\r\n".join(lines).encode(encoding))
    found = in_force(ari, "--config", "workflow.yaml", "--all")
    keys = ["bfts.max_depth", "claim_gate_policy.mode", "resources.cpus", "log_level"]
    assert [found[key] for key in keys] == [2, "strict", 48, "DEBUG"]
    (notice,) = ari("settings", "--config", "workflow.yaml").err.splitlines()
    assert "only `level` has an effect" in notice


@pytest.mark.parametrize("foreign", ["set KEY=hunter2", "$env:KEY='hunter2'"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_dotenv_as_people_save_it(tmp_path, capsys, encoding, foreign):
    text = f'export ARI_MODEL = "a/b"\r\n\r\n{foreign}\r\nari_workspace=/données/études  # ici\r\n'
    (tmp_path / ".env").write_bytes(text.encode(encoding))
    assert read_dotenv(tmp_path / ".env") == {"ARI_MODEL": "a/b", "ARI_WORKSPACE": "/données/études"}
    assert capsys.readouterr().err == f"Note: line 3 of {tmp_path / '.env'} is not NAME=value, and is left out\n"


@pytest.mark.parametrize("command", ["delete x", "settings", "gate x", "job run true --help", "-- viz", "ors grade"])
def test_with_a_server_named_nothing_acts_on_this_machine(ari, command):
    os.environ["ARI_SERVER"] = f"http://127.0.0.1:{free_port()}"
    assert "unset ARI_SERVER" in ari(*command.split(), code=2).err
    assert "cannot reach" in ari("doctor", code=1).err
    assert "Delete a run" in ari("delete", "--help").out
    ari("init")


def test_dotenv_values_are_read_as_meant(ari):
    Path(".env").write_text("ARI_WORKSPACE=~/ws\nARI_MODEL_CACHE=$HOME/models\nLAB_API_KEY=“$HOME/1\u200b”")
    assert list(read_dotenv(Path(".env")).values()) == [f"{Path.home()}/ws", f"{Path.home()}/models", "$HOME/1"]
    Path(".env").write_text("ARI_MODEL=a/bOPENAI_API_KEY=hunter2\n")
    said = ari("settings", code=2).err
    assert "OPENAI_API_KEY= is on the line of ARI_MODEL" in said and "hunter2" not in said

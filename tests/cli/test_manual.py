"""What the manual shows is what ARI promises to keep: its commands parse, its YAML is valid, its routes exist."""

import json
import re
import shlex
from functools import cache
from itertools import takewhile

import pytest
import typer
import yaml

from ari import client
from ari.main import COMMANDS, program
from ari_orchestrator.pipeline import loading
from ari_orchestrator.runs.configuration import build_config, read_config_file
from ari_orchestrator.web import reading
from ari_shared.config.lab import Policy
from ari_shared.config.publishing import PublishConfig
from ari_shared.config.run import RunConfig
from tests.support.processes import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCE = re.compile(r"(?ms)^( *)```(\w*)\n(.*?)^\1```")
WORD = re.compile(r"[a-z][a-z-]*")


def blocks(*languages):
    found = [(page, *fence) for page in PAGES for fence in FENCE.findall(page.read_text())]
    return [pytest.param(text, id=page.name) for page, _, language, text in found if language in languages]


@cache
def top_level(name):
    return typer.main.get_command(program(name)).commands[name]


def resolve(words):
    """The command that the words after `ari` name, and its arguments."""
    words = words[2:] if words[0] == "--server" else words
    if not words or not WORD.fullmatch(words[0]):
        return None, []
    assert words[0] in COMMANDS, f"there is no ari {words[0]}"
    command, rest = top_level(words[0]), words[1:]
    while hasattr(command, "commands") and rest and WORD.fullmatch(rest[0]):
        assert rest[0] in command.commands, f"there is no ari {' '.join(words)}"
        command, rest = command.commands[rest[0]], rest[1:]
    return command, rest


@pytest.mark.parametrize("block", [one for one in blocks("sh", "bash", "console") if "ari " in one.values[0]])
def test_commands_in_examples_parse(block):
    for line in re.findall(r"(?m)(?:^|&& |\$ |\| |=\$\(|=\S+ ) *ari ((?:'[^']*'|.)*)", block.replace("\\\n", " ")):
        plain = re.sub(r"\$\([^()]*\)", "X", re.sub(r" \[(--[^]]*)]", r" \1", line))  # [--optional] and $(a command)
        lexer = shlex.shlex(plain, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        command, rest = resolve(list(takewhile(lambda word: word.strip("();<>|&"), lexer)))
        if command and "--help" not in rest:
            command.make_context(f"ari {line}", rest)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_and_flags_in_prose_exist(page):
    for span in re.findall(r"`([^`]+)`", FENCE.sub("", page.read_text())):
        command, rest = resolve(span.split()[1:]) if re.match(r"ari\s+\S", span) else (None, [])
        if command and not hasattr(command, "commands"):
            known = {"--help", *(flag for one in command.params for flag in one.opts + one.secondary_opts)}
            assert set(re.findall(r"--[a-z][\w-]*", " ".join(rest).partition(" -- ")[0])) <= known, span


@pytest.mark.parametrize("block", blocks("yaml"))
def test_yaml_examples_are_valid(block, tmp_path):
    keys, file = set(map(str, shown := yaml.safe_load(block))), tmp_path / "workflow.yaml"
    if keys & {*RunConfig.model_fields, "pipeline", "extra_stages"}:
        stages = shown.get("extra_stages", []) if "skills" not in keys else []  # another example lists their skills
        skills = [{"name": name, "command": ["true"]} for name in {one["skill"] for one in stages if "skill" in one}]
        file.write_text(block + (yaml.dump({"skills": skills}) if skills else ""))
        loading.prepare(file, build_config(read_config_file(file, {}), None, {}, {}))
    elif keys & {"everyone", "users", "monthly_usd"}:
        Policy.model_validate(shown)
    elif keys & {"include", "backend", "visibility"}:
        PublishConfig.model_validate(shown)


def test_routes_exist():
    def shape(method, path):
        return method.upper(), re.sub(r"\{\w+\}|<\w+>", "*", path.removeprefix("/v1").rstrip("."))

    paths = json.loads((ROOT / "api/openapi.json").read_text())["paths"]
    served = {shape(method, path) for path, methods in paths.items() for method in methods}
    for route in reading.router.routes:  # not published
        served |= {shape(method, route.path) for method in route.methods}
    text = "".join(page.read_text() for page in PAGES)
    shown = {shape(*route) for route in re.findall(r"\b(GET|POST|PUT|DELETE) (/[\w/{}.<>-]+)", text)}
    of_others = ("/artifact", "/healthz", "/readyz", "/metrics", "/version", "/mcp", "/operations/*")
    assert len(shown) > 10
    assert {route for route in shown - served if not route[1].startswith(of_others)} == set()


@pytest.mark.parametrize("block", [one for one in blocks("python") if "ari.client" in one.values[0]])
def test_python_examples_use_what_the_client_has(block):
    assert set(re.search(r"from ari.client import (.*)", block)[1].split(", ")) <= set(client.__all__)
    assert set(re.findall(r"\bari\.(\w+)\(", block)) <= set(dir(client.Client))

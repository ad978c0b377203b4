"""`ari skills-list`: the tools that a configuration offers."""

from pathlib import Path
from typing import Annotated

import typer

from ari.host import configuring
from ari.host.arguments import JsonOption
from ari.host.context import with_runtime
from ari_shared.base.operations import SERVICES, catalogue
from ari_shared.contracts.checks import CheckSetup
from ari_shared.contracts.skills import LIST_SKILLS, SkillList, SkillListing, SkillTool


def skills_list(
    config: Annotated[Path | None, typer.Option(help="A workflow.yaml that names your skills.")] = None,
    as_json: JsonOption = False,
) -> None:
    """List ARI's own operations, then start each of your skills and list its tools. Exits 1 if one does not start."""
    chosen, settings = configuring.as_configured(config)
    request = CheckSetup(config=chosen)
    own = with_runtime(lambda runtime: runtime.call(LIST_SKILLS, request), settings).skills if chosen.skills else []
    listed = SkillList(skills=[*_built_in(chosen.disabled_tools), *own])
    typer.echo(listed.model_dump_json(indent=2) if as_json else "\n\n".join(map(_describe, listed.skills)))
    if any(skill.error for skill in own):
        raise typer.Exit(1)


def _built_in(disabled: list[str]) -> list[SkillListing]:
    listings = []
    for service in SERVICES:
        public = [one for one in catalogue().values() if one.public and one.service == service]
        tools = [SkillTool(name=one.name, description=one.summary, disabled=one.name in disabled) for one in public]
        listings += [SkillListing(name=service, description="built in", phase=[], tools=tools)] if tools else []
    return listings


def _describe(skill: SkillListing) -> str:
    phases = f" [{', '.join(skill.phase)}]" if skill.phase else ""
    lines = [f"{skill.name}{phases}" + (f": {skill.description}" if skill.description else "")]
    lines += [f"  {one.name:<35} {'(disabled) ' * one.disabled}{one.description}" for one in skill.tools]
    return "\n".join([*lines, *([f"  error: {skill.error}"] if skill.error else [])])

"""The `## Design` and `## Hypotheses` of a goal."""

import re

from ari_shared.base.errors import BadInput
from ari_shared.contracts.inputs import Goal, StatedDesign, StatedFactor, StatedHypothesis
from ari_shared.science.goal_values import command_of, items, labelled, value_of
from ari_shared.science.outline import Line, plain
from ari_shared.science.trials import filled

COMMAND = "command|run|コマンド|命令"
_SEEDS = "(number of |num |n )?seeds?"
_SETTINGS = rf"{COMMAND}|{_SEEDS}|treatment|control|factors|(primary )?metrics?"


def stated_design(lines: list[Line]) -> StatedDesign | None:
    """None if any entry is more than a name and its levels: then all of it is prose, and its order means nothing."""
    command = command_of(lines, COMMAND)
    lines = [Line(f"Control: {line.value}") if _names_control(line, lines) else line for line in lines]
    entries = [
        line
        for line in lines
        if (line.listed or (command and f"{{{line.label}}}" in command.lower()))
        and not re.fullmatch(_SETTINGS, line.label)
    ]
    factors = [factor for line in entries if (factor := _factor(line))]
    if len(factors) < len(entries) and command:
        unread = next(line for line in entries if not _factor(line))
        raise BadInput(f"in `## Design`, write a factor as `- name: level, level`, not `{unread.source}`")
    if len(factors) < len(entries) or not factors:
        return None
    for line, factor in zip(entries, factors, strict=True):
        _require_plain_levels(line, factor.levels)
    design = StatedDesign(
        command=command,
        factors=factors,
        seeds=_seeds(lines),
        treatment=value_of(lines, "treatment"),
        control=value_of(lines, "control"),
    )
    return _checked(design)


def _names_control(line: Line, lines: list[Line]) -> bool:
    """`Baseline: plain` is no factor of one level."""
    levels = (level for one in lines if one is not line and (factor := _factor(one)) for level in factor.levels)
    return line.label == "baseline" and plain(line.value) in levels


def _factor(line: Line) -> StatedFactor | None:
    """Its levels may be typed as a list of Python's is."""
    match = re.fullmatch(r"([\w-]+)\s*[:：]\s*(?:\[([^\[\]]+)\]|\{([^{}]+)\}|(.+?))\.?", plain(line.source))
    if not match:
        return None
    listed = match[2] or match[3] or match[4]
    levels = [level.strip() for level in re.split(r"[,、，]\s*(?:and |or )?| and | or ", listed)]
    levels = [re.sub(r"""^["'“‘](.+)["'”’]$""", r"\1", level) for level in levels]
    if not all(re.fullmatch(r"[^\s()]+( [^\s()]+)?", level) for level in levels):
        return None
    return StatedFactor(name=match[1], levels=levels)


def _require_plain_levels(line: Line, levels: list[str]) -> None:
    listed = re.split("[:：]", plain(line.source), maxsplit=1)[1]
    if any(re.fullmatch(r"\.{2,}|…|etc", level) or re.fullmatch(r"\d+(\.{2,}|…)\d+", level) for level in levels):
        raise BadInput(f"in `## Design`, write out every level of `{line.source}`")
    if re.search(r"\d,\d", listed) and re.search(r"[,;] |\d,0\d\d|\b\d,0\d", listed):
        raise BadInput(f"in `## Design`, commas part the levels of `{line.source}`; write numbers as 1000 and 0.5")


def _seeds(lines: list[Line]) -> int | None:
    for found in labelled(lines, _SEEDS):
        if not (
            count := re.fullmatch(
                r"([1-9]\d*)(?:\.|\s+(?!(?:and|to|through|[-–.…]+) ?\d)\D.*)?", plain(found[0].source)
            )
        ):
            raise BadInput(f"`Seeds: {found[0].source}` in the goal must say how many, as a whole number above 0")
        return int(count[1])
    return None


def _checked(design: StatedDesign) -> StatedDesign:
    levels = {factor.name: factor.levels for factor in design.factors}
    for names in ([factor.name for factor in design.factors], *levels.values()):
        if twice := [name for name in names if names.count(name) > 1]:
            raise BadInput(f"`## Design` gives {twice[0]} twice")
    if design.treatment and design.treatment not in levels:
        raise BadInput(f"`Treatment: {design.treatment}` must be one of the factors: {', '.join(levels)}")
    if design.control:
        owners = [name for name in levels if design.control in levels[name] and design.treatment in (None, name)]
        if not owners:
            raise BadInput(f"`Control: {design.control}` must be a level of {design.treatment or 'a factor'}")
        design.treatment = owners[0]
    return design


def share_command(goal: Goal) -> None:
    """A baseline's command with a `{factor}` is the design's too. The search runs it at the first levels."""
    if goal.baseline and goal.design:
        first = filled(goal.baseline.command, {factor.name: factor.levels[0] for factor in goal.design.factors})
        if first != goal.baseline.command:
            goal.design.command, goal.baseline.command = goal.design.command or goal.baseline.command, first


def stated_hypotheses(lines: list[Line]) -> list[StatedHypothesis]:
    """One to a list item, or to a line that starts with its id. Other lines continue the one above."""
    found: list[StatedHypothesis] = []
    entries = items(lines)
    for line in lines:
        text = plain(line.source)
        named = re.fullmatch(r"([A-Za-z]{1,3}\d+[a-z]?)\s*(?:[:：.)]|\s[-–—])\s*(.+)", text)
        if named:
            found.append(StatedHypothesis(id=named[1], text=named[2]))
        elif (line.listed and line.depth <= 1) or (not found and line in entries and not text.endswith(":")):
            found.append(StatedHypothesis(id=f"H{len(found) + 1}", text=text))
        elif found and (line.depth or line in entries):
            found[-1].text += f" {text}"
    ids = [one.id for one in found]
    if twice := [one for one in ids if ids.count(one) > 1]:
        raise BadInput(f"two hypotheses are both called {twice[0]}")
    return found

"""Takes the measurements again, and writes reproduced.json."""

from __future__ import annotations

import atexit
import json
import os
import random
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from ari_paper.ear.reproduce.measuring import measure, say
from ari_paper.ear.reproduce.stock import (
    add_repository,
    check_datasets,
    is_here,
    repository_files,
    search_path,
    take_stock,
)


def whole_number(name: str, default: int, least: int) -> int:
    given = os.environ.get(name) or str(default)
    if not given.isdecimal() or int(given) < least:
        sys.exit(f"{name} must be a whole number from {least} up, not {given!r}")
    return int(given)


def set_aside(nodes: list[dict[str, Any]], seed: int) -> None:
    """Whoever has the scorer needs the outputs of every run, not only the last."""
    Path("reproduced/earlier", str(seed)).mkdir(parents=True)
    for node in nodes:
        Path("reproduced", node["id"]).rename(Path("reproduced/earlier", str(seed), node["id"]))


class Reproduction:
    def __init__(self, recipe: dict[str, Any]) -> None:
        self.recipe, self.designs = recipe, self.chosen(recipe["designs"])
        take_stock(recipe)
        self.scorers = {split: one for split, one in recipe["scorers"].items() if one and is_here(one)}
        self.programs = {name: one for name, one in recipe["programs"].items() if is_here(one)}
        check_datasets([*recipe["nodes"][-1:], *self.programs.values(), *self.scorers.values()])
        if "repository" in recipe:
            self.scratch = tempfile.TemporaryDirectory()
            atexit.register(self.scratch.cleanup)
            files = repository_files(recipe["repository"], Path(self.scratch.name))
            for part in [*recipe["nodes"], *self.programs.values()]:
                add_repository(part, files, self.scorers.get(part["split"], {}).get("never", ""))
        self.path = search_path(recipe["pins"])
        self.taken: dict[tuple[str, int], dict[str, Any]] = {}
        """By cell and seed."""

    @staticmethod
    def chosen(designs: dict[str, Any]) -> dict[str, Any]:
        usual = ",".join(name for name in designs if designs[name]["usual"])
        asked = [name.strip() for name in (os.environ.get("ARI_DESIGNS") or usual or "none").split(",")]
        if set(asked) - {*designs, "all", "none"}:
            sys.exit(f"ARI_DESIGNS must be all, none, or some of: {', '.join(designs)}")
        return {name: one for name, one in designs.items() if name in asked or "all" in asked}

    def is_unscored(self, part: dict[str, Any]) -> bool:
        return bool(self.recipe["scored"]) and part["split"] not in self.scorers

    def take(self, part: dict[str, Any], seed: int, metric: str) -> dict[str, Any]:
        own = {"PATH": self.path, "ARI_SEED": str(seed), "PYTHONHASHSEED": str(seed), **part.get("variables", {})}
        values = measure(part, self.scorers.get(part["split"]), {**os.environ, **own})
        if self.is_unscored(part):
            return {}
        if metric not in values:
            sys.exit(f"The command did not report {metric}.")
        return values

    def nodes(self, seeds: range) -> dict[str, Any]:
        metric, every = self.recipe["metric"], self.recipe["nodes"]
        nodes = [node for node in every if node["role"] == "best" or is_here(node)]
        if len(nodes) < len(every):
            say("The baseline's files are not in this bundle, so it is left out.")
        report: dict[str, Any] = {node["id"]: {"role": node["role"], "runs": []} for node in nodes}
        for seed in seeds if nodes else ():
            if self.recipe["scored"] and seed > seeds[0]:
                set_aside(nodes, seed - 1)
            for node in nodes:  # in turns, so that a drifting machine favours neither
                say(f"== {node['role']} ({node['id']}), seed {seed}")
                values = self.take(node, seed, metric)
                self.taken[node["key"], seed] = {"values": values}
                report[node["id"]]["runs"] += [values] if values else []
        for node in nodes:
            if again := ", ".join(json.dumps(values[metric]) for values in report[node["id"]]["runs"]):
                say(f"{node['role']}: {metric} = {again} (recorded: {node['recorded']})")
        return report

    def trial(self, name: str, key: str, seed: int) -> dict[str, Any]:
        """One that fails is reported, and the rest go on. A time compares only with those that were taken beside it."""
        metric, is_timed = self.designs[name]["metric"], self.designs[name]["timed"]
        place = f"{name}/{key}" if is_timed else key
        if (place, seed) not in self.taken:
            cell = self.recipe["cells"][key]
            kept = f"cells/{place}/{seed}" if self.recipe["scored"] else ""
            try:
                values = self.take({**self.programs[cell["program"]], **cell, "id": kept}, seed, metric)
                self.taken[place, seed] = {"values": values}
            except SystemExit as failure:
                self.taken[place, seed] = {"values": {}, "problem": str(failure)}
        return {"cell": key, "seed": seed, "timed": is_timed, **self.taken[place, seed]}

    def design(self, name: str, seeds: range | None) -> list[dict[str, Any]]:
        design, trials = self.designs[name], []
        metric, every = design["metric"], design["cells"]
        cells = [one for one in every if self.recipe["cells"][one["key"]]["program"] in self.programs]
        if len(cells) < len(every):
            say(f"{name}: {len(every) - len(cells)} of its {len(every)} cells are left out, for want of their files.")
        for seed in (seeds or design["seeds"]) if cells else ():
            say(f"== {name}, seed {seed}")
            for cell in random.Random(seed).sample(cells, len(cells)):
                trials.append({"levels": cell["levels"], **self.trial(name, cell["key"], seed)})
        for cell in cells:
            own = [one for one in trials if one["levels"] == cell["levels"]]
            values = [one["values"][metric] for one in own if one["values"]]
            mean = f"{sum(values) / len(values):.6g}" if values else "nothing"
            failed = [one["problem"] for one in own if "problem" in one]
            note = f"; {len(failed)} of {len(own)} failed: {failed[0]}" if failed else ""
            for other in design["others"]:
                found = [one["values"][other] for one in own if isinstance(one["values"].get(other), (int, float))]
                note += f"; {other} = {sum(found) / len(found):.6g}" if found else ""
            levels = ", ".join(cell["levels"].values())
            say(f"{name}, {levels}: {metric} = {mean} (recorded: {cell['recorded']:.6g}){note}")
        return trials


def main(recipe: dict[str, Any]) -> None:
    seed, repeats = whole_number("ARI_SEED", recipe["seed"], 0), whole_number("ARI_REPEATS", 1, 1)
    seeds, is_asked = range(seed, seed + repeats), os.environ.get("ARI_SEED") or os.environ.get("ARI_REPEATS")
    Path("reproduced.json").unlink(missing_ok=True)
    again = Reproduction(recipe)
    Path("reproduced").mkdir(exist_ok=True)
    for folder in ("earlier", "cells"):
        shutil.rmtree(Path("reproduced", folder), ignore_errors=True)
    nodes = again.nodes(seeds)
    designs, firsts = {}, {name: min(one["seeds"], default=seed) for name, one in again.designs.items()}
    for name, first in firsts.items():
        # Asked for recorded seeds, each design gets its own, so that its trials can be compared one by one.
        own = range(first, first + repeats) if seed in firsts.values() else seeds
        designs[name] = again.design(name, own if is_asked else None)
    if all("problem" in one for one in again.taken.values()):
        sys.exit("Nothing could be measured.")
    Path("reproduced.json").write_text(json.dumps({"version": 1, "nodes": nodes, "designs": designs}, indent=2) + "\n")
    if recipe["scored"] and not again.scorers:
        say(f"The scorer is held out, so {recipe['metric']} is not computed here. The outputs are in reproduced/.")
    else:
        say("All values are in reproduced.json.")

"""`emit_results`: the agent names a command, and the system takes the measurement."""

import asyncio
import re
from dataclasses import dataclass

from pydantic import Field, JsonValue

from ari_shared import node_files
from ari_shared.constants import agents_texts, find_constant
from ari_shared.contract_checks import contract_warnings, violations
from ari_shared.contracts.jobs import Resources
from ari_shared.contracts.nodes import Measurement, Recipe
from ari_shared.measuring import measure
from ari_shared.operations import Request
from ari_shared.react import Episode, Observation, Tool, Use, tool
from ari_shared.results import job_output
from ari_shared.study import Study
from ari_shared.text import one_line, shorten
from ari_shared.workbench import describe_job

SAVED_TEXT = (".json", ".jsonl", ".txt", ".md", ".out", ".dat", ".yaml", ".yml")
TRIAL_DATA = (".json", ".jsonl", ".csv", ".tsv", ".dat", ".out", ".npy", ".npz", ".pkl", ".pyc", ".png")
NOT_MEASURED = "Not measured: "


class EmitResults(Request):
    """Finish: the system runs `command` on a clean copy of your files and records what it reports. Takes no values."""

    command: str = Field(min_length=1, max_length=20_000)
    """Builds, checks and measures, from scratch."""
    summary: str = ""
    """For the paper: a short sentence naming the method as built, with no numbers, then any detail."""


@dataclass(frozen=True)
class Emitter:
    study: Study

    def tool(self) -> Tool:
        return tool("emit_results", EmitResults, lambda use, given: self.emit(use, given.command, given.summary))

    async def emit(self, use: Use, command: str, summary: str, resources: Resources | None = None) -> Observation:
        store, episode = self.study.run.snapshots, use.episode
        clean = await asyncio.to_thread(
            node_files.without_outputs, store, episode.snapshot, self.study.given_files, drop_large=False
        )
        asked = resources.model_dump(exclude_defaults=True) if resources else {}
        recipe = Recipe(command=command, snapshot=clean, seconds=episode.seconds_left, resources=asked)
        taken = await self._without_saved_value(use, await self._from_scratch(use, recipe))
        seen = Observation(text="", seconds=taken.seconds, job_ids=[taken.job_id, *filter(None, [taken.scorer_job_id])])
        result: dict[str, JsonValue] = {
            "measurement": taken.model_dump(mode="json"),
            "summary": one_line(summary, 1000),
        }
        if fault := self._fault(taken):
            seen.text = f"{NOT_MEASURED}{fault}\n{describe_job(self.study.run, self.study.receipt(taken.job_id), 3000)}"
            # The evaluator may yet find the value in plain output, if nothing better comes.
            seen.result = result if episode.result is None and self._may_hold_value(taken) else None
            return seen
        warnings = contract_warnings(self.study.contract, taken)
        seen.result, seen.final = result, not warnings or use.task.config.llm.small
        seen.text = f"Measured: {shorten(str(taken.measurements), 600)}"
        if warnings:
            seen.text += "\ncontract_warnings:\n- " + "\n- ".join(warnings)
            seen.text += "\nMend these and emit again, or reply without a tool call to finish as it is."
        return seen

    async def _from_scratch(self, use: Use, recipe: Recipe) -> Measurement:
        """Without the binaries and data that trials left, unless the command needs them. They may be stale."""
        left = await asyncio.to_thread(self._left_by_trials, use.episode, recipe.snapshot)
        if left:
            bare = self.study.run.snapshots.keep(recipe.snapshot, lambda name, _: name not in left)
            taken = await measure(use.task, "from_scratch", recipe.model_copy(update={"snapshot": bare}))
            if not self._fault(taken) or self.study.receipt(taken.job_id).state == "timeout":
                return taken
        return await measure(use.task, "job", recipe)

    def _left_by_trials(self, episode: Episode, snapshot: str | None) -> set[str]:
        store, made = self.study.run.snapshots, set[str]()
        for call, seen in episode.history:
            if call.name in ("run_bash", "run_code"):
                for receipt in map(self.study.receipt, seen.job_ids):
                    made |= store.entries(receipt.output).keys() - store.entries(receipt.request.snapshot).keys()
            elif call.name in ("write_code", "edit_file"):
                made.discard(str(call.arguments.get("path")))
        entries = store.entries(snapshot)
        made = {name for name in made if not node_files.is_input(name)}
        return {name for name in made & entries.keys() if entries[name].compiled or name.endswith(TRIAL_DATA)}

    async def _without_saved_value(self, use: Use, taken: Measurement) -> Measurement:
        """A trial may have saved the very value that was then measured. It is earned if it comes without that file."""
        key, value = self.study.contract.key, taken.value(self.study.contract.key)
        if taken.problem or taken.scorer_job_id or value is None:
            return taken
        saved = {name: text for name, text in agents_texts(self.study, taken).items() if name.endswith(SAVED_TEXT)}
        holding = {name for name in saved if (one := find_constant(key, value, {name: saved[name]})) and one.certain}
        if not holding:
            return taken
        snapshot = self.study.run.snapshots.keep(taken.recipe.snapshot, lambda name, _: name not in holding)
        again = await measure(use.task, "without_saved_value", taken.recipe.model_copy(update={"snapshot": snapshot}))
        return taken if self._fault(again) else again

    def _fault(self, taken: Measurement) -> str:
        contract = self.study.contract
        if taken.problem:
            return taken.problem
        if taken.value(contract.key) is None:
            found = f" (found: {one_line(', '.join(taken.measurements))})" if taken.measurements else ""
            return f'no finite number named "{contract.key}" is in results.json or in a last line of JSON{found}'
        return "; ".join(violations(contract, taken))

    def _may_hold_value(self, taken: Measurement) -> bool:
        if taken.problem or taken.scorer_job_id or taken.measurements:
            return False
        return bool(re.search(r"\d", job_output(self.study.run, taken.job_id)))

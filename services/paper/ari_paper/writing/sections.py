"""The model's part of the writing: plan, draft, check, revise. What is still at fault after that is removed."""

import logging
import re
from collections.abc import Sequence
from functools import cached_property
from itertools import count
from typing import NamedTuple

from ari_paper.figures.curves import columns_of
from ari_paper.science.context import TABLE_ROWS
from ari_paper.science.sentences import keeping, sentences
from ari_paper.writing import dossier
from ari_paper.writing.authorship import Authorship
from ari_paper.writing.layout import Layout
from ari_paper.writing.manuscript import SECTIONS, TITLE, PaperPlan, Passages, Requirement
from ari_paper.writing.markup import is_passage
from ari_paper.writing.phrases import phrase
from ari_paper.writing.replies import changed_by
from ari_shared.agentkit.grounds import Grounds
from ari_shared.base.errors import BadInput, BadReply, BudgetSpent
from ari_shared.base.operations import Data
from ari_shared.base.prompts import templates
from ari_shared.base.text import one_line
from ari_shared.contracts.review import RubricSummary
from ari_shared.model.messages import Message, Turn, system, user
from ari_shared.runtime.task import Task
from ari_shared.store.layout import VENUE_RUBRIC

log = logging.getLogger(__name__)
render = templates(__file__)
MAX_REFERENCES = 20
LONG_TABLE = 30
PAPER_TOKENS = 12_000


class _Objection(Data):
    sentence: int
    why: str


class _Support(Data):
    sentence: int
    key: str
    passage: str


class PaperCheck(Data):
    objections: list[_Objection] = []
    citations: list[_Support] = []
    required: list[Requirement] = []


class Sentence(NamedTuple):
    place: str
    markup: str


class Writer:
    def __init__(self, task: Task, layout: Layout) -> None:
        self._task, self._layout, self._model = task, layout, task.model("paper")
        self._manuscript, self._language = layout.manuscript, phrase(layout.manuscript.language, "language")
        self._read, self._doubted = set[Sentence](), set[Sentence]()
        self.objections: dict[Sentence, str] = {}
        """What a reader of the printed text found wrong. One stands until its sentence changes."""

    async def plan(self, step: str = "plan", lacking: Sequence[str] = ()) -> None:
        """What cannot be built or printed goes back once, and is then left out."""
        tries = count()

        def check(plan: PaperPlan) -> None:
            if next(tries) == 0 and (problems := self._problems_of(plan)):
                raise ValueError("; ".join(problems))

        earlier = self._manuscript.plan
        ask = self._render("plan.md", columns_of=columns_of, lacking=lacking, earlier=earlier)
        try:
            plan = await self._model.ask(step, self._messages(ask, exhibits=False), PaperPlan, check=check)
        except (BadReply, BudgetSpent) as error:
            log.warning("the paper has no plan of the writer's: %s", error)
            return
        self._manuscript.plan = (
            earlier.model_copy(
                update={"tables": earlier.tables + plan.tables, "figures": earlier.figures + plan.figures}
            )
            if lacking
            else plan
        )

    def _problems_of(self, plan: PaperPlan) -> list[str]:
        layout = self._layout
        problems = [f"the claim {one.text!r} names no fact" for one in plan.claims if not one.facts]
        problems += [
            problem for claim in plan.claims for name in claim.facts for problem in layout.problems(_marked(name))
        ]
        for spec in plan.tables:
            try:
                rows = max(len(grid.rows) for grid in layout.tables().by_metric(spec))
            except BadInput as error:
                problems.append(f"the table {spec.name} cannot be built: {error}")
                continue
            if rows > LONG_TABLE:
                problems.append(
                    f"the table {spec.name} would run to {rows} rows, since what is too wide goes down the page: "
                    "hold or average over a factor, unless the goal requires every cell"
                )
        for at, plot in enumerate(plan.figures, 1):
            try:
                layout.plot(plot)
            except BadInput as error:
                problems.append(f"figure {at} cannot be drawn: {error}")
        return problems

    async def draft(self, places: Sequence[str]) -> Passages:
        paid = {place: text for place in places if (text := self._paid_for(place))}
        places = [place for place in places if place not in paid]
        if not places:
            return paid
        passages = self._passages(places)
        ask = self._render(
            "draft.md", places=places, passages={place: text for place, text in passages.items() if text}
        )
        return paid | await self._changes("draft", ask, passages)

    def _paid_for(self, place: str) -> str:
        """ARI 1 wrote each section by itself. A run that it left in the middle keeps those that were recorded."""
        turns = (self._task.records.get(f"{place}.{step}.0", Turn) for step in ("revise1", "revise0", "draft"))
        return next((turn.text for turn in turns if turn and turn.text and not turn.cut_off), "")

    async def revise(self, step: str, instructions: Sequence[str], places: Sequence[str]) -> Passages:
        passages = self._passages(places)
        ask = self._render("revise.md", passages=passages, instructions=instructions)
        return await self._changes(step, ask, passages)

    async def _changes(self, step: str, ask: str, passages: Passages, *, again: bool = True) -> Passages:
        """A replacement that cannot be placed goes back once, unless it is of words that the system wrote."""
        text = await self._model.write(step, self._messages(ask), max_tokens=PAPER_TOKENS)
        changed, unplaced = changed_by(text, passages, self._manuscript.language)
        authorship = Authorship(self._layout)
        missed = [f"OLD: {old} NEW: {new}" for old, new in unplaced if not authorship.is_the_systems(old)]
        if missed and again:
            requests = [f"Its old words do not stand just once, so give this change again: {one}" for one in missed]
            ask = self._render("revise.md", passages=passages | changed, instructions=requests)
            try:
                return changed | await self._changes(f"{step}.again", ask, passages | changed, again=False)
            except (BadReply, BudgetSpent) as error:
                log.warning("the writer could not give its changes again: %s", error)
        for one in missed:
            log.warning("a change of the writer's fits no single place, and is not made: %s", one_line(one, 300))
        return changed

    def faults(self) -> dict[Sentence, str]:
        found = {
            one: "; ".join(self._layout.faults(one.markup, one.place)) or self.objections.get(one, "")
            for one in self.sentences()
        }
        return {sentence: why for sentence, why in found.items() if why}

    def sentences(self) -> list[Sentence]:
        passages = self._manuscript.passages.items()
        return [Sentence(place, one) for place, text in passages for one in sentences(self._layout.normal(text))]

    def trust(self) -> None:
        """What stands now was checked when it was written."""
        self._read.update(self.sentences())

    def requests(self) -> list[str]:
        return [f'In {one.place}, "{one_line(one.markup, 600)}": {why}' for one, why in self.faults().items()]

    async def mend(self, step: str, wishes: Sequence[str] = ()) -> None:
        """Faults go back to the writer as often as the settings allow, and what is left of them is removed.

        `wishes` go with the first of them only.
        """
        for round in range(self._task.config.paper.revision_rounds):
            if not (requests := [*self.requests(), *([] if round else wishes)]):
                break
            try:
                self._manuscript.update(await self.revise(f"{step}{round}", requests, self.places()))
            except (BadReply, BudgetSpent) as error:
                log.warning("the paper's faults are removed, not mended: %s", error)
                break
            await self.check(f"{step}{round}.check")
        self.remove_faults()

    def remove_faults(self) -> None:
        faults, manuscript = self.faults(), self._manuscript
        manuscript.dropped += [f'{one.place}: "{one.markup}" ({why})' for one, why in faults.items()]
        for place in {one.place for one in faults}:
            faulty = {one.markup for one in faults if one.place == place}
            text = self._layout.normal(manuscript.passages[place])
            manuscript.update({place: keeping(text, lambda sentence, faulty=faulty: sentence not in faulty)})  # type: ignore[misc]

    def places(self) -> list[str]:
        sections = [name for name in SECTIONS if name != "related_work" or self._layout.papers]
        return [TITLE, *sections, *(one.id for one in self._layout.figures if one.origin == "model")]

    async def check(self, step: str) -> None:
        """A second reader holds each new sentence, as it prints, to the evidence and to the works that it cites."""
        layout, manuscript = self._layout, self._manuscript
        sound = [one for one in self.sentences() if not layout.faults(one.markup, one.place)]
        is_whole = not self._read or any(not one.met for one in manuscript.required)
        if not (new := [one for one in sound if one not in self._read]):
            return
        # What was objected to may have been mended by its neighbours, so it is read again among them.
        again = {one for one in self._doubted if one in sound and any(one.place == other.place for other in new)}
        self._read, self._doubted = self._read - again, self._doubted - again
        self.objections = {one: why for one, why in self.objections.items() if one not in again}
        shown = [one for one in sound if is_whole or one in new or any(one.place == other.place for other in again)]
        cited = {
            at: re.findall(r"@([\w:.-]*\w)", "".join(re.findall(r"\[@.*?\]", one.markup)))
            for at, one in enumerate(shown, 1)
            if one not in self._read
        }
        works = self._works(
            {
                key: " ".join(shown[at - 1].markup for at in cited if key in cited[at])
                for keys in cited.values()
                for key in keys
            }
        )
        numbered = [(one.place, layout.printed(one.markup), one in self._read) for one in shown]
        mending = [one.markup for one in self.sentences() if one not in sound]
        ask = self._render("check.md", numbered=numbered, works=works, is_whole=is_whole, mending=mending)
        try:
            said = await self._task.model("review").ask(step, self._messages(ask)[1:], PaperCheck, temperature=0.2)
        except (BadReply, BudgetSpent) as error:
            log.warning("no second reader checked the text, so it loses its citations: %s", error)
            said = PaperCheck(required=manuscript.required)
        supported = {
            (one.sentence, one.key.strip("@<>"))
            for one in said.citations
            if is_passage(one.passage, works.get(one.key.strip("@<>"), ""))
        }
        for at, sentence in enumerate(shown, 1):
            whys = [one.why for one in said.objections if one.sentence == at]
            whys += [
                f"nothing in the text of {key} was found to support this"
                for key in cited.get(at, ())
                if (at, key) not in supported
            ]
            if whys and sentence not in self._read:
                self.objections[sentence] = "; ".join(whys)
                self._doubted.add(sentence)
        self._read.update(shown)
        manuscript.required = said.required if is_whole else manuscript.required

    def _works(self, claims: dict[str, str]) -> dict[str, str]:
        """The text of each cited work, as far as it is at hand."""
        papers = [paper for paper in self._layout.papers if paper.key in claims]
        whole = dossier.full_texts(self._layout.study, papers)
        parts = {
            one.key: [one.title, one.abstract, *dossier.passages_about(whole.get(one.key, ""), claims[one.key])]
            for one in papers
        }
        return {key: " … ".join(filter(None, texts)) for key, texts in parts.items()}

    def _passages(self, places: Sequence[str]) -> Passages:
        captions = {one.id: one.caption for one in self._layout.figures}
        texts = captions | self._manuscript.passages
        return {place: self._layout.normal(texts.get(place, "")) for place in places}

    def _messages(self, ask: str, *, exhibits: bool = True) -> list[Message]:
        """What every call shares comes first, so that a provider can cache it."""
        planned = [user(self._render("planned.md", said=self._said()))] if exhibits else []
        return [
            system(self._render("rules.md")),
            user(self._render("evidence.md")),
            self._material,
            *planned,
            user(ask),
        ]

    @cached_property
    def _material(self) -> Message:
        layout = self._layout
        grounds = Grounds(layout.study).text(self._manuscript.profile, self._model.room)
        papers = layout.papers[:MAX_REFERENCES]
        return user(self._render("material.md", grounds=grounds, papers=papers))

    def _said(self) -> dict[str, str]:
        """What each fact of the plan prints."""
        layout, plan, said = self._layout, self._manuscript.plan, {}
        for name in dict.fromkeys(
            _marked(one) for one in [*(fact for claim in plan.claims for fact in claim.facts), *plan.facts[:40]]
        ):
            said[name] = "".join(layout.problems(name)) or layout.printed(name)
        return said

    def _render(self, template: str, **values: object) -> str:
        layout, context = self._layout, self._layout.context
        return render(
            template,
            c=context,
            s=layout.statements,
            layout=layout,
            dossier=dossier,
            manuscript=self._manuscript,
            shown=context.shown(TABLE_ROWS) if layout.statements.has_search else [],
            rubric=self._task.run.read_optional(VENUE_RUBRIC, RubricSummary),
            language=self._language,
            room=self._model.room,
            **values,
        )


def _marked(fact: str) -> str:
    return f"[[{fact.strip().strip('[]')}]]"

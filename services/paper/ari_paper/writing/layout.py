"""The paper as LaTeX: the writer's sections among the system's statements, tables and figures."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from ari_paper.figures.charts import Plot, Words
from ari_paper.figures.plots import declared
from ari_paper.science.context import Context
from ari_paper.science.findings import against_control
from ari_paper.science.numbers import SETTING, Settings
from ari_paper.science.queries import SEARCH, Query
from ari_paper.science.results import Results
from ari_paper.science.sentences import MATH, keeping, sentences
from ari_paper.writing.bibliography import bibtex
from ari_paper.writing.escape import escape, escape_code
from ari_paper.writing.grid import Grid
from ari_paper.writing.manuscript import Manuscript, Passages
from ari_paper.writing.markup import Renderer, verbatim
from ari_paper.writing.naming import with_names
from ari_paper.writing.phrases import phrase
from ari_paper.writing.statements import Statements
from ari_paper.writing.tables import Tables, usual_table
from ari_paper.writing.telling import Teller, plain
from ari_paper.writing.venues import document, venue_of
from ari_shared.base.errors import BadInput
from ari_shared.contracts.gate import Printed
from ari_shared.contracts.literature import Reference
from ari_shared.contracts.paper import Figure, PlotSpec
from ari_shared.store.study import Study

DESCRIBING = ("related_work", "method", "setup")
_REFERENCE = re.compile(r"\\ref\{(.*?)\}")
_EXCERPT = re.compile(r"```\w*\n((?:(?!```).*\n)*)```")
_VERDICTS = {"support|confirm": "supported", "refut|reject": "refuted", "inconclusive": "inconclusive"}


class Rendered(NamedTuple):
    tex: str
    bib: str
    formulas: list[str]
    printed: Printed


class Layout:
    def __init__(
        self,
        manuscript: Manuscript,
        study: Study,
        context: Context,
        figures: Sequence[Figure],
        papers: Sequence[Reference],
    ) -> None:
        self.manuscript, self.study, self.figures, self.papers = manuscript, study, figures, papers
        self.context = with_names(context, manuscript.language, manuscript.given_names)
        self.venue = venue_of(study.run, manuscript.venue)
        self.results, self.settings = Results(self.context, study.results, study.confirmation), Settings(self.context)
        self.statements = Statements(self.results, manuscript.language, self.settings, papers, study)
        self._say = self.statements.say

    def tables(self, renderer: Renderer | None = None) -> Tables:
        renderer = renderer or Renderer(Teller(self.results, self.manuscript.language))
        page, character = self.venue.page, 0.47 * (self.venue.font_size - 1)
        return Tables(renderer, column=int(page.column_width / character), page=int(page.text_width / character))

    def grids(self, tables: Tables) -> list[Grid]:
        """Those that the writer asked for, and one for each experiment whose comparisons they leave out."""
        grids: dict[str, Grid] = {}
        for spec in self.manuscript.plan.tables:
            with suppress(BadInput):  # the writer was told why
                name = re.sub(r"[^a-z0-9_]+", "_", spec.name.removeprefix("table.").lower())
                name += "_more" * (name in (SEARCH, "hypotheses"))
                grids |= {one.name: one for one in tables.by_metric(spec.model_copy(update={"name": name}))}
        for analysis in self.results.analyses:
            shown = {
                one.level for grid in grids.values() for one in grid.shows if one.analysis is analysis and one.against
            }
            has_table = any(one.analysis is analysis for grid in grids.values() for one in grid.shows)
            if (
                has_table
                and analysis is self.statements.confirmation
                and self.context.outcome == "gain"
                and not analysis.arms[2:]
            ):
                continue  # its one comparison is in the abstract
            if not shown or not shown.issuperset(one.level for one in against_control(analysis)):
                name = "confirmation" if analysis is self.statements.confirmation else analysis.design.name
                name += "_all" * (name in grids)
                with suppress(BadInput):  # every trial failed, which is reported in words
                    grids |= {one.name: one for one in tables.by_metric(usual_table(analysis, name))}
        predictions = tables.predictions()
        search = [tables.search(self.statements.descriptions)] if self.statements.has_search else []
        return [*grids.values(), *([predictions] if predictions else []), *search]

    def plot(self, spec: PlotSpec) -> Plot:
        return declared(spec, self.results.analyses, Words(self.context, self.manuscript.language))

    def plots(self) -> list[Plot]:
        """Those that the writer asked for."""
        found = []
        for spec in self.manuscript.plan.figures:
            with suppress(BadInput):  # the writer was told why
                found.append(self.plot(spec))
        return found

    def replan(self) -> None:
        """After the plan or the figures have changed."""
        self.__dict__.pop("labels", None)

    @cached_property
    def labels(self) -> dict[str, str]:
        def reference(word: str, label: str) -> str:
            return f"{self._say(word)}~\\ref{{{label}}}"

        labels = {figure.id: reference("figure", _label(figure)) for figure in self.figures}
        labels |= {f"table.{grid.name}": reference("table", f"tab:{grid.name}") for grid in self.grids(self.tables())}
        return labels | ({"appendix": reference("appendix", "app:code")} if self.statements.listings else {})

    def renderer(self) -> Renderer:
        papers, width = {paper.key: paper for paper in self.papers}, 50 if self.venue.columns == 2 else 88
        teller = Teller(self.results, self.manuscript.language)
        return Renderer(teller, papers, self.labels, self.manuscript.broken_math, width)

    def normal(self, markup: str) -> str:
        """A paragraph on one line, and a readable name for each of the run's own."""
        if "```" not in markup:
            markup = re.sub(r"(?m)^((?!#).*\S) *\n(?! *(?:[-*]|\d+[.)]) |[#|]|\s*$) *", r"\1 ", markup)
        keys = [key for key in self.context.names if key in self.context.by_id or re.fullmatch(r"\w+_\w+", key)]
        raw = "|".join(map(re.escape, keys)) or "(?!)"

        def named(found: re.Match[str]) -> str:
            if not found["key"]:
                return found[0]
            name = self.context.called(found["key"])
            name = f"{found['the']}{name.removeprefix('the ')}" if found["the"] else name
            starts = not markup[: found.start()].strip() or re.search(r"(?:[.!?] |\n)\Z", markup[: found.start()])
            return name[0].upper() + name[1:] if starts else name

        pattern = r"(?s:```.*?```)|\[\[.*?\]\]|\$[^$\n]+\$"
        pattern += rf"|(?P<the>\b[Tt]he )?(?<![A-Za-z0-9_`])(`?)(?P<key>{raw})\2(?![A-Za-z0-9_`])"
        return re.sub(pattern, named, markup)

    def faults(self, sentence: str, place: str) -> list[str]:
        """Why it may not be printed there, in words for the writer."""
        if excerpt := _EXCERPT.fullmatch(sentence.strip()):
            known = {line for name, text in self.statements.code.items() for line in _quotable(name, text)}
            foreign = [line for line in excerpt[1].splitlines() if _unindented(line) not in known | {"", "..."}]
            return [f"{line.strip()!r} is no line of the reported code" for line in foreign[:3]]
        renderer = self.renderer()
        renderer.inline(self.settings.declared(sentence))
        describes, glossed = place in DESCRIBING, set[str]()
        if MATH.search(sentence):
            glossed = self.settings.glossed("\n".join([*self.manuscript.passages.values(), sentence]))
        found = self.settings.faults(sentence, describes=describes, glossed=glossed)
        found += self.settings.tallies(sentence, describes=describes)
        faults = [*renderer.problems, *(f"{sentence[one.start : one.end]!r} {one.why}" for one in found)]
        typed = re.sub(r"\[\[.*?\]\]", "", sentence)
        if self._quotes_data(SETTING.sub(r"\1", sentence)):
            faults.append("it quotes the user's data, which is withheld")
        said = {verdict for stem, verdict in _VERDICTS.items() if re.search(rf"\b(?:{stem})", typed)}
        for analysis, one in self.statements.hypotheses:
            is_denied = bool(re.search(r"\b(?:not|neither|nor|cannot)\b", typed))
            if (
                said
                and re.search(rf"\b{re.escape(one.id)}\b", typed)
                and (analysis.verdicts[one.id] in said) == is_denied
            ):
                faults.append(f"a verdict is typed in: write [[{one.id}]], which prints it")
        return list(dict.fromkeys(faults))

    def _quotes_data(self, sentence: str) -> bool:
        """Four plain words in a row may be anybody's, so there must be more than those."""
        quotes = self.statements.quotes
        if (pieces := quotes.rows_in(sentence)) != 1:
            return pieces > 1
        return not any(quotes.rows_in(words) for words in re.findall(r"\b[A-Za-z][a-z]*(?: [a-z]+)+", sentence))

    def problems(self, markup: str, place: str = "results") -> list[str]:
        return [fault for sentence in sentences(self.normal(markup)) for fault in self.faults(sentence, place)]

    def sound(self, markup: str, place: str) -> str:
        """Less each sentence with a fault. Nothing else of the writer's reaches the page, in any mode of the gate."""
        return self.settings.declared(keeping(self.normal(markup), lambda sentence: not self.faults(sentence, place)))

    def printed(self, markup: str) -> str:
        """As a reader would see it."""
        return plain(self.renderer().inline(self.settings.declared(markup))).strip()

    def numbering(self) -> dict[str, str]:
        """By what the PDF calls a table or a figure, its markup."""
        names = {_target(latex): name for name, latex in self.labels.items()}
        tex, found = self.render().tex, dict[str, str]()
        for word, kind in (("table", "tab"), ("figure", "fig")):
            captions = re.findall(rf"\\begin\{{{word}\*?\}}.*?\{{({kind}:\w+)\}}", tex, re.DOTALL)
            found |= {f"{self._say(word)} {at}": f"[[{names[label]}]]" for at, label in enumerate(captions, 1)}
        return found

    def render(self) -> Rendered:
        manuscript, renderer = self.manuscript, self.renderer()
        tables = self.tables(renderer)
        grids = self.grids(tables)
        floats = {f"tab:{grid.name}": tables.latex(grid) for grid in grids}
        floats |= {
            _label(figure): _figure_environment(figure, renderer.inline(self.caption(figure)), _label(figure))
            for figure in self.figures
        }
        own = {name: self.sound(text, name) for name, text in manuscript.passages.items()}
        history = ["tab:search", *(_label(one) for one in self.figures if one.name == SEARCH)]
        late = [floats.pop(label) for label in history if label in floats and self.results.analyses]
        further = {label: floats.pop(label) for label in self._passed_over(own, grids) if label in floats}
        body = list(filter(None, self._body(renderer, own, floats)))
        bib = bibtex([paper for paper in self.papers if paper.key in renderer.cited], manuscript.language)
        if bib:
            body.append("\\bibliographystyle{unsrtnat}\n\\bibliography{refs}")
        body += self._appendix(renderer, further, late)
        title = "" if "[[" in manuscript.title or self.problems(manuscript.title) else self.sound(manuscript.title, "")
        title = title or self.statements.own_words(self.context.title) or self._say("title")
        author = self._say("anonymous") if self.venue.anonymous else manuscript.author or self._say("author")
        title, author = renderer.inline(title), escape(" ".join(author.split()))
        tex = document(self.venue, manuscript.language, title, author, "\n\n".join(body), bib)
        used = set(re.findall(r"% CLAIM:(\w+):(\w+)", tex))
        words = plain(tex)
        names = {
            *self.context.names.values(),
            *(words[start:end] for start, end in self.settings.versions.spans(words)),
        }
        printed = Printed(
            assertions=[renderer.teller.assertions[id] for id in sorted({id for _, id in used})],
            cells={claim: tables.cells[claim] for claim, _ in sorted(used) if claim in tables.cells},
            names=sorted(name for name in names if re.search(r"\d", name)),
        )
        return Rendered(tex, bib, renderer.formulas, printed)

    def _passed_over(self, own: Passages, grids: list[Grid]) -> list[str]:
        """The floats that the writer does not refer to, where another shows the same experiment or the text does."""
        renderer = self.renderer()
        cited = set(_REFERENCE.findall(renderer.blocks("\n\n".join(own.values()))))
        if not cited:
            return []
        shown = [*renderer.teller.told, *(one for grid in grids if f"tab:{grid.name}" in cited for one in grid.shows)]
        covered = {one.analysis for one in shown}
        tables = [grid for grid in grids if grid.name != "hypotheses" and grid.shows]
        labels = [f"tab:{grid.name}" for grid in tables if grid.shows[0].analysis in covered]
        if any(label.startswith("fig:") for label in cited):
            labels += [_label(one) for one in self.figures if one.kind == "plot"]
        return [label for label in labels if label not in cited]

    def _body(self, renderer: Renderer, own: Passages, floats: dict[str, str]) -> Iterator[str]:
        say, statements, brief = self._say, self.statements, self.manuscript.brief

        def section(name: str, *parts: str, command: str = "section") -> str:
            text = _with_floats("\n\n".join(renderer.blocks(part) for part in parts if part), floats)
            return f"\\{command}{{{say(f'name_{name}')}}}\n{text}" if text else ""

        abstract = re.sub(r"(?m)^#.*", "", own["abstract"]).strip()
        told, verdicts = self._told(abstract)
        answers = (verdicts or any(one.against for one in told)) and self.context.outcome in ("gain", "study")
        parts = [abstract or say("abstract"), "" if answers else say("finding"), say("supplied")]
        yield f"\\begin{{abstract}}\n\\noindent {renderer.inline(' '.join(parts))}\n\\end{{abstract}}"
        if own["introduction"] and not brief:
            yield section("introduction", own["introduction"])
        else:
            yield section("introduction", say("task"), own["introduction"], say("approach"))
        yield section("related_work", own["related_work"] or (say("related_work") if statements.references else ""))
        yield section("method", say("method") if brief or not own["method"] else "", own["method"])
        yield from (floats.pop(_label(one)) for one in self.figures if one.kind == "svg" and _label(one) in floats)
        yield section("setup", own["setup"], say("setup"))
        results = own["results"] or say("results")
        later = (results, say("verdicts"), own["discussion"], own["limitations"], own["conclusion"])
        cited = renderer.blocks("\n\n".join(later))
        yield section("results", results, self._see_also([label for label in floats if f"{{{label}}}" not in cited]))
        yield section("verdicts", say("verdicts"), command="subsection")
        untold = statements.untold(self._told("\n\n".join([results, own["discussion"]]))[0])
        yield section("negative", untold, say("failed_cells"), command="subsection")
        yield section("discussion", own["discussion"])
        yield section("limitations", own["limitations"], say("limitations"))
        yield section("conclusion", own["conclusion"] or say("finding"))
        yield from floats.values()
        yield section("statement", say("statement", written_by_model=any(own.values())), command="section*")

    def _see_also(self, labels: Collection[str]) -> str:
        names = {_target(latex): f"[[{name}]]" for name, latex in self.labels.items()}
        return self._say("see_also", floats=[names[label] for label in labels]) if labels else ""

    def _told(self, markup: str) -> tuple[list[Query], list[str]]:
        renderer = self.renderer()
        renderer.blocks(markup)
        return renderer.teller.told, renderer.teller.verdicts

    def caption(self, figure: Figure) -> str:
        """Markup. The system's own is true as it stands."""
        if figure.origin == "standard":
            return self.statements.as_it_stands(figure.caption)
        caption = self.sound(self.manuscript.captions.get(figure.id, ""), figure.id)
        caption = caption or self.settings.declared(
            self.settings.without_unsupported(self.normal(figure.caption)), every=True
        )
        source = phrase(self.manuscript.language, "picture_figure", c=self.context) if figure.kind == "picture" else ""
        return caption if source in caption else f"{caption} {self.normal(source)}"

    def _appendix(self, renderer: Renderer, further: dict[str, str], history: list[str]) -> list[str]:
        """The code comes first, since a float never moves back and so cannot land inside it."""
        parts = []
        if self.statements.listings or self.statements.command:
            parts += [f"\\section{{{self._say('name_code')}}}\n\\label{{app:code}}", renderer.blocks(self._say("code"))]
        for name, text in self.statements.listings.items():
            parts.append(f"\\subsection*{{\\texttt{{{escape_code(name)}}}}}\n{verbatim(text, renderer.width)}")
        if further:
            parts += [f"\\section{{{self._say('name_further')}}}", renderer.blocks(self._see_also(further))]
            parts += further.values()
        if self.statements.has_search and (history or self.context.failures):
            parts += [f"\\section{{{self._say('name_history')}}}", renderer.blocks(self._say("history")), *history]
        return ["\\appendix", *parts] if parts else []


def _with_floats(latex: str, floats: dict[str, str]) -> str:
    """Each follows the paragraph that first refers to it, and leaves `floats`. So they are numbered as cited."""
    parts, cited = [], []
    for paragraph in latex.split("\n\n"):
        parts.append(paragraph)
        cited += _REFERENCE.findall(paragraph)
        if "".join(parts).count("\\begin{") <= "".join(parts).count("\\end{"):
            parts += [floats.pop(label) for label in dict.fromkeys(cited) if label in floats]
    return "\n\n".join(parts)


def _unindented(line: str) -> str:
    """A diff's mark stays."""
    return re.sub(r"^([+-]?)\s*", r"\1", line.strip())


def _quotable(name: str, text: str) -> list[str]:
    """What a patch added may also be quoted without its mark, but not what it removed."""
    lines = text.splitlines()
    added = [line[1:] for line in lines if line.startswith("+")] if name.endswith(".patch") else []
    return [_unindented(line) for line in [*lines, *added]]


def _target(reference: str) -> str:
    return reference.rpartition("{")[2].rstrip("}")


def _label(figure: Figure) -> str:
    return figure.id.replace("_", ":")


def _figure_environment(figure: Figure, caption: str, label: str) -> str:
    """At the size at which it was drawn. `caption` is LaTeX."""
    name, place = ("figure*", "tbp") if figure.wide else ("figure", "!htbp")
    height = 0.3 if figure.kind == "picture" else 0.85
    size = f"width={figure.share or 0.8:g}\\linewidth,height={height}\\textheight,keepaspectratio"
    lines = [
        f"\\begin{{{name}}}[{place}]",
        "\\centering",
        f"\\includegraphics[{size}]{{{figure.pdf}}}",
        f"\\caption{{{caption}}}",
        f"\\label{{{label}}}",
        f"\\end{{{name}}}",
    ]
    return "\n".join(lines)

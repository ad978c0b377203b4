"""A fact in words. It is printed with its subject and its direction, so that it cannot be hung on something else.

A sentence that has just named the subject, the metric or a condition is not made to say it twice.
"""

import re
from dataclasses import dataclass, field, replace

from ari_paper.science.context import Fact
from ari_paper.science.findings import hypotheses
from ari_paper.science.numbers import NUMBER
from ari_paper.science.queries import Query, parse
from ari_paper.science.results import Results
from ari_paper.writing.escape import escape
from ari_paper.writing.phrases import joined, sources
from ari_shared.base.errors import BadInput
from ari_shared.config.paper import Language
from ari_shared.contracts.designs import Levels
from ari_shared.contracts.gate import Assertion
from ari_shared.science.declared_settings import MARK
from ari_shared.science.findings import far_end
from ari_shared.science.statistics import repeats_exactly

FACT_END = "\1"
"""Stands after each earlier fact in the words that a sentence has said so far."""
_CLAUSE = re.compile(rf"[,;:({FACT_END}*]|\b(?:and|but|while|whereas|against|versus|that|because|although)\b", re.I)
_VERBS = (
    "has|had|reache[sd]|takes|took|achieve[sd]|score[sd]|attain(?:s|ed)|needs|needed|gives|gave|yield(?:s|ed)"
    "|average[sd]|obtain(?:s|ed)|sustain(?:s|ed)|record(?:s|ed)|runs in|ran in|finishe[sd] in"
)
_MEASURING = (
    r"\s*(?:an?|each|one|the|this|our) (?:(?:single|full|whole|timed|random\w*) )?"
    r"(?:run|pass|call|trial|check|test|comparison|measurement|benchmark|experiment|follow-up)"
    r"(?: (?:over|through|on) [\w -]+|(?<=comparison) (?:with|against) (?P<compared>[\w -]+))? "
)
"""A subject that is an act of measuring, and so passes for no program."""


def number(text: str) -> str:
    mantissa, _, power = text.lower().partition("e")
    latex = mantissa.replace(",", "{,}")
    if power:
        latex = f"{latex}\\times10^{{{int(power)}}}"
    elif found := re.fullmatch(r"10\^\{?(-?\d+)\}?", latex):
        latex = f"10^{{{found[1]}}}"
    return f"${latex}$" if "^" in latex or latex.startswith(("-", "+")) else latex


def with_marks(text: str) -> str:
    """Each of its numbers gets the mark that asks the gate to find it among the run's settings."""
    latex, done = "", 0
    for found in NUMBER.finditer(text):
        latex += f"{escape(text[done : found.start()])}{number(found[0])}{MARK}\n{{}}"
        done = found.end()
    return latex + escape(text[done:])


def plain(latex: str) -> str:
    """What ARI's own LaTeX prints, nearly. A formula with commands stays as it is."""
    text = re.sub(r"(?<!\\)%.*\n?", "", latex.replace("\\pm", "±").replace("\\times", "×").replace("\\,", " "))
    text = re.sub(r"\\(?:ref|cite)\{(.*?)\}", r"<\1>", text.replace("~", " "))
    text = text.replace("\\textless", "<").replace("\\textgreater", ">")

    def shown(found: re.Match[str]) -> str:
        formula = found["formula"] or ""
        return formula if "\\" in formula else re.sub("[{}$]", "", formula) or found["escaped"] or ""

    markup = r"(?s)(?P<formula>\$[^$]+\$|\\\[.*?\\\])|\\(?P<escaped>[$%&#_{}])|\\[A-Za-z]+|[{}\\]"
    return re.sub(r"\s+", " ", re.sub(markup, shown, text))


@dataclass
class Teller:
    """Gives LaTeX, and notes what it has printed."""

    results: Results
    language: Language
    assertions: dict[str, Assertion] = field(default_factory=dict)
    told: list[Query] = field(default_factory=list)
    verdicts: list[str] = field(default_factory=list)
    paragraph: str = ""
    """As far as it has been printed. It need not say twice which data and which metric it is about."""

    def __post_init__(self) -> None:
        self.context = self.results.context

    def tell(self, name: str, before: str = "", after: str = "") -> str:
        """`before` and `after` are the rest of its sentence. Raises `BadInput`, in words for the writer."""
        for analysis, hypothesis in hypotheses(self.results):
            if hypothesis.id == name:
                self.verdicts.append(name)
                return self._words(f"verdict_{analysis.verdicts[name]}", id=with_marks(name))
        query = parse(self.context, self.results.analyses, name)
        latex = self._comparison(query, before) if query.against else self._value(query, before, after)
        self.told.append(query)
        is_first = not before.strip(" *#") and latex.split()[0].islower() and latex[0].isascii()
        return latex[0].upper() + latex[1:] if is_first else latex

    def printed(self, fact: Fact, *, with_unit: bool = True, claim: str = "") -> str:
        """On a source line of its own, followed by its anchor."""
        assertion = fact.assertion
        self.assertions[assertion.id] = assertion.model_copy(update={"claim_id": "", "value": None})
        unit = {"": "", "%": r"\%", "×": r"$\times$"}.get(fact.unit, f"\\,{escape(fact.unit)}") if with_unit else ""
        return f"%\n{number(fact.number)}{unit}% CLAIM:{claim or assertion.claim_id}:{assertion.id}\n{{}}"

    def p_value(self, query: Query, claim: str = "") -> tuple[str, str]:
        """Its relation, and its number."""
        fact = self.results.compared(query, "p" if _is_uncorrected(query) else "p_adjusted")
        return "<" if (fact.assertion.value or 0) < 0.001 else "=", self.printed(fact, claim=claim)

    def conditions(self, where: Levels) -> str:
        parts = (
            self._words("condition", link=self.context.links.get(factor, "with"), level=self._name(level, factor))
            for factor, level in where.items()
        )
        return "".join(parts)

    def averaged(self, factors: list[str]) -> str:
        return self._words("averaged", factors=joined(self.language, map(self._name, factors))) if factors else ""

    def _words(self, name: str, /, **latex: str) -> str:
        return sources(self.language)[f"tell_{name}"].format(**latex)

    def _name(self, word: str, factor: str = "") -> str:
        return with_marks(self.context.called(word, factor))

    def _pattern(self, word: str, factor: str = "") -> str:
        return rf"(?:the )?{re.escape(self.context.called(word, factor).removeprefix('the '))}"

    def _last_named(self, words: list[str], text: str, factor: str = "") -> str | None:
        return next(reversed(self._named(words, text, factor)), None)

    def _named(self, words: list[str], text: str, factor: str = "") -> list[str]:
        """Those of these that the text names, in its order. "Hopping" is not named by "basin hopping"."""
        every = sorted((name.removeprefix("the ") for name in self.context.names.values()), key=len, reverse=True)
        names = re.findall(rf"(?<![A-Za-z0-9])(?:{'|'.join(map(re.escape, every))})(?![A-Za-z0-9])", text, re.I)
        own = {self.context.called(word, factor).removeprefix("the ").lower(): word for word in words}
        return [own[name.lower()] for name in names if name.lower() in own]

    def _unsaid(self, query: Query, before: str) -> Levels:
        factors = {one.name: one.names for one in query.analysis.design.factors} if query.analysis else {}

        def is_said(name: str, level: str) -> bool:
            """In its clause, or as a condition: "Wine is small, and the lead is …" does not confine the lead to it."""
            is_condition = plain(self.conditions({name: level})).strip().lower() in before.lower()
            return self._last_named(factors[name], before if is_condition else _CLAUSE.split(before)[-1], name) == level

        return {name: level for name, level in query.where.items() if not is_said(name, level)}

    def _where(self, query: Query, before: str, *, is_mean: bool = True, has_evidence: bool = False) -> str:
        """Evidence says itself that it is a follow-up's."""
        averaged = self._pooled(query, before) * is_mean
        # The main study's values bear no mark, so each sentence with a follow-up's must.
        data = self.data(query, before if _is_follow_up(query) else self.paragraph)
        data = "" if has_evidence and data == self._words("other_data") else data
        where = self.conditions(self._unsaid(query, before)) + data
        return where + averaged * (plain(averaged).strip("( )") not in before)

    def _pooled(self, query: Query, before: str) -> str:
        """Spelled out if the sentence names a condition that it would seem to be about."""
        factors = [one for one in query.analysis.design.factors if one.name in query.pooled] if query.analysis else []
        is_misleading = any(self._last_named(one.names, before, one.name) for one in factors)
        return self._words("pooled") if factors and not is_misleading else self.averaged(query.pooled)

    def data(self, query: Query, before: str = "") -> str:
        """A follow-up's value says so, and with test data any says which data it is from, unless `before` just has."""
        design = query.analysis.design if query.analysis else None
        if not self.results.has_test_data and not (design and design.purpose == "review"):
            return ""
        which = "search_data"
        if design and design.split == "test":
            which = "test_data"
        elif design and design.purpose == "review":  # its harness may make its own inputs
            which = "other_data"
        signs = {name: sources(self.language)[f"sign_{name}"] for name in ("search_data", "test_data", "other_data")}
        said = [
            found.lastgroup for found in re.finditer("|".join(map("(?P<{}>{})".format, signs, signs.values())), before)
        ]
        return "" if said[-1:] == [which] else self._words(which)

    def _value(self, query: Query, before: str, after: str) -> str:
        results, form, clause = self.results, query.form or "mean", _CLAUSE.split(before)[-1]
        latex = self.printed(results.value(query, "mean" if form == "ci" else form))
        if form == "ties":
            latex = self._words("ties", value=latex, n=self.printed(results.value(query, "n")))
        elif form == "failed":
            latex = self._words("failures", value=latex)
        elif form != "n" and self._last_named(self.context.metrics, before) != query.metric:
            if other := self._last_named(self.context.metrics, clause):
                raise BadInput(
                    f"it is {self.context.called(query.metric)}, and its clause speaks of {self.context.called(other)}"
                )
            metric = self._name(query.metric)
            latex = self._words("measure", a=_article(metric), metric=metric, value=latex).lstrip()
        is_constant = form in ("mean", "ci", "min", "max") and _never_varies(query)
        if query.analysis is None:
            kind = "supplied" if self.context.supplied else "single"
            is_said = self._words(kind, value="").strip() in before
            latex = latex if is_said else self._words(kind, value=latex)
        elif is_constant or (form == "ci" and repeats_exactly(results.values(query))):
            latex = self._words("exact", value=latex)
        elif form == "ci":
            low, high = (self.printed(results.value(query, end), with_unit=False) for end in ("low", "high"))
            latex = self._words("interval", value=latex, low=low, high=high)
        elif form not in ("mean", "ties", "failed"):
            latex = self._words(form, value=latex)
        if not (self._is_its_own_subject(query) or self._names_its_subject(query, clause, after)):
            latex = self._words("subject", value=latex, name=self._name(query.level, query.factor))
        latex += self._where(query, before, is_mean=not is_constant and form not in ("n", "failed"))
        return latex + self._words("together") * (form == "failed" and bool(query.pooled))

    def _is_its_own_subject(self, query: Query) -> bool:
        """A metric that only one of several programs measured, such as that of a control which it ran."""
        having = [one for one in self.context.configurations if query.metric in one.measurements]
        return query.analysis is None and len(having) == 1 < len(self.context.configurations)

    def _names_its_subject(self, query: Query, clause: str, after: str) -> bool:
        """Only "NAME reaches [[fact]]" and "[[fact]] for NAME" do. Anything else in their place is refused."""
        if self.language != "en":
            return False
        own, metric = self._pattern(query.level, query.factor), self._pattern(query.metric)
        between = rf"(?: (?:only|just|an?|mean|of|{metric}))* $"
        levels = [*self.context.by_id, *(level for levels in self.context.factors.values() for level in levels)]
        following = re.match(r" for ((?:(?! (?:and|on|in|with|at|to|against)\b)[^,.;:()\[])+)", after)
        if re.match(rf"\s*{own}(?: (?:also |still |only )?(?:{_VERBS}))?{between}", clause, re.I):
            return True
        acts = re.search(rf"\b(?:{_VERBS}){between}", clause, re.I)
        subject = clause[: acts.start()] if acts else ""
        is_another = bool(acts and not re.search(metric, subject, re.I))
        if act := re.fullmatch(_MEASURING, subject, re.I):
            is_another = bool(self._named(levels, subject.removesuffix(f"{act['compared']} ")))
        is_another |= any(re.fullmatch(rf"\s*{self._pattern(one)} ", clause, re.I) for one in levels)
        if not is_another and re.match(rf" for {own}(?= ?[,.;:()]| and| on| in| to| against|$)", after, re.I):
            return True
        conditions = "|".join(self._pattern(level, factor) for factor, level in query.where.items())
        if is_another or (following and not re.fullmatch(conditions, following[1].strip(), re.I)):
            name = self.context.called(query.level, query.factor)
            raise BadInput(f'it is the value of "{name}", so no other words may stand for its subject')
        return False

    def _comparison(self, query: Query, before: str) -> str:
        if query.analysis is None:
            first, second = (self._value(replace(one, against=""), "", "") for one in (query, query.control))
            return self._words("unconfirmed", first=first, second=second)
        results, metric = self.results, self._name(query.metric)
        found, way = results.comparison(query), results.way(query) or results.leans(query)
        parts = {"level": self._name(query.level, query.factor), "against": self._name(query.against, query.factor)}
        parts |= {"metric": metric, "where": self._where(query, before)}
        if query.form == "missed":
            value = self.printed(results.compared(query, far_end(query.analysis.design, found)))
            parts["where"] = self.conditions(query.where)
            return self._words("missed_change" if query.minus_where else "missed", value=value, **parts)
        if query.form == "count":
            if not query.pooled:
                raise BadInput("it averages over no conditions, so there are none to count")
            counts = {part: self.printed(results.counted(query, part)) for part in ("lower", "higher", "cells")}
            return self._words("count", **parts | {"where": self._where(query, before, is_mean=False)}, **counts)
        parts |= {"way": self._words("higher" if way > 0 else "lower"), "evidence": self._evidence(query, before)}
        is_same = found.exact and found.p == 1
        is_mean = not (_never_varies(query) and _never_varies(query.control))
        parts["where"] = self._where(query, before, is_mean=is_mean, has_evidence=not is_same)
        if query.minus_where:
            varied = {name: level for name, level in query.minus_where.items() if level != query.where[name]}
            held = replace(query, where={name: level for name, level in query.where.items() if name not in varied})
            parts |= {"here": self.conditions({name: query.where[name] for name in varied})}
            parts |= {"there": self.conditions(varied), "where": self._where(held, before, has_evidence=True)}
            parts["where"] = parts["where"].replace(" (", ", ").replace(")", "")
            if before.count("(") > before.count(")"):
                return self._words("aside_interaction", **parts)
            return self._words("interaction" if way else "no_interaction", **parts)
        if is_same:
            return self._words("same", **parts)
        if results.way(query) and query.form:
            formulas = {"percent": ("relative_reduction_percent", "relative_increase_percent")}
            formula = formulas.get(query.form, ("relative_speedup", "relative_gain"))[way > 0]
            amount = results.relative(query, formula)
            parts["way"] = self._words("amount", amount=self.printed(amount), way=parts["way"])
            parts["a"] = "an" if re.match(r"8|1[18](?!\d)", amount.number) else "a"
        if before.count("(") > before.count(")") or before.count("（") > before.count("）"):
            # Only the primary metric goes without saying: the words before the bracket may be about another.
            only = query.metric if query.analysis.table.metrics == [query.metric] else None
            if (
                (self._last_named(self.context.metrics, self.paragraph) or only)
                == query.metric
                == self.context.metric.key
            ):
                parts["metric"] = ""
            parts["where"] = parts["where"].replace(" (", ", ").replace(")", "") if query.pooled else parts["where"]
            parts["metric"] = parts["metric"] and self._words("aside_metric", metric=metric)
            parts["versus"] = "against" if found.on_logs and not found.exact else "minus"
            if "a" in parts:
                return self._words("aside_amount", **parts)
            parts |= self._sides_said(query, before)
            return self._words("aside" if way else "aside_unclear", **parts).lstrip(" ,:")
        if averaged := self._pooled(query, before):
            parts["where"] = parts["where"].replace(
                averaged, averaged.replace(" (", " " if averaged == self._words("pooled") else ", ").replace(")", "")
            )
        parts = {"a": "a"} | parts if _article(metric) else parts | {"a": ""}
        told = self._words("tentative" if results.leans(query) else "clear" if way else "unclear", **parts)
        return told.replace("  ", " ")

    def _sides_said(self, query: Query, before: str) -> dict[str, str]:
        """Brackets leave out the first side, or both, after words that name just those and in that order."""
        assert query.analysis
        levels = next(one.names for one in query.analysis.design.factors if one.name == query.factor)
        named = self._named(levels, before.rpartition(FACT_END)[2], query.factor) if self.language == "en" else []
        if named == [query.level, query.against]:
            return {"level": "", "versus": "", "against": ""}
        return {"level": "", "versus": "against"} if named == [query.level] else {}

    def _evidence(self, query: Query, before: str) -> str:
        results, found = self.results, self.results.comparison(query)
        effect = self.printed(results.compared(query, "effect"))
        if found.exact:
            parts = [self._words("exact", value=effect)]
        elif found.on_logs:
            value, low, high = (self.printed(results.ratio(query, part)) for part in ("mean", "low", "high"))
            # A factor or a percentage is of the two means, and so is not quite this ratio.
            words = "paired_ratio" if query.form and results.way(query) else "ratio"
            parts = [self._words(words, value=value, low=low, high=high)]
        else:
            low, high = (self.printed(results.compared(query, end), with_unit=False) for end in ("low", "high"))
            parts = [self._words("effect", value=effect, low=low, high=high)]
        if not results.is_declared(query):
            is_unsaid = _is_follow_up(query) and not re.search(sources(self.language)["sign_other_data"], before)
            parts.append(self._words("follow_up" if is_unsaid else "exploratory"))
        elif not found.exact:
            relation, p = self.p_value(query)
            parts.append(self._words("raw_p" if _is_uncorrected(query) else "p", relation=relation, p=p))
        parts += [self._words("fails_correction")] * bool(results.leans(query))
        parts += [self._words("failed")] * bool(found.failed) + [self._words("mixed")] * results.is_mixed(query)
        return self._words("semicolon").join(parts)


def _never_varies(query: Query) -> bool:
    """Every trial, in each of its conditions, gave the same value."""
    if query.analysis is None:
        return False
    values = query.analysis.table.values(query.metric, query.cell)
    return len(values) == len(query.analysis.table.trials(query.cell)) and repeats_exactly(values)


def _is_follow_up(query: Query) -> bool:
    return bool(query.analysis and query.analysis.design.purpose == "review")


def _article(word: str) -> str:
    if re.fullmatch(r"[a-z ]+[^sui]s", word) and not re.search(r" (?:of|per|in|to) |bias", word):
        return ""  # a plural
    return "an" if re.match(r"[aeio]|u(?!ni|s|t)|[AEFHILMNORSX][A-Z\d]", word) else "a"


def _is_uncorrected(query: Query) -> bool:
    """ARI 1 divided its level among the candidates instead."""
    return bool(query.analysis and query.analysis.design.test == "welch_one_sided")

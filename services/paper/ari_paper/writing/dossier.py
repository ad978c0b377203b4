"""What the writer is shown of a run: a line for each comparison that matters. It asks for the rest by name."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from ari_paper.science.findings import against_control, answerable, metrics_of
from ari_paper.science.queries import Query, spelled
from ari_paper.science.results import Results
from ari_shared.base.errors import BadInput
from ari_shared.base.pdf import pdf_text
from ari_shared.base.text import read_text
from ari_shared.contracts.designs import Hypothesis
from ari_shared.contracts.literature import Reference
from ari_shared.science.analysis import Analysis
from ari_shared.science.statistics import repeats_exactly
from ari_shared.store import layout
from ari_shared.store.node_files import LARGE_BYTES
from ari_shared.store.study import Study

MAX_LINES = 70
PASSAGE_CHARS, PASSAGES = 700, 3


def overview(results: Results, analysis: Analysis) -> list[str]:
    treatment, metrics = analysis.design.treatment, analysis.design.focus or metrics_of(analysis)
    means = [Query(analysis, metric, treatment.name, level) for metric in metrics for level in treatment.names]
    pooled = [query for metric in metrics for query in against_control(analysis, metric)]
    if analysis.design.purpose == "confirmation":
        winner = analysis.chosen.name
        pooled = [query for query in pooled if query.metric == analysis.metric or query.level == winner]
        rivals = [level for level in treatment.names[1:] if level != winner != analysis.control.name]
        pooled += [Query(analysis, analysis.metric, treatment.name, winner, level) for level in rivals]
    conditions = [{factor.name: level} for factor in analysis.design.conditions for level in factor.names]
    held = [query for where in conditions for query in against_control(analysis, metrics[0], where)]
    groups = (islice(answerable(results, queries), MAX_LINES // 2) for queries in (means, pooled, held))
    return [line(results, query) for group in groups for query in group][: MAX_LINES + 20]


def predicted(results: Results, analysis: Analysis, hypothesis: Hypothesis) -> list[str]:
    queries = answerable(results, [Query.of(analysis, one) for one in hypothesis.predictions])
    return [line(results, query) for query in islice(queries, MAX_LINES // 4)]


def line(results: Results, query: Query) -> str:
    """Without the experiment's name where it is the one that would be taken."""
    name = spelled(results.context, query)
    if query.analysis is results.analyses[0]:
        name = name.replace(f", {query.analysis.design.name}]]", "]]")
    if not query.against:
        mean = results.value(query).printed
        if repeats_exactly(results.values(query)):
            return f"{name} {mean} in every run"
        low, high = (results.value(replace(query, form=end), end).number for end in ("min", "max"))
        return f"{name} {mean}, runs from {low} to {high}"
    effect, low, high = (results.compared(query, part).number for part in ("effect", "low", "high"))
    found = results.comparison(query)
    if found.exact and found.p == 1:
        return f"{name} the same in every run"
    if found.on_logs:
        effect, low, high = (results.ratio(query, part).number for part in ("mean", "low", "high"))
    way = {1: "higher", 0: "unclear", -1: "lower"}[results.way(query) or results.leans(query)]
    way += " but not after correction" * bool(results.leans(query))
    text = f"{name} {'ratio ' * found.on_logs}{effect} [{low}, {high}] {way}" + ", planned" * results.is_declared(query)
    if query.pooled and not query.minus_where:
        text += "; by uncorrected intervals lower in {lower} and higher in {higher} of {cells} conditions".format(
            **results.tally(query)
        )
    return text


def full_texts(study: Study, papers: list[Reference]) -> dict[str, str]:
    """By key, the text of each work that is open, or that the user gave as a PDF."""
    paths = {paper.key: study.run.file(f"{layout.FULL_TEXTS}/{paper.key}.txt") for paper in papers}
    texts = list(_pdf_texts(study)) if any(paper.source == "user" for paper in papers) else []
    own = {paper.key: text for paper in papers for text in texts if _letters(paper.title) in _letters(text[:3000])}
    return {key: read_text(path) for key, path in paths.items() if path.exists()} | own


def _pdf_texts(study: Study) -> Iterator[str]:
    store = study.run.snapshots
    for name, entry in store.entries(study.inputs.provided.snapshot).items():
        if name.lower().endswith(".pdf") and entry.size <= LARGE_BYTES and store.has(entry):
            try:
                yield " ".join(pdf_text(store.object_path(entry.sha256).read_bytes()).split())
            except BadInput:
                continue  # the survey has said so, and it is no reference


def _letters(text: str) -> str:
    return re.sub(r"\W", "", text.lower())


def passages_about(text: str, claim: str) -> list[str]:
    """The parts of a work that share most words with what is said of it."""
    wanted = set(re.findall(r"\w{4,}", claim.lower()))
    parts = [text[at : at + PASSAGE_CHARS] for at in range(0, len(text), PASSAGE_CHARS - 200)]
    return sorted(parts, key=lambda part: -len(wanted & set(re.findall(r"\w{4,}", part.lower()))))[:PASSAGES]

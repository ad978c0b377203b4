"""A study in a terminal: its plan until it has run, and then its answer."""

from collections.abc import Iterable, Iterator

from rich.text import Text

from ari.terminal.display import number, table
from ari_shared.base.text import one_line
from ari_shared.contracts.designs import Comparison, Levels
from ari_shared.contracts.study_reading import HypothesisStatus, StudyBrief
from ari_shared.science.plans import prediction_in_words, where_in_words

MOST = 5
ALPHA = 0.05


def study_rows(study: StudyBrief) -> dict[str, str]:
    """By label, each a text whose further lines are indented."""
    failed = sum(one.failed for one in study.failed_cells)
    rows = {
        "Design": [study.size + (f"; {failed:,} failed" if failed else "") + "; exploratory" * (not study.confirmatory)]
    }
    if not study.concluded:
        rows["Factors"] = [f"{name}: {one_line(', '.join(levels), 300)}" for name, levels in study.factors.items()]
        rows["Trial"] = [study.command or "a harness that the agent builds"]
        rows["Measures"] = [", ".join(study.metrics)]
    rows["Verdicts" if study.concluded else "Tests"] = [line for one in study.hypotheses for line in _hypothesis(one)]
    rows["Mixed"] = _first(
        f"{one.level} raises {one.metric} for {_conditions(one.higher)}, and lowers it for {_conditions(one.lower)}"
        for one in study.disagreements
    )
    rows["Trade-off"] = _first(
        f"{one.level} is better in {', '.join(one.gains)} and worse in {', '.join(one.losses)}"
        + (f", for {where_in_words(one.where)}" if one.where else "")
        for one in study.trade_offs
    )
    rows["Failed"] = _first(
        f"{where_in_words(one.levels)}: {one.failed} seeds; {one_line(one.problem, 160)}" for one in study.failed_cells
    )
    return {name: f"\n{'':<10}".join(lines) for name, lines in rows.items() if lines}


def _first(every: Iterable[str]) -> list[str]:
    lines = list(every)
    return lines[:MOST] + [f"and {len(lines) - MOST} more"] * (len(lines) > MOST)


def _conditions(conditions: list[Levels]) -> str:
    return where_in_words(conditions[0]) + f" (and {len(conditions) - 1} more)" * (len(conditions) > 1)


def _hypothesis(one: HypothesisStatus) -> Iterator[str]:
    yield f"{one.id}{f' {one.verdict}' if one.verdict else ''}: {one_line(one.text, 300)}"
    if one.verdict is None:
        yield from (f"  - {prediction_in_words(each)}" for each in one.predictions)
    notes = [one_line(one.note, 300), "Any one of these is enough." * (one.needs == "any" and not one.verdict)]
    notes += ["Its conditions disagree in sign." * one.mixed]
    notes += [
        f"An effect up to {size:.2g} in {name} could have been missed." for name, size in one.could_have_missed.items()
    ]
    if any(notes):
        yield "  " + " ".join(filter(None, notes))


def study_tables(study: StudyBrief) -> list[Text]:
    scaled = {(one.metric, one.factor) for one in study.scaling}
    effects = [_effect(study, one) for one in study.effects if (one.metric, one.factor) not in scaled]
    speedups = [
        [
            one.metric,
            f"{one.factor} {one.level} vs {one.against}",
            where_in_words(one.where) or "all",
            f"{one.speedup:.3g}×",
            f"{one.low:.3g} to {one.high:.3g}",
            "–" if one.efficiency is None else f"{one.efficiency:.0%}",
        ]
        for one in study.scaling
    ]
    named = [
        (["Metric", "Level", "Where", "Effect", "95% interval", "Holm p", "Reading"], effects),
        (["Metric", "Level", "Where", "Speed-up", "95% interval", "Efficiency"], speedups),
    ]
    return [table(headings, rows) for headings, rows in named if rows]


def _effect(study: StudyBrief, one: Comparison) -> list[str]:
    effect = "–" if one.effect is None else f"{one.effect:+.3g}"
    interval = "–" if one.low is None else f"{number(one.low, 3)} to {number(one.high, 3)}"
    if one.metric in study.times and one.ratio:
        effect += f" ({one.ratio.mean:.3g}×)"
    reading = ["exploratory"] * (not one.declared)
    if not one.where and any((mixed.metric, mixed.level) == (one.metric, one.level) for mixed in study.disagreements):
        reading.insert(0, "mixed")
    elif one.effect and one.p_adjusted is not None and one.p_adjusted < ALPHA:
        words = {None: ("lower", "higher"), True: ("worse", "better"), False: ("better", "worse")}
        reading.insert(0, words[study.higher_is_better.get(one.metric)][one.effect > 0])
    reading += [f"{one.failed} trials failed"] * bool(one.failed)
    level, where = f"{one.level} vs {one.against}", where_in_words(one.where) or "all"
    return [one.metric, level, where, effect, interval, number(one.p_adjusted, 2), ", ".join(reading)]

"""The numbers that answer a query, each with the assertion by which the gate computes it again."""

import math
from collections.abc import Sequence
from dataclasses import replace

from ari_paper.science.context import Context, Fact
from ari_paper.science.facts import single_name, unit_of
from ari_paper.science.queries import Query
from ari_paper.science.rounding import digits_for, digits_of_exact, digits_to_rank, places_of, rounded, rounded_at
from ari_shared.base.errors import BadInput
from ari_shared.contracts.designs import Comparison, Conclusion, Estimate
from ari_shared.contracts.gate import Assertion, Operand
from ari_shared.science.analysis import Analysis
from ari_shared.science.findings import scaling, tally
from ari_shared.science.formulas import apply_formula
from ari_shared.science.statistics import TESTS, compare, count_at_best, direction, estimate, leaning, repeats_exactly
from ari_shared.science.trials import node_for
from ari_shared.store.workspace import digest


class Results:
    def __init__(self, context: Context, analyses: Sequence[Analysis], confirmation: Analysis | None) -> None:
        self.context, self.confirmation = context, confirmation
        self.analyses = sorted(analyses, key=lambda one: (one is not confirmation, one.design.split != "test"))
        """A fact that names no experiment is taken from the first that has it."""
        self.has_test_data = any(one.design.split == "test" for one in analyses)
        self._known = {_identity(fact.assertion): fact.assertion for fact in reversed(context.facts)}
        self._compared = {(one, found.key): found for one in analyses for found in one.conclusion.comparisons}
        self._tallies: dict[object, dict[str, int]] = {}

    def values(self, query: Query) -> list[float]:
        assert query.analysis
        return list(query.analysis.table.sample(query.metric, query.cell).values())

    def estimate(self, query: Query) -> Estimate:
        if len(values := self.values(query)) < 2:
            raise BadInput("too few of its trials gave a value")
        return estimate(values)

    def places(self, query: Query) -> int:
        """The decimal places that its noise deserves."""
        if query.against:
            found = self.comparison(query)
            mean, spread, exact = found.effect or 0, (found.high or 0) - (found.low or 0), found.exact
            most = places_of(max(abs(mean), spread) or 1, 3)
            return most if exact or not spread else min(most, places_of(spread, 2))
        one, exact = self.estimate(query), repeats_exactly(self.values(query))
        if exact and one.mean.is_integer():
            return 0
        return places_of(
            one.mean or 1, digits_of_exact(one.mean) if exact else digits_for([one.mean], one.high - one.low)
        )

    def value(self, query: Query, statistic: str = "mean", places: int | None = None) -> Fact:
        if query.analysis is None:
            name = single_name(self.context.handles[query.level], query.metric)
            if name not in self.context.fact:
                raise BadInput(f"{self.context.handles[query.level]} has no single value of {query.metric}")
            return self.context.fact[name]
        operand, values = self._operand(query, f"confirmed.{query.metric}.{statistic}"), self.values(query)
        higher = self.context.metric.higher_is_better
        failed = sum(bool(trial.problem) for trial in query.analysis.table.trials(query.cell))
        counts = {"n": len(values), "ties": count_at_best(values, higher), "failed": failed}
        if statistic in counts:
            return self._fact(query, counts[statistic], str(counts[statistic]), "", value=operand)
        value = (dict(self.estimate(query)) | {"min": min(values), "max": max(values)})[statistic]
        places = self.places(query) if places is None else places
        if statistic in ("min", "max") and value:
            places = max(places, places_of(value, digits_to_rank(values, higher)))
        number = rounded_at(value, places, least=1 if statistic == "sd" else 2)
        return self._fact(query, value, number, unit_of(self.context, query.metric), value=operand)

    def comparison(self, query: Query) -> Comparison:
        assert query.analysis
        key = query.analysis, query.contrast.key
        stored = self._compared.get(key)
        if stored is None or stored.low is None:  # ARI 1 stored no interval
            found = compare(query.analysis.table, query.contrast)
            tested = {"p": stored.p, "p_adjusted": stored.p_adjusted} if stored else {}
            stored = self._compared[key] = found.model_copy(update=tested)
        if stored.low is None:
            raise BadInput("too few of its trials gave a value")
        return stored

    def is_declared(self, query: Query) -> bool:
        return bool(query.analysis and query.analysis.design.confirmatory and self.comparison(query).declared)

    def way(self, query: Query) -> int:
        """1 or -1 for a clear difference: by its corrected test if it was predicted, or else by its interval."""
        assert query.analysis
        found = self.comparison(query)
        return direction(query.analysis.design, found) if found.declared else leaning(found)

    def leans(self, query: Query) -> int:
        """1 or -1 for a planned difference that its interval shows, and that is not clear after correction."""
        is_paired = query.analysis and TESTS[query.analysis.design.test].paired  # else the interval is not its test's
        return leaning(self.comparison(query)) if is_paired and not self.way(query) else 0

    def ratio(self, query: Query, part: str) -> Fact:
        """Its `mean`, `low` or `high`, to the place at which they differ from each other, and its ends from one."""
        found = self.comparison(query).ratio
        assert found
        value, gaps = getattr(found, part), (found.high - found.low, found.mean)
        places = places_of(min(filter(None, gaps), default=1), 2)
        if part != "mean" and value != 1:
            places = max(places, places_of(abs(value - 1), 1))
        operand = self._operand(query, f"compared.ratio.{part}")
        return self._fact(query, value, rounded_at(value, places, least=2), "", value=operand)

    def compared(self, query: Query, part: str, places: int | None = None) -> Fact:
        value, operand = getattr(self.comparison(query), part), self._operand(query, f"compared.{part}")
        if part in ("p", "p_adjusted"):
            return self._fact(query, value, rounded(max(value, 0.001), 1 if value < 0.001 else 2), "", value=operand)
        number = rounded_at(value, self.places(query) if places is None else places, least=2 if part == "effect" else 1)
        unit = unit_of(self.context, query.metric)
        number = f"+{number}" if value > 0 and part == "effect" else number
        return self._fact(query, value, number, "pp" if unit == "%" else unit, value=operand)

    def relative(self, query: Query, formula: str) -> Fact:
        """Of the two means."""
        sides = {
            "baseline": self.value(replace(query.control, against="")),
            "proposed": self.value(replace(query, against="")),
        }
        means = {role: fact.assertion.value or 0 for role, fact in sides.items()}
        if min(means.values()) <= 0:
            raise BadInput("a percentage or a factor needs two positive means")
        value, (unit, edge) = apply_formula(formula, means), ("%", 100) if formula.endswith("percent") else ("×", 1)
        # A ratio is about its distance from one, and a reduction near 100% about what is left.
        digits = digits_for([value, edge], abs(value - edge)) if math.isclose(value, edge, rel_tol=0.01) else 3
        operands = {role: fact.assertion.operands["value"] for role, fact in sides.items()}
        return self._fact(query, value, rounded(value, digits), unit, formula, **operands)

    def tally(self, query: Query) -> dict[str, int]:
        assert query.analysis
        key = query.analysis, query.contrast.key
        if key not in self._tallies:
            self._tallies[key] = tally(query.analysis.table, query.contrast)
        return self._tallies[key]

    def counted(self, query: Query, part: str) -> Fact:
        count = self.tally(query)[part]
        return self._fact(query, count, str(count), "", value=self._operand(query, f"compared.{part}"))

    def is_mixed(self, query: Query) -> bool:
        """The conditions that it averages over disagree in sign."""
        return bool(query.pooled and not query.minus_where and self.tally(query)["mixed"])

    def scaled(self, query: Query, part: str) -> Fact | None:
        """The `speedup` or `efficiency`, where the levels are amounts of a resource."""
        assert query.analysis
        alone = Analysis(query.analysis.design, Conclusion(comparisons=[self.comparison(query)]), list)
        if not (value := next((getattr(one, part) for one in scaling(alone)), None)):
            return None
        operand = self._operand(query, f"compared.{part}")
        return self._fact(query, value, rounded(value), "×" if part == "speedup" else "", value=operand)

    def _operand(self, query: Query, path: str) -> Operand:
        assert query.analysis
        design = query.analysis.design
        node = node_for(design, {design.treatment.name: design.control.name} | query.cell) or ""
        if path.startswith("compared."):
            return Operand(node_id=node, metric_path=path, design=design.id, contrast=query.contrast)
        if query.analysis is self.confirmation and not query.where:
            return Operand(node_id=node, metric_path=path)
        return Operand(node_id=node, metric_path=path, design=design.id, levels=query.cell)

    def _fact(
        self, query: Query, true: float, number: str, unit: str, formula: str = "identity", **operands: Operand
    ) -> Fact:
        """One that `science_data.json` lists keeps its id there. Any other's id follows from what it is."""
        made = Assertion(id="", metric=query.metric, value=true, formula=formula, operands=operands)
        known = self._known.get(_identity(made))
        made.id, made.claim_id = (known.id, known.claim_id) if known else (f"NC{digest(_identity(made))[:10]}", "Cw")
        return Fact(name="", meaning="", number=number, unit=unit, assertion=made)


def _identity(assertion: Assertion) -> str:
    return assertion.model_dump_json(include={"formula", "operands"})

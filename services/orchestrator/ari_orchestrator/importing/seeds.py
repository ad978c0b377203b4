"""Runs that are told apart by their seeds, as `sgd/seed0` and `sgd/seed1` are, become rows of one configuration."""

import re
from collections import defaultdict
from collections.abc import Collection

from ari_orchestrator.importing import meanings
from ari_orchestrator.importing.rows import NAME_COLUMNS, Row, Sheet

_WORD = r"(?:(?<![^\W_])|(?=(?-i:Seed)))(?:{})(?![^\W_]|\.\d)"
SEED = re.compile(_WORD.format(r"(?:random[_-]?)?(seed|fold|repeat|replicate|rep)(?:s/|[ _=:/-])?(\d{1,20})"), re.I)
"""`run1` and `trial1` are not among them: people number their configurations so too."""
_RUN = re.compile(
    _WORD.format(r"(?:run|trial|job)[ _=-]?\d+|\d{4}-?\d\d-?\d\d(?:[ T_/-]\d\d[:_-]?\d\d(?:[:_-]?\d\d)?)?")
    + r"|(?:^|/)(?:(?:version_)?\d+|(?=[a-f]*\d)[\da-f]{7,})$",
    re.I,
)
"""What may be only a run's number, time or id."""


def without(pattern: re.Pattern[str], name: str) -> str:
    if not pattern.search(name):
        return name
    parts = (re.sub(r"[ ,_.-]*[(\[]?\0[)\]]?", "", part) for part in pattern.sub("\0", name).split("/"))
    return "/".join(filter(None, (part.strip(" ,_.-") for part in parts)))


def take_from_names(rows: list[Row], settings: Collection[str]) -> None:
    """`settings` are those that the user calls so, which `seed` may be."""
    _take_from_params(rows, settings)
    _drop_run_numbers([row for row in rows if row.owner and row.seed and not SEED.search(row.owner)])
    for row in rows:
        said = {word.lower(): int(number) for word, number in SEED.findall(f"{row.owner}\n{row.name}")}
        if chosen := {word: number for word, number in said.items() if word in settings}:
            row.results.params |= chosen
        if numbers := " ".join(str(said[word]) for word in sorted(said) if word not in chosen):
            row.seed = numbers if row.seed in ("", numbers) else f"{numbers} {row.seed}"
            row.name, row.is_seeded = without(SEED, row.name), True


def _take_from_params(rows: list[Row], settings: Collection[str]) -> None:
    """A program that saves its whole configuration has its seed there."""
    for key in ("seed", "random_seed"):
        if key not in settings and len({row.results.params.get(key) for row in rows} - {None}) > 1:
            for row in (row for row in rows if key in row.results.params):
                row.seed, row.is_seeded = f"{row.results.params.pop(key)} {row.seed}".strip(), True


def _drop_run_numbers(rows: list[Row]) -> None:
    """`adam/run1` and `adam/run2` are repeats only if their files hold different seeds."""
    seeds, names = defaultdict[str, set[str]](set), dict[str, str]()
    for row in rows:
        seeds[row.name].add(row.seed)
        names[row.name] = without(_RUN, re.sub(rf"(?:[/_-]s?|^s){re.escape(row.seed)}$", "", row.name))
    kinds = {(names[name], frozenset(own)) for name, own in seeds.items()}
    if len(kinds) > len(set(names.values())):
        for row in rows:
            row.name, row.is_seeded = names[row.name], True


def naming_column(rows: list[Row]) -> str | None:
    """Where the folders name only seeds: the column of words that says which method each run is of."""
    for key in dict.fromkeys([*NAME_COLUMNS, *(key for row in rows for key in row.results.params)]):
        words = [without(SEED, cell) for row in rows if isinstance(cell := row.results.params.get(key), str)]
        if 1 < len(set(words)) < len(words) == len(rows) and not meanings.is_status(key):
            return key
    return None


def drop_summaries(sheet: Sheet) -> None:
    """A file with no seed in `sgd/`, above those of `sgd/seed0` and `sgd/seed1`, is not one more run."""
    homes = {row.name for row in sheet.rows if row.is_seeded and row.owner.startswith(f"{row.name}/")}
    above = {row.owner for row in sheet.rows if row.owner in homes and not row.seed}
    sheet.rows = [row for row in sheet.rows if row.owner not in above]
    sheet.notices += [f"the results directly in {one}/ are left out: its runs have theirs" for one in sorted(above)]


def drop_stamps(rows: list[Row], settings: Collection[str]) -> None:
    """Words that differ in every run's file, such as its time or its folder, tell no configurations apart."""
    groups = defaultdict[str, list[Row]](list)
    for row in rows:
        groups[row.name].append(row)
    for group in (group for group in groups.values() if len({row.owner for row in group}) > 1):
        for key in [key for key in group[0].results.params if key not in settings]:
            if len({cell for row in group if isinstance(cell := row.results.params.get(key), str)}) == len(group):
                for row in group:
                    del row.results.params[key]

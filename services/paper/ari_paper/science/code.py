"""The code of every arm that the writer discusses."""

from collections.abc import Iterator

from ari_paper.science.context import TABLE_ROWS, Context
from ari_shared.agentkit import arms, showing
from ari_shared.base.text import shorten
from ari_shared.bundle.withholding.withheld import Withheld
from ari_shared.store import node_files
from ari_shared.store.snapshots import Entry
from ari_shared.store.study import Study
from ari_shared.store.workload import Workload


def code_of_arms(study: Study, context: Context, room: int) -> str:
    """The programs, and then each of the winner's changes by itself. Data is never among them."""
    store, withheld = study.run.snapshots, Withheld(study.run)

    def released(snapshot: str | None) -> dict[str, Entry]:
        entries = study.own(store.entries(snapshot)).items()
        return {name: one for name, one in entries if node_files.is_source(name, one) and not withheld(name, one)}

    kept, changes = study.kept if study.kept[1:] else [], list[str]()
    for one in kept:
        before, after = (study.repository_files | released(node.code) for node in (one.before, one.after))
        share = room // 2 // len(kept)
        diff = shorten("".join(showing.change(store, before, after, "", share, 0).pages), share)
        changes.append(f"## The change of {context.handles.get(one.node.id)}, which {one.left_out} would lack\n{diff}")
    programs = list(_arms(study, context))
    hashes = {one.sha256 for _, recipe in programs for one in released(recipe.snapshot).values()}
    listing = arms.code_of_arms(study, programs, room - sum(map(len, changes)), only=hashes)
    tests = [
        f"## On the code before and after the change of {context.handles.get(id)}, this printed the same\n{command}"
        for id, command in Workload(study).comparisons.items()
    ]
    return "\n".join(
        [listing, *changes, *(shorten(withheld.quotes.without(one), room // 5 // len(tests)) for one in tests)]
    )


def _arms(study: Study, context: Context) -> Iterator[arms.Arm]:
    """The baseline and the winner come first, then the experiments' own programs, and last the rivals."""
    shown = [] if context.outcome == "study" else context.shown(TABLE_ROWS)
    main = list(dict.fromkeys([context.baseline, context.best])) if shown else []
    selection = study.selection
    compared = {arm.node_id for arm in selection.arms} if selection else {one.node_id for one in shown}
    # One with metrics of its own ran controls, which the paper may quote.
    usual = set(context.by_id[context.best].measurements) if shown else set()
    controls = [one.id for one in shown if one.measurements.keys() - usual]
    rivals = [
        id for id in dict.fromkeys([*controls, *(one.id for one in shown if one.node_id in compared)]) if id not in main
    ]
    recipes = {one.id: taken.recipe for one in shown if (taken := study.nodes[one.node_id].measurement)}
    yield from ((id, recipes[id]) for id in main if id in recipes)
    if (stated := study.inputs.goal.repository) and stated.check and context.best in recipes:
        yield "The check", recipes[context.best].model_copy(update={"command": stated.check})
    seen = {recipe.snapshot for recipe in recipes.values()}
    for design in (one.design for one in study.results if one.design.purpose in ("study", "review")):
        for name, recipe in arms.arms_of(design):
            if recipe is design.recipe or recipe.snapshot not in seen:
                seen.add(recipe.snapshot)
                yield f"{context.handles.get(name, name)} in {design.name}", recipe
    yield from ((id, recipes[id]) for id in rivals if id in recipes)

"""The tree as the journal gives it: merges, who is better, following a live run, and journals of version 1."""

import json
import shutil
import tarfile

import pytest

from ari_paper.science.gather import gather
from ari_shared.base import files
from ari_shared.base.errors import BadInput
from ari_shared.contracts.evaluation import MetricContract
from ari_shared.contracts.events import NodeFinished, NodeStarted
from ari_shared.science.tree import Tree, best_of, is_better, ranked, shown
from ari_shared.store.journal import header, read_tree, segment
from ari_shared.store.study import Study
from ari_shared.store.workspace import Workspace
from tests.support.processes import ROOT
from tests.support.runs import searched_run
from tests.support.trees import measured_node, write_nodes


def nodes_from(**parents):
    return [measured_node(name, {"x": 1}, parents=list(of)) for name, of in parents.items()]


def ids(nodes):
    return "".join(node.id for node in nodes)


def test_a_merge_descends_from_both_parents():
    tree = Tree(nodes_from(r="", a="r", b="r", c="b", m="ac", z="m"))
    assert sorted(ids(tree.ancestors(tree["z"]))) == list("abcmr")
    line = ids(tree.lineage(tree["z"]))
    assert all(line.index(parent) < line.index(name) for name in line for parent in tree[name].parents)
    assert (tree.depth(tree["m"]), tree.parent(tree["m"]).id) == (3, "a")
    assert ids(tree.children(tree["a"])) == ids(tree.children(tree["c"])) == "m"
    assert tree.with_descendants(["b"]) == set("bcmz")
    shown = tree.exported(tree["m"])
    assert (shown.parents, shown.parent_id, shown.children, shown.metrics["x"]) == (["a", "c"], "a", ["z"], 1)


def test_a_thousand_merges_deep_is_no_harder_than_a_chain():
    tree = Tree(measured_node(str(n), {}, parents=[str(p) for p in (n - 1, n - 2) if p >= 0]) for n in range(1000))
    assert [node.id for node in tree.lineage(tree["999"])] == list(tree)


@pytest.mark.parametrize(("higher", "order"), [(True, "bca"), (False, "abc")])
def test_matching_a_result_does_not_beat_it_whatever_the_judge_thinks(higher, order):
    contract = MetricContract(key="x", higher_is_better=higher)
    a, b = measured_node("a", {"x": 1}), measured_node("b", {"x": 2}, score=0.1)
    c, void = measured_node("c", {"x": 2 + 1e-13}, score=0.9), measured_node("d", {"x": 9}, has_real_data=False)
    assert ids(ranked([a, b, c, void], contract)) == order
    assert not is_better(b, c, contract) and not is_better(c, b, contract)
    assert is_better(a, void, contract) and best_of([void], contract) is None


def test_a_study_sees_each_event_at_once_and_no_export(tmp_path):
    run, (root, child) = Workspace.at(tmp_path).run("one"), nodes_from(r="", a="r")
    write_nodes(run, [root])
    run.file("tree.json").write_text("{")
    before, adopted = Study(run).nodes, segment(run, 1).stat().st_size
    files.append_line(segment(run, 1), NodeStarted(node_id="a", parents=["r"]))
    assert Study(run).nodes["a"].status == "running"
    files.append_line(segment(run, 1), NodeFinished(node=child))
    assert Study(run).nodes["a"].value("x") == 1
    assert (list(before), before.children(root)) == (["r"], [])

    files.write(segment(run, 2), header(1, adopted))  # a new owner, for whom those two never happened
    assert list(read_tree(run)) == ["r"]
    write_nodes(run, nodes_from(q=""))  # another run under the same name
    assert list(read_tree(run)) == ["q"]
    files.append_line(segment(run, 1), NodeStarted(node_id="b", parents=["lost"]))
    for _ in range(2):
        with pytest.raises(BadInput, match="damaged"):
            read_tree(run)


def holds(new, old):
    """Whether `new` has all that `old` has; it may have more fields."""
    if isinstance(old, dict):
        return all(name in new and holds(new[name], value) for name, value in old.items())
    return new == old


def test_a_journal_of_version_1_gives_the_same_tree_and_reports_without_its_exports(tmp_path):
    for name in ("circles", "checkpoint"):
        with tarfile.open(ROOT / f"tests/fixtures/format_v1/{name}.tar.xz") as archive:
            archive.extractall(tmp_path / "checkpoints", filter="data")
    for run in Workspace.at(tmp_path).runs():
        exported = json.loads(run.file("tree.json").read_text())["nodes"]
        run.file("tree.json").unlink()
        stored = {path: path.read_bytes() for path in run.file("journal").iterdir()}
        study = Study(run)
        assert list(study.nodes) == [old["id"] for old in exported]
        for old in exported:
            del old["node_report_path"]
            assert holds(study.nodes.exported(study.nodes[old["id"]]).model_dump(mode="json"), old)
        report = study.report(next(node for node in study.nodes.values() if node.parents and node.has_real_data))
        assert report.files_changed.written and report.cpu_info and "→" in report.delta_vs_parent
        assert stored == {path: path.read_bytes() for path in stored}


async def test_a_checkpoint_moved_without_its_folders_tells_the_writer_the_same(runtime, tmp_path):
    run = await searched_run(runtime, confirmation={"runs": 2, "finalists": 1})
    moved = Workspace.at(tmp_path / "elsewhere").run(run.id)
    shutil.copytree(run.checkpoint, moved.checkpoint, ignore=shutil.ignore_patterns("*tree.json", "records"))
    here, there = Study(run), Study(moved)
    assert gather(there) == gather(here)
    for node in there.nodes.values():
        written = json.loads((run.node_dir(node.id) / "node_report.json").read_text())
        assert there.report(node).model_dump(mode="json") == written
        assert node.summary and written["files_changed"]["added" if not node.parents else "modified"]


def test_an_event_shows_the_depth_under_the_parent_that_the_planner_chose():
    tree = Tree()
    for name, parents in {"a": [], "b": ["a"], "c": ["a"]}.items():
        shown(NodeStarted(node_id=name, parents=parents), tree)
    node = shown(NodeFinished(node=nodes_from(c="b")[0]), tree).node
    assert (node.depth, node.ancestor_ids) == (2, ["a", "b"])

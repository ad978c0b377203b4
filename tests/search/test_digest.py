"""What the planner is told is true of the head's code."""

import pytest

from ari_orchestrator.search import digest
from ari_shared.contracts.events import NodeFinished, NodeStarted, Settled
from ari_shared.contracts.nodes import Merge
from ari_shared.science.state import RunState
from tests.support.trees import measured_node


def add(state, node_id, parents, outcome, approach="r", **fields):
    node = measured_node(node_id, {"x": 1}, parents=[*parents], name=node_id, **fields)
    state.apply(NodeStarted(node_id=node_id, parents=node.parents, merge=node.merge))
    state.apply(NodeFinished(node=node))
    if outcome:
        state.apply(Settled(node_id=node_id, outcome=outcome, approach=approach * (outcome != "dropped")))


def merge(base, **fields):
    return Merge(base=base, snapshot="", command="true", **fields)


def listed(state):
    found = digest.digest(state, 36)
    return {section.title: "".join(node.id for node, _ in section.nodes) for section in found if section.nodes}


@pytest.fixture
def state():
    """Of the root's children, a helped and b did not."""
    state = RunState()
    add(state, "r", "", "kept")
    add(state, "a", "r", "kept")
    add(state, "b", "r", "dropped")
    return state


def test_a_node_that_is_retried_and_kept_is_no_longer_warned_of(state):
    add(state, "c", "ab", None)
    add(state, "m", "ac", "kept", merge=merge("r"))
    assert listed(state) == {digest.HELPED: "ac"}


def test_nor_is_one_whose_retry_had_to_be_mended(state):
    add(state, "c", "ab", "dropped", has_real_data=False)
    add(state, "d", "c", None)
    add(state, "m", "ad", "kept", merge=merge("r"))
    assert listed(state) == {digest.HELPED: "ad"}


def test_nor_is_one_that_came_along_with_its_child(state):
    add(state, "c", "b", "dropped")
    add(state, "m", "ac", "kept", merge=merge("r", ordered=True))
    assert listed(state) == {digest.HELPED: "ac"}


def test_a_merge_of_a_childs_change_alone_does_not_bring_its_parents(state):
    add(state, "c", "b", None)
    add(state, "m", "ac", "kept", merge=merge("b"))
    assert listed(state) == {digest.HELPED: "ac", digest.NO_HELP: "b"}


def test_gains_that_are_not_in_the_head_are_not_said_to_have_failed(state):
    add(state, "c", "r", "kept")
    add(state, "d", "c", "matures", "d")
    add(state, "e", "d", "matures", "d")
    expected = {digest.HELPED: "c", digest.OTHER_APPROACHES: "de", digest.NO_HELP: "b"}
    assert listed(state).items() >= expected.items()
    assert listed(state)[digest.REPLACED] == "a"

"""The tree is root -> left -> leaf, with right as left's sibling."""

import gzip
import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from typer.testing import CliRunner

from ari.main import program
from ari_agent.memory.context import ancestors_context
from ari_agent.memory.scope import NodeMemory
from ari_agent.memory.tools import memory_tools
from ari_shared.agentkit.memory import MemoryStore
from ari_shared.base import files, local_secrets
from ari_shared.base.errors import BadInput, ModelRefused
from ari_shared.base.operations import Nothing
from ari_shared.config.memory import MemoryConfig
from ari_shared.contracts.inputs import RunMeta
from ari_shared.contracts.memory import PURGE_MEMORY, SYNC_MEMORY
from ari_shared.contracts.nodes import Node
from ari_shared.store import layout
from tests.support.goals import run_with_goal, use_tool
from tests.support.processes import free_port
from tests.support.system import task_in
from tests.support.trees import measured_node, write_nodes
from tests.support.websites import Reply

ANCESTORS = {"root": [], "left": ["root"], "right": ["root"], "leaf": ["root", "left"]}


class Tree:
    def __init__(self, runtime, memory=None, **blocks):
        self.runtime, self.run = runtime, run_with_goal(runtime, memory=memory or {}, **blocks)
        self.store = MemoryStore(self.run, MemoryConfig())
        write_nodes(self.run, [Node(id=name, parents=ancestors[-1:]) for name, ancestors in ANCESTORS.items()])

    def at(self, node):
        task = task_in(self.runtime, self.run, node, node_id=node)
        return task, NodeMemory(task, ANCESTORS[node])

    async def use(self, node, name, /, **arguments):
        task, memory = self.at(node)
        return (await use_tool(task, memory_tools(memory), name, **arguments)).text

    async def fill(self):
        for node in ANCESTORS:
            await self.use(node, "add_memory", text=f"tiling as seen by {node}")
        return self

    def texts(self, node):
        return [entry.text for entry in self.store.of(node)]


async def test_a_node_reads_only_its_line_whatever_it_asks(runtime, backend):
    tree = await Tree(runtime, backend).fill()
    found = await tree.use("left", "search_memory", query="tiling", ancestor_ids=["right", "leaf"], limit=99)
    assert sorted(found.splitlines()) == ["[left] tiling as seen by left", "[root] tiling as seen by root"]
    assert await tree.use("leaf", "get_node_memory", node_id="root") == "[root] tiling as seen by root"
    for other in ("right", "leaf", "../nodes/right"):
        with pytest.raises(BadInput, match="ancestors"):
            await tree.use("left", "get_node_memory", node_id=other)
    log, _ = files.read_lines(tree.run.file("memory_access.jsonl"))
    assert [line["op"] for line in log] == ["write"] * 4 + ["search", "read"] + ["refused"] * 3


async def test_a_node_changes_only_its_own_whatever_it_asks(runtime, backend):
    tree = await Tree(runtime, backend).fill()
    await tree.use("left", "add_memory", text="forged", node_id="root", metadata={"type": "result_summary"})
    assert tree.texts("left")[-1] == "forged"
    assert not tree.store.of("left")[-1].is_result
    await tree.use("left", "clear_node_memory", node_id="root")
    assert await tree.use("leaf", "get_node_memory", node_id="left") == "(nothing)"
    assert await tree.use("left", "search_memory", query="tiling forged") == "[root] tiling as seen by root"


async def test_a_redelivered_write_is_kept_once(runtime, backend):
    tree = Tree(runtime, backend)
    for _ in range(2):
        await tree.use("root", "add_memory", text="once", step="tool1.0")
    assert await tree.use("left", "search_memory", query="once") == "[root] once"


async def test_the_best_match_comes_first_in_any_script(runtime, backend):
    tree = Tree(runtime, backend)
    for text in ("threads did nothing", "a crash with 8 threads and large tiles", "行列のブロック化で速くなった"):
        await tree.use("root", "add_memory", text=text)
    assert "large tiles" in await tree.use("left", "search_memory", query="tile threads crash", limit=1)
    assert "行列" in await tree.use("left", "search_memory", query="ブロック化", limit=1)


async def test_a_child_run_reads_the_chain_that_it_sprang_from(runtime, backend):
    trees = [await Tree(runtime, backend).fill(), Tree(runtime, backend), Tree(runtime, backend)]
    for parent, child, node in ((trees[0], trees[1], "left"), (trees[1], trees[2], "root")):
        meta = RunMeta(run_id=child.run.id, parent_run_id=parent.run.id, parent_node_id=node)
        files.write_json(child.run.file("meta.json"), meta)
    found = await trees[2].use("root", "search_memory", query="tiling")
    assert sorted(line.split()[-1] for line in found.splitlines()) == ["left", "root"]
    await trees[2].use("root", "clear_node_memory")
    assert trees[0].texts("root")


async def test_a_lost_memory_comes_back_from_its_backup(runtime, backend):
    tree = await Tree(runtime, backend).fill()
    before = tree.store.everything()
    tree.store.backup()
    shutil.rmtree(tree.run.file("memory"))
    tree.store.backup()
    assert "seen by root" in await tree.use("left", "search_memory", query="root", limit=1)
    assert tree.store.everything() == before


async def test_letta_holds_the_entries_and_ranks_by_meaning(runtime, letta, letta_url):
    tree = await Tree(runtime, letta).fill()
    await tree.use("root", "add_memory", text="unrolling is fast")
    await tree.use("right", "clear_node_memory")
    tree.store.remember_result(Node(id="leaf"), "rate")
    assert await tree.use("left", "search_memory", query="speed", limit=1) == "[root] unrolling is fast"

    def listed(path):
        _, password = local_secrets.find(letta_url) or (None, "none")  # the stand-in asks for none
        return httpx.get(f"{letta_url}/v1/agents/{path}", headers={"Authorization": f"Bearer {password}"}).json()

    def held():
        agents = [one["id"] for one in listed("") if tree.run.id in one["name"]]
        return sorted(passage["text"] for one in agents for passage in listed(f"{one}/archival-memory"))

    for _ in range(2):  # the second time, the server has lost everything
        assert (await runtime.call(SYNC_MEMORY, Nothing(), run_id=tree.run.id)).ok
        assert held() == sorted(entry.text for entry in tree.store.everything())
        await runtime.call(PURGE_MEMORY, Nothing(), run_id=tree.run.id)
        assert held() == []


async def test_with_letta_down_nothing_is_lost(runtime):
    tree = await Tree(runtime, {"backend": "letta", "letta": {"base_url": f"http://127.0.0.1:{free_port()}"}}).fill()
    assert await tree.use("left", "search_memory", query="root") == "[root] tiling as seen by root"
    health = await runtime.call(SYNC_MEMORY, Nothing(), run_id=tree.run.id)
    assert (health.ok, health.entries) == (False, 4)


async def test_embeddings_are_paid_for_once_and_a_refusal_stops_the_run(runtime, embedder):
    tree = Tree(runtime, {"embedding_model": "openai/text-embedding-3-small"}, llm={"base_url": f"{embedder.url}/v1"})
    for text in ("a segfault at 8 threads", "unrolling is fast"):
        await tree.use("root", "add_memory", text=text)
    for node in ("left", "right"):
        assert await tree.use(node, "search_memory", query="speed") == "[root] unrolling is fast"
    [line], _ = files.read_lines(tree.run.file("cost_trace.jsonl"))
    assert (line["embedding_tokens"], line["phase"], line["node_id"]) == (3000, "memory", "left")
    assert line["model"] == "openai/text-embedding-3-small"
    assert line["estimated_cost_usd"] > 0
    embedder.routes["/v1/embeddings"] = Reply({"error": {"message": "no"}}, status=401)
    with pytest.raises(ModelRefused, match="refused the API key"):
        await tree.use("left", "search_memory", query="threads")


async def test_the_working_context_is_bounded_and_reads_only_ancestors(runtime):
    tree = await Tree(runtime).fill()
    for at, name in enumerate(ANCESTORS):
        node = measured_node(name, {"rate": at + 0.5}, eval_summary="long " * 999)
        for attempt in (Node(id=name, error_log="crashed"), node, node):
            tree.store.remember_result(attempt, "rate")
    for number in range(9):
        tree.store.add("root", str(number), f"tiling note {number} " + "x" * 999, {})
    tree.store.add("root", "other", "about something else", {})
    # Neither the tree nor another branch is opened, so a node's cost does not grow with them.
    for path in (tree.run.file("journal/000001.jsonl"), *tree.run.file("memory/nodes/right").iterdir()):
        path.write_text("unreadable")
    lines = (await ancestors_context(*tree.at("leaf"), "try tiling", 50_000)).splitlines()
    assert [line[:19] for line in lines[1:3]] == ["- draft: rate = 0.5", "- draft: rate = 1.5"]
    assert [len(lines), max(map(len, lines[1:3])) <= 602, max(map(len, lines[4:])) <= 402] == [9, True, True]
    assert all("tiling" in line for line in lines[4:])
    assert await ancestors_context(*tree.at("root"), "try tiling", 50_000) == ""


async def test_distant_ancestors_give_only_their_values(runtime):
    tree, chain = Tree(runtime), [f"n{number}" for number in range(9)]
    for number, name in enumerate(chain):
        tree.store.remember_result(measured_node(name, {"rate": number}, has_real_data=number != 1), "rate")
    task, _ = tree.at("leaf")
    _, distant, *near = (await ancestors_context(task, NodeMemory(task, chain), "go on", 50_000)).splitlines()
    assert distant.endswith(": 0, none, 2")
    assert near == [f"- draft: rate = {number}." for number in range(3, 9)]


@pytest.mark.parametrize(
    ("mode", "expected"), [("skip", ["later"]), ("overwrite", ["saved"]), ("merge", ["saved", "later"])]
)
async def test_restoring_over_a_node_that_has_memory(runtime, mode, expected):
    tree = Tree(runtime)
    saved = tree.store.add("root", "1", "saved", {})
    tree.store.backup()
    tree.store.remove([saved])
    tree.store.add("root", "2", "later", {})
    for _ in range(2):
        tree.store.restore(tree.store.read_backup(), mode)
        assert tree.texts("root") == expected


@pytest.mark.parametrize(
    "data", [b"junk", gzip.compress(b"[1]", mtime=0), gzip.compress(b'{"node_id":"../x","text":"t"}', mtime=0)]
)
async def test_a_bad_backup_changes_nothing(runtime, data):
    tree = await Tree(runtime).fill()
    tree.run.file(layout.MEMORY_BACKUP).write_bytes(data)
    with pytest.raises(BadInput):
        tree.store.restore(tree.store.read_backup(), "overwrite")
    assert len(tree.store.everything()) == 4


async def test_the_command_line(runtime, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr("ari_shared.base.logs.configure_logging", lambda *_, **__: None)
    tree = await Tree(runtime, {"access_log_max_mb": 1e-4}).fill()

    def memory(*arguments):
        with ThreadPoolExecutor(1) as thread:  # a command runs an event loop of its own
            words = ["memory", *arguments, "--checkpoint", str(tree.run.checkpoint)]
            done = thread.submit(CliRunner().invoke, program("memory"), words).result()
        assert done.exit_code == 0, done.exception
        return done.stdout

    assert memory("search", "anything", "--node", "leaf")
    assert memory("backup").startswith("4 entries")
    shutil.rmtree(tree.run.file("memory"))
    assert "Restored 4 of 4" in memory("restore")
    assert "Compressed 4 logs" in memory("compact-access")
    counts = json.loads(tree.run.file("memory_access.summary.json").read_text())["by_node"]
    assert counts["leaf"] == {"write": 1, "search": 1}

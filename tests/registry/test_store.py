"""Crashes, replicas, and a store that ARI 0.9 wrote."""

import hashlib
import json
import socket
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx

from ari_registry.store import Store
from tests.support.bundles import (
    FILES,
    Registry,
    digest_of,
    manifest_of,
    members_of,
    registry_server,
    tarball,
    write_tree,
)
from tests.support.forks import started
from tests.support.processes import ari, clean_environment, free_port, listening, wait_until


def test_a_kill_keeps_what_was_acknowledged_and_shows_nothing_of_the_rest(tmp_path):
    data, port = tmp_path / "data", free_port()
    env = clean_environment(tmp_path, ARI_REGISTRY_DATA=data, ARI_REGISTRY_PORT=port)
    token = json.loads(ari("registry", "token", "issue", "ada", "--expires", "1h", "--json", env=env).stdout)["token"]
    start = (
        f"POST /artifact HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {token}\r\nContent-Length: {2**24}\r\n"
        "Content-Type: multipart/form-data; boundary=b\r\n\r\n"
        '--b\r\nContent-Disposition: form-data; name="bundle"; filename="b"\r\n\r\n'
    )
    log = tmp_path / "log"
    with log.open("w") as out, started("serve", "ear-registry", env=env, cwd=tmp_path, stderr=out) as server:
        wait_until(lambda: listening(port), "the registry")
        with httpx.Client(trust_env=False, timeout=120) as http:
            kept = Registry(f"http://127.0.0.1:{port}", data, http).upload(token).json()["id"]
        with socket.create_connection(("127.0.0.1", port)) as upload:
            upload.sendall(start.encode() + bytes(2**22))
            (partial,) = wait_until(lambda: list(data.glob("incoming/*/artifact/bundle.tar.gz")), "the upload")
            Store(data).sweep()  # as another replica does when it starts
            assert partial.exists()
            server.kill()
            server.wait()
    with registry_server(data) as again:
        assert [one["id"] for one in again.ask("GET", "/artifacts", token).json()["artifacts"]] == [kept]
    assert [path.name for path in data.glob("*/*")] == [kept]
    assert any(json.loads(line)["msg"].startswith(f"ada uploaded {kept}") for line in log.read_text().splitlines())
    assert token not in log.read_text()


def test_replicas_share_one_store(tmp_path):
    bundle = tarball(members_of(FILES))
    with registry_server(tmp_path) as one, registry_server(tmp_path) as two, ThreadPoolExecutor(6) as pool:
        token = one.token("ada")
        answers = list(pool.map(lambda replica: replica.upload(token, bundle=bundle).json(), [one, two] * 3))
        assert sorted(answer["duplicate"] for answer in answers) == [False] + [True] * 5
        one.ask("POST", f"/artifact/{answers[0]['id']}/promote", token)
        assert two.ask("GET", f"/artifact/{answers[0]['id']}").content == bundle


def test_a_store_of_ari_0_9_opens_as_it_is_and_verify_finds_rot(tmp_path):
    bundle = tarball(members_of(FILES))
    sha256 = hashlib.sha256(bundle).hexdigest()
    meta = {"id": sha256[:16], "visibility": "staged", "owner": "ada", "created_at": "2026-01-01T00:00:00Z"}
    texts = {"manifest.lock": manifest_of(FILES), "meta.json": meta | {"sha256": sha256, "length": len(bundle)}}
    folder = tmp_path / "data/artifacts" / sha256[:16]
    write_tree(folder, {"bundle.tar.gz": bundle} | {name: json.dumps(text).encode() for name, text in texts.items()})
    with closing(sqlite3.connect(tmp_path / "data/tokens.db")) as database, database:
        database.execute("CREATE TABLE tokens (id TEXT PRIMARY KEY, token_hash, user, created_at, revoked_at)")
        row = ("1" * 16, hashlib.sha256(b"ari_old").hexdigest(), "ada", meta["created_at"], None)
        database.execute("INSERT INTO tokens VALUES (?, ?, ?, ?, ?)", row)

    def verify():
        return ari("registry", "verify", "--data-dir", tmp_path / "data", env=clean_environment(tmp_path))

    with registry_server(tmp_path / "data") as registry:
        found = registry.ask("GET", "/artifacts", "ari_old", params={"bundle_sha256": digest_of(FILES)}).json()
        assert [one["id"] for one in found["artifacts"]] == [meta["id"]]
        (folder / "bundle.tar.gz").write_bytes(bundle[:-1] + b"\xff")
        damaged = verify()
        assert (damaged.returncode, meta["id"] in damaged.stdout) == (2, True)
        assert registry.upload("ari_old", bundle=bundle).json()["duplicate"]
    assert verify().stdout == "1 checked, 0 damaged\n"

import hashlib
import itertools
import json
from datetime import UTC, datetime

import pytest

from ari_registry.tokens import Tokens
from tests.support.bundles import FILES, digest_of, manifest_of, members_of, registry_server, tarball
from tests.support.processes import third_party_data

_numbers = itertools.count()


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    with registry_server(tmp_path_factory.mktemp("registry"), max_upload_mb=2, max_unpacked_mb=4) as server:
        server.ada, server.bob = server.token("ada"), server.token("bob")
        yield server


def stored(registry, visibility="staged"):
    """A new artifact of ada's: its path and its files."""
    files = FILES | {"number": str(next(_numbers)).encode()}
    path = f"/artifact/{registry.upload(registry.ada, files).json()['id']}"
    assert registry.ask("POST", f"{path}/promote", registry.ada, params={"target": visibility}).status_code == 200
    return path, files


def test_the_wire_format_of_ari_0_9(registry):
    toy = third_party_data("bundles/toy-sort")
    bundle, manifest = (toy / "bundle.tar.gz").read_bytes(), (toy / "manifest.lock").read_text()
    for duplicate in (False, True):
        answer = registry.upload(registry.ada, bundle=bundle, manifest=manifest, metadata="{}", visibility="staged")
        id_ = "b916afd9a22b3fd6"
        assert answer.json() == {"id": id_, "ref": f"ari://{id_}", "visibility": "staged", "duplicate": duplicate}
    assert registry.upload(registry.bob, bundle=bundle, manifest=manifest).status_code == 400
    got, head = (registry.ask(method, f"/artifact/{id_}", registry.ada) for method in ("GET", "HEAD"))
    assert (got.content, got.headers["content-type"]) == (bundle, "application/gzip")
    assert f'filename="{id_}.tar.gz"' in got.headers["content-disposition"]
    assert head.headers["X-ARI-Sha256"] == hashlib.sha256(bundle).hexdigest()
    assert (head.headers["X-ARI-Visibility"], head.headers["Content-Length"]) == ("staged", str(len(bundle)))
    assert registry.ask("GET", f"/artifact/{id_}/manifest.lock", registry.ada).text == manifest
    assert registry.ask("GET", "/version").json() == {"version": "0.7.0", "service": "ari-registry"}
    assert registry.ask("DELETE", f"/artifact/{id_}", registry.ada).json() == {"deleted": id_}
    assert registry.ask("GET", f"/artifact/{id_}", registry.ada).status_code == 404


@pytest.mark.parametrize(
    ("visibility", "nobody", "other", "listed_for"),
    [
        ("staged", 401, 403, "owner"),
        ("embargoed-until:2999-01-01", 401, 403, "owner"),
        ("private-token", 401, 200, "owner other"),
        ("unlisted", 200, 200, "owner"),
        ("embargoed-until:2020-01-01", 200, 200, "owner other nobody"),
        ("public", 200, 200, "owner other nobody"),
    ],
)
def test_who_sees_what_on_every_route(registry, visibility, nobody, other, listed_for):
    path, files = stored(registry, visibility)
    for who, token, status in [("nobody", None, nobody), ("other", registry.bob, other), ("owner", registry.ada, 200)]:
        for method, route in [("GET", path), ("HEAD", path), ("GET", f"{path}/manifest.lock")]:
            answer = registry.ask(method, route, token)
            assert answer.status_code == status
            assert status == 200 or not {"x-ari-sha256", "x-ari-visibility", "etag"} & set(answer.headers)
        for query in ({}, {"bundle_sha256": f"sha256:{digest_of(files).upper()}"}):
            assert (path[-16:] in registry.ask("GET", "/artifacts", token, params=query).text) == (who in listed_for)
    assert path[-16:] not in registry.ask("GET", "/metrics").text


def test_promotion_reads_the_body_too_and_never_goes_back(registry):
    path, _ = stored(registry)

    def promote(token=registry.ada, **options):
        answer = registry.ask("POST", f"{path}/promote", token, **options)
        return answer.json().get("visibility", answer.status_code)

    assert (promote(None), promote(registry.bob), promote(params={"target": "secret"})) == (401, 403, 400)
    assert promote(json={"target": "unlisted"}, params={"target": "public"}) == 400
    assert promote(json={"target": "x" * 100_000}) == 413
    untyped = registry.ask("POST", f"{path}/promote", registry.ada, content=b'{"target": "unlisted"}')
    assert untyped.json().get("visibility") != "public"
    assert promote(json={"target": "unlisted"}) == "unlisted"
    assert registry.ask("DELETE", path, registry.bob).status_code == 403
    assert (promote(), promote(json={"target": "unlisted"})) == ("public", 400)
    assert registry.ask("DELETE", path, registry.ada).status_code == 409


@pytest.mark.parametrize(
    ("sent", "status", "message"),
    [
        ({"bundle": tarball([*members_of(FILES), ("extra", b"")])}, 400, "'extra' is not listed"),
        ({"manifest": json.dumps(manifest_of({}))}, 400, "the manifest describes"),
        ({"manifest": "[]"}, 400, "no list of files"),
        ({"bundle": b"text"}, 400, "not a gzip"),
        ({"visibility": "secret"}, 400, "not a visibility"),
        ({"bundle": bytes(3 * 2**20)}, 413, "limit of 2,097,152 bytes"),
        ({"files": {"zeros": bytes(5 * 2**20)}}, 413, "'zeros' takes the bundle past"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_upload_never_exists(registry, sent, status, message):
    before = set(registry.data.glob("*/*"))
    answer = registry.upload(registry.ada, **sent)
    assert (answer.status_code, message in answer.json()["detail"]) == (status, True)
    assert set(registry.data.glob("*/*")) == before


def test_forms(registry):
    assert registry.ask("POST", "/artifact", registry.ada, files={"bundle": b""}).status_code == 422
    assert registry.ask("POST", "/artifact", registry.ada, json={}).status_code == 422
    assert registry.upload(registry.ada, {"eager": b""}, visibility="public").json()["visibility"] == "staged"
    large = json.dumps(manifest_of({"a": b""}) | {"note": "x" * 2**21})
    assert registry.upload(registry.ada, {"a": b""}, manifest=large).status_code == 200


def test_tokens_expire_are_revoked_have_a_scope_and_are_stored_hashed(registry):
    tokens, (path, _) = Tokens(registry.data), stored(registry)
    revoked, secret = tokens.issue("ada")
    assert registry.ask("GET", path, secret).status_code == 200
    tokens.revoke(revoked.id)
    for token in (secret, registry.token("ada", expires=datetime.now(UTC)), "unknown", None):
        assert (registry.ask("GET", path, token).status_code, registry.upload(token).status_code) == (401, 401)
    reader = registry.token("ada", scope="read")
    assert (registry.ask("GET", path, reader).status_code, registry.upload(reader).status_code) == (200, 403)
    assert reader.encode() not in (registry.data / "tokens.db").read_bytes()


def test_range_and_etag(registry):
    path, _ = stored(registry, "public")
    whole = registry.ask("GET", path)
    part = registry.ask("GET", path, headers={"Range": "bytes=10-", "If-Range": whole.headers["ETag"]})
    assert (part.status_code, part.content) == (206, whole.content[10:])
    assert registry.ask("GET", path, headers={"Range": "bytes=99999-"}).status_code == 416
    assert registry.ask("GET", path, headers={"If-None-Match": whole.headers["ETag"]}).status_code == 304


def test_pages_hold_each_artifact_once(registry):
    for _ in range(5):
        stored(registry, "public")
    seen, after = [], ""
    while after is not None:
        page = registry.ask("GET", "/artifacts", params={"limit": 2, "after": after}).json()
        seen, after = seen + page["artifacts"], page["next"]
    assert seen == registry.ask("GET", "/artifacts").json()["artifacts"]
    assert len(seen) >= 5


def test_probes_and_figures(registry):
    assert registry.ask("GET", "/healthz").json() == registry.ask("GET", "/readyz").json() == {"ok": True}
    counted = 'ari_registry_requests_total{method="GET",route="/healthz",status="200"} 1.0'
    assert counted in registry.ask("GET", "/metrics").text

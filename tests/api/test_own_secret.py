"""A server on this machine admits its owner, and no other user of the machine."""

import json
import subprocess
import sys

import httpx
import pytest

from ari.client import Client, Unauthorized
from ari_shared.base import local_secrets
from tests.support.forks import started
from tests.support.processes import ari, free_port

TOOLS = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}


@pytest.mark.parametrize("command", ["viz --port 0", "serve orchestrator", "mcp --http"])
def test_a_server_prints_its_secret_and_its_owner_finds_it(command, env, tmp_path, monkeypatch):
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with started(*command.split(), env=env | {"ARI_API_PORT": "0"}, cwd=tmp_path, **output) as server:
        printed = next(line for line in server.stdout if " at http://" in line and "health" not in line).split()[-1]
        url, secret = f"http://127.0.0.1:{httpx.URL(printed).port}", httpx.URL(printed).params.get("token")
        for path in ("/v1/runs", "/mcp"):
            assert httpx.post(url + path, json=TOOLS, timeout=60).status_code == 401
        asked = {"params": {"token": secret}, "headers": {"Accept": "application/json, text/event-stream"}}
        assert "run_experiment" in httpx.post(f"{url}/mcp", json=TOOLS, timeout=60, **asked).text

        [file] = tmp_path.glob(".local/state/ari/servers/*/*")
        assert (file.read_text(), file.stat().st_mode & 0o777) == (secret, 0o600)
        monkeypatch.setenv("HOME", str(tmp_path / "another user"))
        with Client(url) as stranger, pytest.raises(Unauthorized, match="address that the server printed"):
            stranger.runs()
        with Client(printed.replace("/mcp", "/")) as invited:
            assert invited.runs() == []
        monkeypatch.setenv("HOME", str(tmp_path))
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{free_port()}")
        with Client(url.replace("127.0.0.1", "localhost")) as owner:
            assert owner.me().user == "local"
        if command.startswith("serve"):
            assert ari("--server", url, "projects", env=env).returncode == 0
        server.terminate()
        assert (server.wait(), file.exists()) == (0, False)


LETTA = """
import http.server, json, os, sys
json.dump(dict(os.environ), open("variables.json", "w"))
class Health(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
http.server.HTTPServer(("127.0.0.1", int(sys.argv[-1])), Health).serve_forever()
"""


def test_a_local_letta_server_gets_a_password(env, tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    for name, text in {"python": "#!/bin/sh\n", "letta": f"#!{sys.executable}{LETTA}"}.items():
        (tmp_path / "bin" / name).write_text(text)
        (tmp_path / "bin" / name).chmod(0o755)
    url, folder = f"http://localhost:{free_port()}", tmp_path / "workspace" / "letta"
    env |= {"ARI_LETTA_VENV": str(tmp_path), "LETTA_PG_URI": "unused", "LETTA_BASE_URL": url}
    monkeypatch.setenv("HOME", str(tmp_path))
    assert ari("memory", "start-local", env=env).returncode == 0
    try:
        given = json.loads((folder / "variables.json").read_text())
        assert given["LETTA_SERVER_SECURE"] == "true"
        assert given["LETTA_SERVER_PASSWORD"] == local_secrets.find(url).secret
        assert folder.stat().st_mode & 0o777 == 0o700
    finally:
        ari("memory", "stop-local", env=env)
    assert local_secrets.find(url) is None

"""Bundles made without the product's own packer, and servers to send them to."""

import hashlib
import io
import json
import tarfile
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from socket import create_server

import httpx
import uvicorn

from ari_registry.app import create_app
from ari_registry.tokens import Tokens
from ari_shared.config.process import Settings
from ari_shared.config.publishing import RegistrySettings
from tests.support.processes import wait_until

FILES = {"reproduce.sh": b"echo hi\n", "code/a.py": b"x=1\n", "data/測定.csv": b"n,t\n1,2\n"}


def settings_with(**publishing):
    return Settings.model_validate({"offline": True, "publishing": publishing})


def manifest_of(files):
    rows = [{"path": p, "sha256": hashlib.sha256(d).hexdigest(), "size": len(d)} for p, d in sorted(files.items())]
    listed = {"files": rows, "version": 1}
    text = json.dumps(listed, separators=(",", ":"), ensure_ascii=False)
    return listed | {"bundle_sha256": hashlib.sha256(text.encode()).hexdigest()}


def digest_of(files):
    return manifest_of(files)["bundle_sha256"]


def members_of(files):
    return [*files.items(), ("manifest.lock", json.dumps(manifest_of(files)).encode())]


def tarball(members, mode="w:gz"):
    """A member is (name, bytes), or (name, a tar type) for anything but a file."""
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode=mode) as archive:
        for name, content in members:
            info = tarfile.TarInfo(name)
            if isinstance(content, tuple):
                info.type, info.linkname = content
                archive.addfile(info)
            else:
                info.size = len(content)
                archive.addfile(info, io.BytesIO(content))
    return out.getvalue()


def write_tree(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def read_tree(folder):
    found = {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    return {name: data for name, data in found.items() if name != "manifest.lock"}


@dataclass
class Registry:
    url: str
    data: Path
    http: httpx.Client

    def token(self, user, **options):
        return Tokens(self.data).issue(user, **options)[1]

    def ask(self, method, path, token=None, headers=None, **options):
        sent = ({"Authorization": f"Bearer {token}"} if token else {}) | (headers or {})
        return self.http.request(method, self.url + path, headers=sent, **options)

    def upload(self, token, files=FILES, bundle=None, **fields):
        form = {"manifest": json.dumps(manifest_of(files))} | fields
        sent = {"bundle": ("bundle.tar.gz", tarball(members_of(files)) if bundle is None else bundle)}
        return self.ask("POST", "/artifact", token, data=form, files=sent)


@contextmanager
def registry_server(data, **settings):
    """The real server, in a thread."""
    config = uvicorn.Config(create_app(data, RegistrySettings(**settings)), log_config=None, ws="none")
    server, listener = uvicorn.Server(config), create_server(("127.0.0.1", 0))
    listener.setsockopt(6, 1, 1)  # TCP_NODELAY
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    thread = threading.Thread(target=server.run, args=([listener],))
    thread.start()
    try:
        wait_until(lambda: server.started, "the registry")
        with httpx.Client(trust_env=False, timeout=120) as http:
            yield Registry(url, data, http)
    finally:
        server.should_exit = True
        thread.join()


@contextmanager
def stand_in(answer):
    """A loopback server. `answer(method, path, headers, body)` gives (status, body[, headers])."""

    class Handler(BaseHTTPRequestHandler):
        def serve(self):
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            server.seen.append((self.command, self.path, self.headers.get("Authorization")))
            status, body, *extra = answer(self.command, self.path, self.headers, sent)
            body = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response(status)
            for name, value in ({"Content-Length": len(body)} | dict(*extra)).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else body)

        do_GET = do_HEAD = do_POST = do_PUT = serve

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()

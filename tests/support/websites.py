"""A stand-in web service on loopback."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit


@dataclass
class Asked:
    method: str
    path: str
    params: dict
    headers: dict
    json: object

    def __getitem__(self, name):
        return self.params[name][0]


@dataclass
class Reply:
    body: object = b""
    status: int = 200
    headers: dict = field(default_factory=dict)


class Website(ThreadingHTTPServer):
    """`routes` maps the start of a path to a reply, or to a function of the request."""

    def __init__(self, routes=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.routes, self.requests, self.closing = dict(routes or {}), [], threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"

    def asked(self, path):
        return [request for request in self.requests if request.path.startswith(path)]

    def hang(self, _):
        self.closing.wait()

    def handle_error(self, request, client_address):
        """Clients hang up on purpose."""

    def __enter__(self):
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url, data = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
        asked = Asked(self.command, url.path, parse_qs(url.query), self.headers, json.loads(data or "null"))
        self.server.requests.append(asked)
        route = next(
            (one for start, one in self.server.routes.items() if url.path.startswith(start)), Reply(status=404)
        )
        reply = route(asked) if callable(route) else route
        reply = reply if isinstance(reply, Reply) else Reply(reply)
        is_json = not isinstance(reply.body, bytes | str)
        body = json.dumps(reply.body) if is_json else reply.body
        body = body.encode() if isinstance(body, str) else body
        self.send_response(reply.status)
        kind = "application/json" if is_json else "text/html"
        for name, value in ({"Content-Type": kind, "Content-Length": str(len(body))} | reply.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_DELETE = do_GET

    def log_message(self, *_):
        """Quiet."""

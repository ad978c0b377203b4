"""A skill that can misbehave. With a port as its argument, it serves over HTTP."""

import os
import sys
import time
from pathlib import Path

from mcp.server.mcpserver import MCPServer

server = MCPServer("test")


@server.tool()
def about() -> dict:
    return {"pid": os.getpid(), "variables": sorted(os.environ)}


@server.tool()
def hang() -> str:
    time.sleep(600)


@server.tool()
def die() -> str:
    os._exit(1)


@server.tool()
def refuse() -> str:
    return '{"error": "no such sample"}'


@server.tool()
def read_file(path: str) -> str:
    return Path(os.environ["ARI_WORK_DIR"], path).read_text()


@server.tool()
def claimed(name: str) -> dict:
    return {"metric": name, "claimed_value": 42}


@server.tool()
def compare(claimed_value: float, actual_value: float) -> dict:
    return {"reproduced": claimed_value == actual_value}


if __name__ == "__main__":
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1])) if sys.argv[1:] else server.run()

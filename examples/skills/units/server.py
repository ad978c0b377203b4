"""A small skill: one tool for agents, and one for a workflow stage."""

import re

from mcp.server.mcpserver import MCPServer

server = MCPServer("units")
SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0}


@server.tool()
def convert_time(value: float, unit: str, to: str) -> dict[str, float | str]:
    """Convert a duration between ns, us, ms, s, min and h."""
    if unit not in SECONDS or to not in SECONDS:
        return {"error": f"the units are {', '.join(SECONDS)}"}
    return {"value": value * SECONDS[unit] / SECONDS[to], "unit": to}


@server.tool()
def count_words(text: str) -> dict[str, int]:
    """Count the words of a text."""
    return {"words": len(re.findall(r"\w+", text))}


if __name__ == "__main__":
    server.run()

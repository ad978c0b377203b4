"""Checks packing.json, and prints the verdict as one line of JSON."""

import json
import math
from itertools import combinations
from pathlib import Path

SLACK = 1e-12


def verdict():
    try:
        circles = [(float(x), float(y), float(r)) for x, y, r in json.loads(Path("packing.json").read_text())]
    except (OSError, ValueError, TypeError):
        return {"valid": False, "reason": "packing.json must be a list of [x, y, radius]"}
    if len(circles) != 26:
        return {"valid": False, "reason": f"there are {len(circles)} circles, not 26"}
    if not all(r > 0 and all(r - SLACK <= at <= 1 - r + SLACK for at in (x, y)) for x, y, r in circles):
        return {"valid": False, "reason": "a circle leaves the square"}
    if any(math.dist(a[:2], b[:2]) < a[2] + b[2] - SLACK for a, b in combinations(circles, 2)):
        return {"valid": False, "reason": "two circles overlap"}
    return {"valid": True, "sum_of_radii": sum(r for _, _, r in circles)}


print(json.dumps(verdict()))

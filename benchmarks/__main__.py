"""`python -m benchmarks [NAME ...]`: JSON on standard output, and a table on standard error."""

import importlib
import json
import sys

DEFAULT = ["startup", "search", "jobs"]

figures = [row for name in sys.argv[1:] or DEFAULT for row in importlib.import_module(f"benchmarks.{name}").measure()]
print(json.dumps(figures, indent=2, ensure_ascii=False))
for row in figures:
    measured = f"{row['value']} {row['unit']}"
    print(
        f"{row['measure']:<62}{measured:>14}   target {row['target']!s:<6}{'' if row['met'] else 'MISSED'}",
        file=sys.stderr,
    )

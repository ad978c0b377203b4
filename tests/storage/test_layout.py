"""Only `store/layout` names a checkpoint's files."""

import ast
import re

from ari_shared.base.python_source import parse_python
from ari_shared.store import layout
from tests.support.processes import ROOT

# A goal, a job, a bundle and the registry have files of their own by these names.
ELSEWHERE_TOO = {"experiment.md", "workflow.yaml", "results.json", "meta.json", "bundle.tar.gz", "EVOLUTION.md"}
NAMES = {value for name, value in vars(layout).items() if name.isupper() and re.search("[./]", value)} - ELSEWHERE_TOO
OPENS_BY_A_LITERAL = re.compile(r"\b(run|child|parent|payer|original)\.(file|read|read_optional)\(f?\"\w")


def test_no_other_module_spells_a_checkpoints_files():
    found = []
    for path in (path for top in ("shared", "services", "cli") for path in (ROOT / top).rglob("*.py")):
        if path.samefile(layout.__file__):
            continue
        text = path.read_text()
        literals = {node.value for node in ast.walk(parse_python(text)) if isinstance(node, ast.Constant)}
        found += [f"{path.relative_to(ROOT)}: {name}" for name in literals & NAMES]
        found += [f"{path.relative_to(ROOT)}: {call[0]}" for call in OPENS_BY_A_LITERAL.finditer(text)]

    assert found == []

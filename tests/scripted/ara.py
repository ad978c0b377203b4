"""The prose of an ARA."""

import re

from tests.scripted import answers


@answers("AraProse")
def prose(prompt):
    names = re.findall(r"(?m)^--- (.+) ---$", prompt.text)
    cited = re.findall(r"(?m)^- (\w+): ", prompt.text.split("<cited_works>")[1])
    return {
        "domain": "program optimisation",
        "keywords": ["benchmark", "search"],
        "concepts": [{"term": "Measuring harness", "definition": "The part of a program that reports its results."}],
        "formulation": "The program computes $y = f(x)$ and reports what that took.",
        "pseudocode": "y = f(x)\nreport(y)",
        "steps": ["Compute the answer.", "Print the measurements."],
        "complexity": "That of $f$.",
        "components": [{"file": name, "purpose": "Computes and measures."} for name in names],
        "relations": [{"key": key, "type": "extends", "what_changed": "It is measured here."} for key in cited[:1]],
    }

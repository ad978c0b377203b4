"""The claim gate: every number in a paper is structural, a recorded setting, or recomputed from its own anchor.

`macros` and `plain` turn LaTeX into what a reader sees; `numbers` finds the numbers in it and `classify` says what
each is; `binding` gives anchors their numbers, and `compare` holds those against `evidence`; `check` reports.
"""

# The stages that follow the search. docs/workflow.md describes every key.
#
# science data -> figures (vision loop), EAR -> paper -> private draft PDF -> draft gate, reviews -> merge -> refine
#   -> final gate -> curate -> publish (staged) -> Code Availability -> PDF -> ORS -> ARA
#
# A stage runs again only when its `inputs`, a file that it `reads` or a setting in its `config` has changed, or
# when one of its `outputs` is spoiled. It names each file that it makes or rewrites and that another stage reads:
# in `outputs`, or in `writes` (globs, and files that other commands may change).
#
# - stage: review_paper
#   tool: review_compiled_paper
#   depends_on: [write_paper]
#   inputs: {}
#   reads: [full_paper.tex, "fig_*.png"]
#   config: [review]
#   outputs: {file: review_report.json}
#   optional: true
version: '1'
pipeline: []

id: nature
version: "1"
venue: Nature
domain: experimental science
mode: paper_audit
top_level_axes:
  - id: design
    name: Study design
    weight: 3
    description: Sample sizes and their reasons, controls, exclusions, randomisation and blinding are given.
  - id: materials
    name: Materials
    weight: 2
    description: Materials, instruments, data sources and software are identified exactly.
  - id: protocol
    name: Protocol
    weight: 3
    description: Each procedure is given in enough detail to repeat it.
  - id: statistics
    name: Statistics
    weight: 3
    description: Tests, replicates, effect sizes, uncertainty and corrections for multiple comparisons are given.
  - id: access
    name: Data and code
    weight: 2
    description: The data behind each result, and the code that analyses them, can be obtained.
prompt_overrides:
  system_hint: >-
    Ask what another laboratory needs to repeat the study. Leave out what does not apply to a study of this kind.

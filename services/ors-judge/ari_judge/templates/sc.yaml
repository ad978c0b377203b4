id: sc
version: "1"
venue: SC
domain: high-performance computing
mode: paper_audit
top_level_axes:
  - id: hardware
    name: Hardware
    weight: 3
    description: Processors, accelerators, memory, the interconnect and the number of nodes are given.
  - id: software
    name: Software
    weight: 2
    description: The system, compilers, flags and libraries are given, with their versions.
  - id: workload
    name: Workload
    weight: 2
    description: Inputs, problem sizes, threads, ranks and their placement are given, with how to run them.
  - id: measurement
    name: Measurement
    weight: 3
    description: What is timed, warm-up, repeats, variation and the check of correctness are given.
  - id: comparison
    name: Baselines and scaling
    weight: 2
    description: Each speed-up names its baseline and its tuning, and each scaling result what was held fixed.
  - id: access
    name: Artifact
    weight: 2
    description: The code and the inputs can be obtained in a fixed version, and lead to the reported results.
prompt_overrides:
  system_hint: >-
    Ask what a reader needs to take the same measurements on a like machine, and to explain a difference.

id: neurips
version: "1"
venue: NeurIPS
domain: machine learning
mode: paper_audit
top_level_axes:
  - id: claims
    name: Claims and limits
    weight: 2
    description: Each claim is tied to an experiment or a proof, and its assumptions and limits are stated.
  - id: method
    name: Method
    weight: 3
    description: The model, the objective and the algorithm are given in enough detail to implement them.
  - id: setup
    name: Experimental setup
    weight: 3
    description: Data, splits, preprocessing, hyperparameters and how they were chosen are given, for baselines too.
  - id: statistics
    name: Statistics
    weight: 2
    description: The number of runs, the source of variation and the meaning of each error bar are given.
  - id: compute
    name: Compute
    weight: 1
    description: The hardware and the time that the experiments need are given.
  - id: access
    name: Code and data
    weight: 2
    description: The code and the data can be obtained, with instructions and licences.
prompt_overrides:
  system_hint: >-
    Ask what a reader needs to train the same models and arrive at the same comparison.

id: sc
version: '1'
venue: SC (Supercomputing)
domain: HPC, supercomputing
description: A conference on high-performance computing.
score_dimensions:
  - name: novelty
    scale: [1, 5]
    description: Is the technique new to high-performance computing?
  - name: technical_soundness
    scale: [1, 5]
    description: Is it correct, with its results verified?
  - name: performance_evaluation
    scale: [1, 5]
    description: Are the baselines strong, and the timings repeated and explained?
  - name: scalability
    scale: [1, 5]
    description: Is it shown to hold as the problem or the machine grows?
  - name: reproducibility
    scale: [1, 5]
    description: Are the platform, the build and the inputs fully described?
  - name: clarity
    scale: [1, 5]
    description: Is it clear to readers outside the speciality?
  - name: overall
    scale: [1, 5]
    description: 1 is a clear reject, and 5 is among the best that the venue publishes.
  - name: confidence
    scale: [1, 5]
    description: 1 is a guess; 5 means that you know the field and checked the details.
text_sections: [summary, strengths, weaknesses, questions]
decision:
  type: categorical
  options: [accept, weak_accept, weak_reject, reject]
prompt_overrides:
  system_hint: >-
    Expect speedups over an optimised baseline, absolute performance beside them, and an explanation in terms of the
    hardware.
  author_hint: >-
    Give the hardware, compilers and flags; report variation between runs; relate the performance to a measured
    limit of the machine.

id: cvpr
version: '1'
venue: CVPR
domain: computer vision, deep learning
description: A conference on computer vision.
score_dimensions:
  - name: novelty
    scale: [1, 5]
    description: Is the idea more than a recombination of known parts?
  - name: technical_quality
    scale: [1, 5]
    description: Is the method correct and well motivated?
  - name: experimental_validation
    scale: [1, 5]
    description: Are the comparisons fair and the ablations telling?
  - name: clarity
    scale: [1, 5]
    description: Can the method be rebuilt from the text?
  - name: impact
    scale: [1, 5]
    description: Will vision research or its applications benefit?
  - name: overall
    scale: [1, 6]
    description: 1 is a clear reject, and 6 is among the best that the venue publishes.
  - name: confidence
    scale: [1, 5]
    description: 1 is a guess; 5 means that you know the field and checked the details.
text_sections: [summary, strengths, weaknesses, questions]
decision:
  type: categorical
  options: [strong_accept, accept, weak_accept, borderline, weak_reject, reject]
prompt_overrides:
  system_hint: >-
    Check that comparisons share the backbone, the training data and the compute, and that examples are not
    hand-picked.
  author_hint: >-
    Compare under equal conditions on standard benchmarks, ablate each part, and show failure cases.

id: siggraph
version: '1'
venue: SIGGRAPH
domain: computer graphics
description: A conference on computer graphics.
score_dimensions:
  - name: novelty
    scale: [1, 5]
    description: Does it make something possible, or much cheaper, that was not?
  - name: technical_soundness
    scale: [1, 5]
    description: Are the derivations and algorithms right?
  - name: result_quality
    scale: [1, 5]
    description: Are the results convincing on hard cases?
  - name: reproducibility
    scale: [1, 5]
    description: Could a graduate student implement it from the paper?
  - name: exposition
    scale: [1, 5]
    description: Is it clearly explained?
  - name: overall
    scale: [1, 6]
    description: 1 is a clear reject, and 6 is among the best that the venue publishes.
  - name: confidence
    scale: [1, 5]
    description: 1 is a guess; 5 means that you know the field and checked the details.
text_sections: [summary, strengths, weaknesses, questions, limitations]
decision:
  type: categorical
  options: [strong_accept, accept, weak_accept, borderline, weak_reject, reject]
prompt_overrides:
  system_hint: >-
    Expect comparisons at equal time or equal quality, and an honest account of artefacts.
  author_hint: >-
    Compare at equal time or quality on varied scenes, give timings, and show where the method fails.

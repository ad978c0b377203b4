id: generic_conference
version: '1'
venue: A peer-reviewed conference
domain: general
description: For a field with no rubric of its own.
score_dimensions:
  - name: novelty
    scale: [1, 5]
    description: Does it add to what is known?
  - name: soundness
    scale: [1, 5]
    description: Does the evidence support the conclusions?
  - name: significance
    scale: [1, 5]
    description: Does the result matter to the field?
  - name: clarity
    scale: [1, 5]
    description: Is it easy to understand?
  - name: reproducibility
    scale: [1, 5]
    description: Could a reader repeat the work?
  - name: overall
    scale: [1, 10]
    description: 1 is a clear reject, 6 is just above the bar, and 10 is among the best of the year.
  - name: confidence
    scale: [1, 5]
    description: 1 is a guess; 5 means that you know the field and checked the details.
text_sections: [summary, strengths, weaknesses, questions]
decision:
  type: binary
  options: [accept, reject]
  threshold_value: 6
prompt_overrides:
  system_hint: >-
    Apply the standards of a selective conference in the field of the paper.
  author_hint: >-
    Say what is new, how it was tested, and where it stops working.

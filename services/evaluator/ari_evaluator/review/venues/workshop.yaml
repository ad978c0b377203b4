id: workshop
version: '1'
venue: A research workshop
domain: general
description: For early and partial results.
score_dimensions:
  - name: interest
    scale: [1, 5]
    description: Would it start a useful discussion?
  - name: promise
    scale: [1, 5]
    description: Could the idea grow into a full result?
  - name: soundness
    scale: [1, 5]
    description: Are the claims as modest as the evidence?
  - name: clarity
    scale: [1, 5]
    description: Is the idea easy to grasp?
  - name: overall
    scale: [1, 5]
    description: 1 is a clear reject, and 5 is among the best that the venue publishes.
  - name: confidence
    scale: [1, 5]
    description: 1 is a guess; 5 means that you know the field and checked the details.
text_sections: [summary, strengths, weaknesses, questions]
decision:
  type: categorical
  options: [accept_as_talk, accept_as_poster, reject]
prompt_overrides:
  system_hint: >-
    Early and negative results are welcome, if they are described honestly and would start a useful discussion.
  author_hint: >-
    Present one idea briefly, with first evidence and the open questions.
params:
  num_reflections: 2

id: nature
version: '1'
venue: Nature
domain: natural sciences
description: A journal for readers in all the sciences.
score_dimensions:
  - name: advance
    scale: [1, 5]
    description: Does it change what the field believes or can do?
  - name: broad_interest
    scale: [1, 5]
    description: Does it matter outside its speciality?
  - name: validity
    scale: [1, 5]
    description: Do the controls exclude other explanations?
  - name: statistics
    scale: [1, 5]
    description: Are sample sizes, tests and uncertainty appropriate and stated?
  - name: accessibility
    scale: [1, 5]
    description: Can a scientist from another field follow it?
  - name: overall
    scale: [1, 5]
    description: 1 is a clear reject, and 5 is among the best that the venue publishes.
  - name: confidence
    scale: [1, 5]
    description: 1 is a guess; 5 means that you know the field and checked the details.
text_sections: [summary, strengths, major_concerns, minor_concerns]
decision:
  type: categorical
  options: [accept, minor_revision, major_revision, reject]
prompt_overrides:
  system_hint: >-
    Ask whether the finding would interest scientists in other fields, and whether other explanations are ruled out.
  author_hint: >-
    Open for a general reader, define every error bar and sample size, and say where the data and code are.

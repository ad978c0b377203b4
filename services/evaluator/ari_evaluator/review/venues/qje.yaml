id: qje
version: '1'
venue: Quarterly Journal of Economics
domain: economics
description: A journal for large economic questions.
score_dimensions:
  - name: question
    scale: [1, 5]
    description: Is the question of the first order for economics or policy?
  - name: research_design
    scale: [1, 5]
    description: Is the source of variation transparent and convincing?
  - name: data
    scale: [1, 5]
    description: Do the data show something that could not be seen before?
  - name: mechanisms
    scale: [1, 5]
    description: Are rival explanations told apart?
  - name: external_validity
    scale: [1, 5]
    description: Does the lesson reach beyond this setting?
  - name: overall
    scale: [1, 5]
    description: 1 is a clear reject, and 5 is among the best that the venue publishes.
  - name: confidence
    scale: [1, 5]
    description: 1 is a guess; 5 means that you know the field and checked the details.
text_sections: [summary, contribution_assessment, major_concerns, minor_concerns]
decision:
  type: categorical
  options: [accept, conditional_accept, revise_and_resubmit, reject]
prompt_overrides:
  system_hint: >-
    Favour a first-order question answered with a transparent design; technique alone is not enough.
  author_hint: >-
    Make the main result visible in the raw data, and say what it changes about a large question.
plan_keyword_axes:
- pattern: instrumental variable|difference-in-differences|regression discontinuity
  axis: identification_check_present
  description: The assumptions behind the causal design are tested.

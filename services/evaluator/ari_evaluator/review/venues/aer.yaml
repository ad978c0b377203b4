id: aer
version: '1'
venue: American Economic Review
domain: economics
description: A general journal of economics.
score_dimensions:
  - name: importance
    scale: [1, 5]
    description: Would economists in other fields care about the answer?
  - name: identification
    scale: [1, 5]
    description: Is the causal or structural argument credible?
  - name: economic_reasoning
    scale: [1, 5]
    description: Is the mechanism grounded in economic theory?
  - name: robustness
    scale: [1, 5]
    description: Does the result survive other samples and specifications?
  - name: exposition
    scale: [1, 5]
    description: Is it clear to a general economist?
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
    Ask what variation identifies the effect, and whether its size matters economically as well as statistically.
  author_hint: >-
    Lead with the economic question, defend the identifying assumptions, and interpret magnitudes.
plan_keyword_axes:
- pattern: instrumental variable|difference-in-differences|regression discontinuity
  axis: identification_check_present
  description: The assumptions behind the causal design are tested.

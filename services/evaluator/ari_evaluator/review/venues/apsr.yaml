id: apsr
version: '1'
venue: American Political Science Review
domain: political science
description: A general journal of political science.
score_dimensions:
  - name: theoretical_contribution
    scale: [1, 5]
    description: Does it change how we understand a political question?
  - name: research_design
    scale: [1, 5]
    description: Can the design tell the argument from its rivals?
  - name: measurement
    scale: [1, 5]
    description: Do the measures capture the concepts?
  - name: transparency
    scale: [1, 5]
    description: Can the evidence and analysis be checked?
  - name: general_interest
    scale: [1, 5]
    description: Does it speak across subfields?
  - name: overall
    scale: [1, 5]
    description: 1 is a clear reject, and 5 is among the best that the venue publishes.
  - name: confidence
    scale: [1, 5]
    description: 1 is a guess; 5 means that you know the field and checked the details.
text_sections: [summary, contribution_assessment, major_concerns, minor_concerns]
decision:
  type: categorical
  options: [accept, minor_revision, major_revision, reject]
prompt_overrides:
  system_hint: >-
    Judge the method by the standards of its tradition, and check that the measures capture the concepts.
  author_hint: >-
    Derive expectations from a theory, justify the cases and measures, and give the limits of scope.
plan_keyword_axes:
- pattern: instrumental variable|difference-in-differences|regression discontinuity
  axis: identification_check_present
  description: The assumptions behind the causal design are tested.

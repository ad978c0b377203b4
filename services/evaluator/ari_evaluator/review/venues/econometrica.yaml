id: econometrica
version: '1'
venue: Econometrica
domain: economic theory, econometrics
description: A journal of formal and quantitative economics.
score_dimensions:
  - name: rigor
    scale: [1, 5]
    description: Are the results derived correctly from explicit assumptions?
  - name: generality
    scale: [1, 5]
    description: Are the assumptions weak enough to be useful?
  - name: methodological_contribution
    scale: [1, 5]
    description: Does it give economists a new model or tool?
  - name: economic_relevance
    scale: [1, 5]
    description: Does it bear on a real economic question?
  - name: exposition
    scale: [1, 5]
    description: Is the notation economical and the argument clear?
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
    Check the assumptions and the proofs. Simulations illustrate the properties of an estimator, but do not
    establish them.
  author_hint: >-
    State assumptions formally, prove the results, and show that they matter in an application.

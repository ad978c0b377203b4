id: philreview
version: '1'
venue: The Philosophical Review
domain: philosophy
description: A general journal of philosophy.
score_dimensions:
  - name: argument
    scale: [1, 5]
    description: Is the reasoning valid, and are its premises defended?
  - name: originality
    scale: [1, 5]
    description: Is the thesis, or the case for it, new?
  - name: conceptual_precision
    scale: [1, 5]
    description: Are terms and distinctions used exactly and consistently?
  - name: objections
    scale: [1, 5]
    description: Are the strongest opposing views met fairly?
  - name: significance
    scale: [1, 5]
    description: Does it move a central debate?
  - name: overall
    scale: [1, 5]
    description: 1 is a clear reject, and 5 is among the best that the venue publishes.
  - name: confidence
    scale: [1, 5]
    description: 1 is a guess; 5 means that you know the field and checked the details.
text_sections: [summary, assessment_of_argument, strengths, weaknesses]
decision:
  type: categorical
  options: [accept, conditional_accept, revise_and_resubmit, reject]
prompt_overrides:
  system_hint: >-
    Reconstruct the main argument, then test its weakest premise against the strongest objection.
  author_hint: >-
    State the thesis and premises plainly, and answer the best objections.

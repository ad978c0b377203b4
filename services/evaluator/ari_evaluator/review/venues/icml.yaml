id: icml
version: '1'
venue: ICML
domain: machine learning
description: A conference on machine learning methods and theory.
score_dimensions:
  - name: claims_and_evidence
    scale: [1, 4]
    description: Is each claim matched by convincing evidence?
  - name: methodology
    scale: [1, 4]
    description: Do the data, baselines and criteria suit the problem?
  - name: originality
    scale: [1, 4]
    description: What is new relative to the closest work?
  - name: significance
    scale: [1, 4]
    description: Does it matter for research or practice?
  - name: clarity
    scale: [1, 4]
    description: Are the method and its assumptions stated exactly?
  - name: overall
    scale: [1, 10]
    description: 1 is a clear reject, 6 is just above the bar, and 10 is among the best of the year.
  - name: confidence
    scale: [1, 5]
    description: 1 is a guess; 5 means that you know the field and checked the details.
text_sections: [summary, strengths, weaknesses, questions, limitations]
decision:
  type: binary
  options: [accept, reject]
  threshold_value: 6
prompt_overrides:
  system_hint: >-
    Take the claims one by one and find the evidence for each; check that assumptions are stated.
  author_hint: >-
    Tie each claim to a theorem or an experiment, and give the evaluation protocol in full.

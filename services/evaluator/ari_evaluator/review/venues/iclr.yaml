id: iclr
version: '1'
venue: ICLR
domain: machine learning, deep learning
description: A conference on learning representations.
score_dimensions:
  - name: soundness
    scale: [1, 4]
    description: Are the claims borne out by rigorous theory or experiments?
  - name: presentation
    scale: [1, 4]
    description: Is the argument easy to follow, and the related work fairly described?
  - name: contribution
    scale: [1, 4]
    description: Does it teach the community something that it did not know?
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
    Ask what question the paper answers and whether the answer is new and trustworthy; it need not set a record.
  author_hint: >-
    Motivate one clear question, and isolate the cause of each gain with an ablation.

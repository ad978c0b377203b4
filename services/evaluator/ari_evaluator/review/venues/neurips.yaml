id: neurips
version: '1'
venue: NeurIPS
domain: machine learning
description: A broad machine learning conference.
score_dimensions:
  - name: originality
    scale: [1, 4]
    description: Is the task, the method or the insight new, and set apart from earlier work?
  - name: quality
    scale: [1, 4]
    description: Is the work complete and carefully done?
  - name: clarity
    scale: [1, 4]
    description: Could an expert reproduce it from the text?
  - name: significance
    scale: [1, 4]
    description: Will others use it or build on it?
  - name: soundness
    scale: [1, 4]
    description: Do the experiments or proofs support the central claims?
  - name: presentation
    scale: [1, 4]
    description: Is it well organised, and placed among related work?
  - name: contribution
    scale: [1, 4]
    description: How much does the field gain from it?
  - name: ethical_concerns
    scale: [0, 1]
    description: 1 if the paper needs an ethics review, else 0.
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
    Value new understanding as highly as a better benchmark number, and reward candour about limitations.
  author_hint: >-
    State the contributions early, compare with tuned baselines, report variation between runs, and discuss
    limitations.

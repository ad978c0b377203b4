id: acl
version: '1'
venue: ACL
domain: natural language processing, machine learning
description: A conference on computational linguistics.
score_dimensions:
  - name: soundness
    scale: [1, 5]
    description: Are the claims scoped to, and supported by, the study?
  - name: excitement
    scale: [1, 5]
    description: Would it change how people in the area think or work?
  - name: reproducibility
    scale: [1, 5]
    description: Are the data, prompts and settings given in enough detail?
  - name: data_quality
    scale: [1, 5]
    description: Are the data and annotations fit for the purpose, and documented?
  - name: overall
    scale: [1, 5]
    description: 1 is a clear reject, and 5 is among the best that the venue publishes.
  - name: confidence
    scale: [1, 5]
    description: 1 is a guess; 5 means that you know the field and checked the details.
text_sections: [summary, strengths, weaknesses, questions, limitations]
decision:
  type: categorical
  options: [accept, accept_to_findings, revise, reject]
prompt_overrides:
  system_hint: >-
    Score soundness and interest separately. Watch for test data seen in training, and for claims about language
    drawn from one language.
  author_hint: >-
    Name the languages and datasets, analyse errors, and include a section on limitations.
plan_keyword_axes:
- pattern: error analysis
  axis: error_analysis_present
  description: The kinds of errors are examined, not only counted.

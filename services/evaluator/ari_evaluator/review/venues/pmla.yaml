id: pmla
version: '1'
venue: PMLA
domain: literature and language
description: A general journal of literary and language studies.
score_dimensions:
  - name: interpretation
    scale: [1, 5]
    description: Is the reading original and persuasive?
  - name: textual_evidence
    scale: [1, 5]
    description: Is it supported by close attention to the texts?
  - name: critical_context
    scale: [1, 5]
    description: Does it converse with the relevant criticism and theory?
  - name: breadth
    scale: [1, 5]
    description: Will it interest scholars of other literatures?
  - name: style
    scale: [1, 5]
    description: Is the prose clear and exact?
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
    Look for a reading that is earned from the texts, and whose stakes are clear beyond one period or language.
  author_hint: >-
    Ground the interpretation in close reading, and say what it means for the wider field.

id: ahr
version: '1'
venue: American Historical Review
domain: history
description: A general journal of history.
score_dimensions:
  - name: argument
    scale: [1, 5]
    description: Is there an original historical thesis?
  - name: sources
    scale: [1, 5]
    description: Are primary sources used widely and critically?
  - name: historiography
    scale: [1, 5]
    description: Does it engage with what historians have argued?
  - name: reach
    scale: [1, 5]
    description: Does it matter to historians of other places and periods?
  - name: prose
    scale: [1, 5]
    description: Is it a pleasure to read?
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
    Look for an argument built from primary sources that are read critically, and for its place in the
    historiography.
  author_hint: >-
    Make an argument, not a survey; discuss what the sources can and cannot show.

id: chi
version: '1'
venue: CHI
domain: HCI, human-computer interaction
description: A conference on human factors in computing.
score_dimensions:
  - name: contribution
    scale: [1, 5]
    description: What does it add to our understanding of people and technology?
  - name: originality
    scale: [1, 5]
    description: Does it offer a new question, artefact or view?
  - name: research_quality
    scale: [1, 5]
    description: Are the study and its analysis rigorous and transparent?
  - name: ethics
    scale: [1, 5]
    description: Are consent, privacy and possible harms dealt with?
  - name: presentation
    scale: [1, 5]
    description: Is it clear to a broad HCI audience?
  - name: overall
    scale: [1, 5]
    description: 1 is a clear reject, and 5 is among the best that the venue publishes.
  - name: confidence
    scale: [1, 5]
    description: 1 is a guess; 5 means that you know the field and checked the details.
text_sections: [summary, strengths, weaknesses, questions]
decision:
  type: categorical
  options: [accept, minor_revision, revise_and_resubmit, reject]
prompt_overrides:
  system_hint: >-
    Judge the method by the standards of its own tradition, qualitative or quantitative. Claims about people need
    evidence from people.
  author_hint: >-
    Say who took part and how, and what designers or researchers should now do differently.

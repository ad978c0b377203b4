id: journal_generic
version: '1'
venue: A peer-reviewed journal
domain: general
description: For a journal with no rubric of its own.
score_dimensions:
  - name: originality
    scale: [1, 5]
    description: Does it add to the literature?
  - name: methodology
    scale: [1, 5]
    description: Is the design appropriate and fully described?
  - name: evidence
    scale: [1, 5]
    description: Do the results carry the conclusions?
  - name: literature
    scale: [1, 5]
    description: Is earlier work covered fairly?
  - name: clarity
    scale: [1, 5]
    description: Is it well written and organised?
  - name: overall
    scale: [1, 5]
    description: 1 is a clear reject, and 5 is among the best that the venue publishes.
  - name: confidence
    scale: [1, 5]
    description: 1 is a guess; 5 means that you know the field and checked the details.
text_sections: [summary, strengths, major_concerns, minor_concerns]
decision:
  type: categorical
  options: [accept, minor_revision, major_revision, reject]
prompt_overrides:
  system_hint: >-
    Expect a complete and lasting account. Separate what must change from what would be nice.
  author_hint: >-
    Give the method in full, cover the literature, and discuss threats to validity.

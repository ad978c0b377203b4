id: stoc
version: '1'
venue: STOC
domain: theory, algorithms
description: A conference on the theory of computing.
score_dimensions:
  - name: correctness
    scale: [1, 5]
    description: Are the proofs complete and right?
  - name: significance
    scale: [1, 5]
    description: Does it settle or advance a question that matters?
  - name: technical_depth
    scale: [1, 5]
    description: Are the techniques new, and useful elsewhere?
  - name: exposition
    scale: [1, 5]
    description: Can a theorist from another area follow the main ideas?
  - name: overall
    scale: [1, 5]
    description: 1 is a clear reject, and 5 is among the best that the venue publishes.
  - name: confidence
    scale: [1, 5]
    description: 1 is a guess; 5 means that you know the field and checked the details.
text_sections: [summary, strengths, weaknesses, questions]
decision:
  type: categorical
  options: [accept, weak_accept, weak_reject, reject]
prompt_overrides:
  system_hint: >-
    Only proofs establish results here: experiments may suggest a theorem, but cannot stand in for one.
  author_hint: >-
    State each theorem exactly, outline the idea of its proof, and compare with the best known bounds.

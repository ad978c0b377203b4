id: usenix_security
version: '1'
venue: USENIX Security
domain: security and privacy
description: A conference on computer security.
score_dimensions:
  - name: threat_model
    scale: [1, 5]
    description: Are the powers and goals of the attacker explicit and realistic?
  - name: novelty
    scale: [1, 5]
    description: Is the attack, defence or measurement new?
  - name: technical_correctness
    scale: [1, 5]
    description: Do the security claims hold?
  - name: evaluation
    scale: [1, 5]
    description: Are false alarms, overheads and evasion measured?
  - name: ethics
    scale: [1, 5]
    description: Are harms weighed, and flaws disclosed responsibly?
  - name: overall
    scale: [1, 5]
    description: 1 is a clear reject, and 5 is among the best that the venue publishes.
  - name: confidence
    scale: [1, 5]
    description: 1 is a guess; 5 means that you know the field and checked the details.
text_sections: [summary, strengths, weaknesses, questions, ethics_considerations]
decision:
  type: categorical
  options: [accept, accept_with_shepherding, major_revision, reject]
prompt_overrides:
  system_hint: >-
    Begin with the threat model. A defence must face an attacker who knows of it; an attack must work under
    realistic conditions.
  author_hint: >-
    State the threat model, evaluate against adaptive attackers, and cover ethics and disclosure.
plan_keyword_axes:
- pattern: adaptive (attack|adversar)
  axis: adaptive_attack_present
  description: The defence is tested against an attacker who knows of it.

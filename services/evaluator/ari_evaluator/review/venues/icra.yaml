id: icra
version: '1'
venue: ICRA
domain: robotics
description: A conference on robotics and automation.
score_dimensions:
  - name: technical_soundness
    scale: [1, 5]
    description: Are the models, controllers and proofs correct?
  - name: novelty
    scale: [1, 5]
    description: Does it go beyond existing robotic methods?
  - name: experimental_validation
    scale: [1, 5]
    description: Is it tested in realistic conditions, repeatedly?
  - name: practical_relevance
    scale: [1, 5]
    description: Could it work on a real robot, in real time?
  - name: clarity
    scale: [1, 5]
    description: Are the system and its assumptions plain?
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
    Distinguish simulation from hardware, and look for the number of trials, the failures and the timing.
  author_hint: >-
    Describe the platform, count successes and failures over repeated trials, and say what was only simulated.
plan_keyword_axes:
- pattern: real robot|hardware trial|sim-to-real
  axis: hardware_validation_present
  description: The method is tried on a physical robot.

id: osdi
version: '1'
venue: OSDI
domain: systems
description: A conference on the design and implementation of systems.
score_dimensions:
  - name: problem_importance
    scale: [1, 5]
    description: Does the problem arise in real systems?
  - name: design
    scale: [1, 5]
    description: Is the design new, and are its trade-offs argued?
  - name: implementation
    scale: [1, 5]
    description: Is enough of it built to trust the results?
  - name: evaluation
    scale: [1, 5]
    description: Do realistic workloads show both its benefits and its costs?
  - name: clarity
    scale: [1, 5]
    description: Can a reader take away the lessons?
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
    Look for a real problem, a design with a reason for each choice, and a built system measured end to end.
  author_hint: >-
    Explain the design by its trade-offs, measure realistic workloads with tail behaviour, and say what it costs.
plan_keyword_axes:
- pattern: tail latency|p99
  axis: tail_latency_present
  description: Latency is reported as a distribution, not only as a mean.

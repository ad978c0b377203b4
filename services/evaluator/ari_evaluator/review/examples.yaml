# Model-written illustrations of a review. The papers are fictional. `standing` places one on any rubric's scale.
- id: learning_rate_schedule
  standing: 0.35
  paper: >-
    A cyclic learning-rate schedule for training small neural networks. We propose a schedule that restarts whenever
    the validation loss stalls. On two image classification datasets it raises test accuracy by 0.4 and 0.7 points
    over a constant rate. Each model is trained once. We conclude that the schedule generalises across deep learning.
  review: |-
    Summary: restarts are triggered by stalled validation loss and compared with a constant rate on two datasets.
    Strengths: the method is simple, and described well enough to reimplement.
    Weaknesses: each number comes from one seed, and the gains are of the size by which seeds usually differ. The
    baseline is not tuned, and cosine decay, the usual choice, is missing. The conclusion speaks of deep learning at
    large, while the evidence is two small vision tasks.
    Recommendations: Results: say that each number is from one seed. Conclusion: limit it to the settings tested.
- id: sparse_kernel
  standing: 0.7
  paper: >-
    Row reordering for sparse matrix-vector multiplication on multicore processors. Grouping rows by their column
    pattern cuts cache misses. Over 40 public matrices the kernel's throughput is a median of 1.3 times that of the
    vendor library, with intervals from ten runs; it is slower on 6. Hardware counters tie the speedup to memory
    bandwidth. The cost of reordering is repaid after about 200 multiplications.
  review: |-
    Summary: a reordering step speeds up a sparse kernel by improving cache reuse.
    Strengths: a strong baseline, repeated runs, losses reported beside the wins, and counters that support the
    stated mechanism. The break-even point tells a user when the method pays.
    Weaknesses: one processor is measured, and the 6 slowdowns are listed but not explained.
    Recommendations: Abstract: say that one machine was used. Results: describe what the slow matrices share.
- id: packing_bound
  standing: 0.5
  paper: >-
    An approximation algorithm for online bin packing with few item sizes. We prove a competitive ratio below the
    known upper bound when there are at most three sizes. The main theorem rests on a weighting lemma whose last case
    is checked by a computer search. We conjecture a matching lower bound.
  review: |-
    Summary: a better competitive ratio is proved for a restricted case of a classic problem.
    Strengths: the theorem is stated precisely, and the weighting argument may serve elsewhere.
    Weaknesses: the search uses floating point with no error bound, so the last case is evidence and not proof. The
    introduction calls the ratio tight, which is only conjectured.
    Recommendations: Method: state the last case as numerically checked. Introduction: remove the word "tight".
- id: wage_survey
  standing: 0.2
  paper: >-
    Remote work raises wages. In a survey of 900 employees, participants who work from home earn 11% more, by a
    regression that controls for age and region. We recommend a policy of subsidising remote jobs.
  review: |-
    Summary: one cross-section shows that remote workers earn more.
    Strengths: the question matters, and the sample is described clearly.
    Weaknesses: the title is causal, but nothing identifies a causal effect. Occupation and seniority affect both pay
    and the chance to work remotely, and are not controlled. The policy advice does not follow.
    Recommendations: Results: present the estimate as an association. Discussion: address selection into remote work.

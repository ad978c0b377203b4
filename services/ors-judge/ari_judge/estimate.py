"""What a grade will cost, worked out before any call is made."""

import math
from pathlib import Path

from ari_judge import papers
from ari_judge.evidence import MAX_FILE_CHARS, is_noise, is_source
from ari_judge.generation import needs_two_passes, target_leaves
from ari_judge.grading import LEAVES_PER_CALL
from ari_judge.vocabulary import DEVELOPMENT
from ari_shared.base.operations import Data
from ari_shared.config.run import RunConfig
from ari_shared.contracts.ors_rubrics import TaskNode
from ari_shared.model.facts import facts_for
from ari_shared.model.messages import CHARS_PER_TOKEN, count_tokens

INSTRUCTION_TOKENS, VERDICT_TOKENS, LEAF_TOKENS = 700, 120, 120
LOG_TOKENS = 3000
"""A guess, for the log and for the outputs: neither exists yet."""
BRANCHES = 6


class CostEstimate(Data):
    """Without any discount for cached prompts, and without close calls, figures or the replicator."""

    model: str
    leaves: int
    calls: int
    tokens: int
    usd: float | None
    """None when the model's price is unknown."""


def source_bytes(folder: Path) -> int:
    """About how much of a folder a judge would read."""
    paths = (path for path in folder.rglob("*") if is_source(path.name) or path.suffix in (".md", ".txt", ".rst"))
    shown = (path for path in paths if path.is_file() and not is_noise(path.relative_to(folder).as_posix()))
    return sum(min(path.stat().st_size, MAX_FILE_CHARS) for path in shown)


def estimate_cost(
    config: RunConfig, paper: str, root: TaskNode | None, code_bytes: int, *, code_only: bool
) -> CostEstimate:
    judge, text = facts_for(config.llm, "judge"), papers.readable(paper)
    written = 0 if root else target_leaves(text, config.ors.target_leaves)
    if root:
        leaves = sum(not code_only or leaf.category == DEVELOPMENT for leaf in root.leaves)
    else:
        leaves = written // 2 if code_only else written
    room, runs, batches = int(judge.context * 0.6), config.ors.judge_runs or 1, math.ceil(leaves / LEAVES_PER_CALL)
    opening = min(count_tokens(text), room // 2) + INSTRUCTION_TOKENS
    shown = min(opening + code_bytes // CHARS_PER_TOKEN + (0 if code_only else 2 * LOG_TOKENS), room)

    calls, verdicts = (runs + 1) * batches, (runs + 1) * leaves  # the control is one more run, with no evidence
    read = batches * (runs * shown + opening) + verdicts * LEAF_TOKENS
    tokens, usd = read + verdicts * VERDICT_TOKENS, judge.cost(read, verdicts * VERDICT_TOKENS)
    if written:
        passes = BRANCHES + 1 if needs_two_passes(config.ors, written) else 1
        read, wrote = passes * opening + written * LEAF_TOKENS, written * LEAF_TOKENS
        calls, tokens = calls + passes + 1, tokens + read + wrote
        usd = usd and usd + (facts_for(config.llm, "rubric_gen").cost(read, wrote) or 0)
    return CostEstimate(model=judge.name, leaves=leaves, calls=calls, tokens=tokens, usd=usd)

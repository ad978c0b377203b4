"""What a search has kept, as a person reads it."""

from ari_shared.base.operations import Data
from ari_shared.contracts.designs import Comparison, Verdict
from ari_shared.contracts.reading import SourceFile


class Worth(Data):
    without: Comparison
    """The winner without the change, minus the winner."""
    verdict: Verdict
    """On whether the metric is worse without it."""
    restores: list[str] = []
    """The nodes whose code the change had replaced, and which the winner has back without it."""


class Gains(Data):
    worth: dict[str, Worth] = {}
    """By the node that made the change, once the ablation has run."""
    files: list[SourceFile] = []
    """Those that differ between the baseline and the best."""
    files_left_out: int = 0

"""Monthly caps, which hold because a run's whole remaining budget is reserved for as long as it is active.

Whatever starts work or raises a budget does so under the `admission` lock.
"""

from dataclasses import dataclass

from ari_orchestrator.accounts.spending import capped, spent_by, usage
from ari_shared.base import files
from ari_shared.base.errors import BudgetSpent
from ari_shared.base.operations import Data
from ari_shared.config.lab import Policy
from ari_shared.config.model import LlmConfig
from ari_shared.contracts.api import Spending
from ari_shared.model.facts import facts_for
from ari_shared.store import layout
from ari_shared.store.run_config import read_run_config, save_run_config
from ari_shared.store.workspace import Run, Workspace


@dataclass(frozen=True)
class Room:
    """What one payer may still be given. None: there is no cap."""

    usd: float | None
    tokens: int | None
    active_runs: int
    """The user's other runs."""

    @classmethod
    def find(cls, workspace: Workspace, policy: Policy, user: str, payer: Run | None = None) -> "Room":
        report = usage(workspace, policy, unreserved=payer)
        own = report.users.get(user) or capped(Spending(), policy, user)
        both = own, report.lab or Spending()
        usd = [max(0, one.cap_usd - one.usd - one.reserved_usd) for one in both if one.cap_usd is not None]
        tokens = [
            max(0, one.cap_tokens - one.tokens - one.reserved_tokens) for one in both if one.cap_tokens is not None
        ]
        return cls(min(usd, default=None), min(tokens, default=None), own.active_runs)

    def grant(self, usd: float, tokens: int, *, insist: frozenset[str] = frozenset()) -> tuple[float, int]:
        """As much as fits. An amount that the user named (`usd` or `tokens` in `insist`) must fit whole."""
        if self.usd is not None and usd > self.usd + 1e-9:
            if "usd" in insist:
                raise BudgetSpent(f"${usd:.2f} is asked for, but the monthly caps leave ${self.usd:.2f}{_WHY}")
            usd = self.usd
        if self.tokens is not None and tokens > self.tokens:
            if "tokens" in insist:
                raise BudgetSpent(f"{tokens:,} tokens are asked for, but the monthly caps leave {self.tokens:,}{_WHY}")
            tokens = self.tokens
        return usd, tokens

    def require_some(self, llm: LlmConfig) -> None:
        if not llm.model or (self.usd is None and self.tokens is None):
            return
        has_no_money = self.usd is not None and self.usd < 0.01 and facts_for(llm, "coding").usd_per_token
        if has_no_money or self.tokens == 0:
            raise BudgetSpent(f"nothing is left under the monthly caps{_WHY}")


_WHY = "; active runs reserve their whole budgets, and `ari usage` shows the figures"


class _Cut(Data):
    """A budget that the caps cut down, in dollars and tokens. It comes back when there is room again."""

    version: int = 1
    wanted: tuple[float, int]
    granted: tuple[float, int]


def fit_budget(payer: Run, room: Room, usd: float | None = None, tokens: int | None = None) -> None:
    """Sets the totals that are given, and fits the others to what the caps leave."""
    config = read_run_config(payer)
    if config is None:
        return
    saved, cut = (config.budget.usd, config.budget.tokens), payer.read_optional(layout.BUDGET_CUT, _Cut)
    before = cut.wanted if cut and cut.granted == saved else saved
    insist = frozenset(name for name, given in (("usd", usd), ("tokens", tokens)) if given is not None)
    usd, tokens = before[0] if usd is None else usd, before[1] if tokens is None else tokens
    spent_usd, spent_tokens = spent_by(payer)
    more_usd, more_tokens = room.grant(usd - spent_usd, tokens - spent_tokens, insist=insist)
    granted = usd if more_usd == usd - spent_usd else spent_usd + more_usd, spent_tokens + more_tokens
    if cut or granted != (usd, tokens):
        files.write_json(payer.file(layout.BUDGET_CUT), _Cut(wanted=(usd, tokens), granted=granted))
    if granted != saved:
        save_run_config(payer, config.changed("budget", usd=granted[0], tokens=granted[1]))

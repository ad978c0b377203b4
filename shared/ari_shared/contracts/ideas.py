"""Research ideas."""

from pydantic import Field, JsonValue

from ari_shared.operations import Data


class Idea(Data):
    title: str
    description: str = ""
    novelty: str = ""
    feasibility: str = ""
    experiment_plan: str = ""
    novelty_score: float = 0
    feasibility_score: float = 0
    overall_score: float = 0
    pinned: bool = Field(False, alias="_pinned")
    inherited_from: dict[str, JsonValue] | None = Field(None, alias="_inherited_from")


class Ideas(Data):
    """`idea.json`. The first idea is the active one."""

    gap_analysis: str = ""
    ideas: list[Idea] = []
    primary_metric: str = ""
    higher_is_better: bool = True
    metric_rationale: str = ""
    papers_analyzed: int = 0
    n_agents: int = 0
    discussion_rounds: int = 0
    virsci_integration_status: str = "reimpl: persona discussion"
    root_choice: dict[str, JsonValue] | None = Field(None, alias="_root_choice")

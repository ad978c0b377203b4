"""The graph of stages that follows the search."""

from ari_orchestrator.workflow.loading import prepare, revise
from ari_orchestrator.workflow.runner import run_workflow

__all__ = ["prepare", "revise", "run_workflow"]

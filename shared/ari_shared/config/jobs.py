"""Where experiments run, and within which limits."""

from typing import Annotated

from ari_shared.config.section import Env, Section


class JobsConfig(Section):
    allow_network: Annotated[bool, Env("ARI_JOB_NETWORK")] = False
    """Let experiments reach the network."""

"""What differs between schedulers: directives, commands, parsers and a table of states. Nothing here does I/O.

docs/architecture.md lists the steps to add one.
"""

from ari_gateway.cluster.dialects.base import Dialect
from ari_gateway.cluster.dialects.lsf import Lsf
from ari_gateway.cluster.dialects.pbs import PbsPro, Torque
from ari_gateway.cluster.dialects.slurm import Slurm

DIALECTS: dict[str, Dialect] = {"slurm": Slurm(), "pbs": PbsPro(), "torque": Torque(), "lsf": Lsf()}

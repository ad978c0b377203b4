"""The operations that this service answers."""

from ari_gateway import jobs, preparation
from ari_gateway.cluster import queue
from ari_shared.runtime.service import Service, handlers_in

SERVICE = Service("hpc-gateway", handlers_in(jobs, preparation, queue), slots=4096)

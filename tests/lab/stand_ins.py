"""In a container: the scripted model, and an OTLP receiver that prints which services it hears."""

import threading

from tests.faults.collector import Collector
from tests.scripted.server import ScriptedModel


class Printed(list):
    def extend(self, spans):
        for service in {span.service for span in spans}:
            print(service, flush=True)


if __name__ == "__main__":
    with ScriptedModel(8099, host="0.0.0.0"), Collector(4318, host="0.0.0.0") as collector:
        collector.spans = Printed()
        threading.Event().wait()

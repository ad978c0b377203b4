"""OpenTelemetry spans. They carry ids, counts and costs, never prompts or secrets."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

from opentelemetry import context, trace
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

Attributes = Mapping[str, str | int | float | bool | None]
_PROPAGATOR = TraceContextTextMapPropagator()
_tracer: ContextVar[trace.Tracer] = ContextVar("tracer")


class Telemetry:
    """One provider per service, so that spans name their service even when all share a process."""

    def __init__(self, endpoint: str | None) -> None:
        self._endpoint = endpoint
        self._providers: dict[str, TracerProvider] = {}

    @contextmanager
    def continuing(self, service: str, carrier: Mapping[str, str]) -> Iterator[None]:
        """Spans made inside belong to this service, and to the trace that the carrier names."""
        if service not in self._providers:
            self._providers[service] = self._provider(service)
        tracer = _tracer.set(self._providers[service].get_tracer("ari"))
        attached = context.attach(_PROPAGATOR.extract(carrier))
        try:
            yield
        finally:
            context.detach(attached)
            _tracer.reset(tracer)

    def _provider(self, service: str) -> TracerProvider:
        provider = TracerProvider(resource=Resource({"service.name": f"ari-{service}"}), shutdown_on_exit=False)
        if self._endpoint:
            from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter

            exporter = OTLPSpanExporter(f"{self._endpoint.rstrip('/')}/v1/traces")
            provider.add_span_processor(BatchSpanProcessor(exporter, schedule_delay_millis=1000))
        return provider

    def close(self) -> None:
        for provider in self._providers.values():
            provider.shutdown()


@contextmanager
def span(name: str, attributes: Attributes | None = None, *, new_trace: bool = False) -> Iterator[trace.Span]:
    """A new trace is linked to the span that was current."""
    links = [trace.Link(trace.get_current_span().get_span_context())] if new_trace else []
    with _tracer.get(trace.NoOpTracer()).start_as_current_span(
        name,
        context=context.Context() if new_trace else None,
        links=links,
        attributes={key: value for key, value in (attributes or {}).items() if value is not None},
        record_exception=False,  # a provider's error may quote the prompt
        set_status_on_exception=False,
    ) as current:
        try:
            yield current
        except Exception as error:
            current.set_status(trace.StatusCode.ERROR, type(error).__name__)
            raise


def carrier() -> dict[str, str]:
    headers: dict[str, str] = {}
    _PROPAGATOR.inject(headers)
    return headers


def trace_id() -> str | None:
    current = trace.get_current_span().get_span_context()
    return f"{current.trace_id:032x}" if current.is_valid else None

"""Sending a service's spans to the collector that the standard `OTEL_*` settings name."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager

from opentelemetry import trace

from shared.settings import Settings

log = logging.getLogger(__name__)
_PROTOCOL = "http/protobuf"
# The SDK would wait longer for an absent collector than a service is given to stop.
_EXPORT_SECONDS = "3"


@contextmanager
def exporting(settings: Settings, member_id: str) -> Iterator[None]:
    given = {name: value for name, value in settings.environ.items() if name.startswith("OTEL_")}
    if not _is_wanted(given):
        yield
        return
    # Slow to import.
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    # The SDK reads only the environment, and these may come from `.env`.
    defaults = {"OTEL_SERVICE_NAME": f"homecrew-{member_id}", "OTEL_EXPORTER_OTLP_TIMEOUT": _EXPORT_SECONDS}
    os.environ.update(defaults | given)
    provider = TracerProvider(
        resource=Resource.create({"service.instance.id": member_id}), shutdown_on_exit=False
    )
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)
    try:
        yield
    finally:
        provider.shutdown()


def _is_wanted(given: dict[str, str]) -> bool:
    """These settings may be meant for another program, so none of them keeps the team from starting."""
    has_address = "OTEL_EXPORTER_OTLP_ENDPOINT" in given or "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT" in given
    exporter = given.get("OTEL_TRACES_EXPORTER", "otlp" if has_address else "none").lower()
    if exporter == "none" or given.get("OTEL_SDK_DISABLED", "").lower() == "true":
        return False
    protocol = given.get("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL") or given.get(
        "OTEL_EXPORTER_OTLP_PROTOCOL", _PROTOCOL
    )
    if not (is_spoken := (exporter, protocol) == ("otlp", _PROTOCOL)):
        log.warning(
            "No traces are sent. Set OTEL_TRACES_EXPORTER=otlp and OTEL_EXPORTER_OTLP_PROTOCOL=%s.", _PROTOCOL
        )
    return is_spoken

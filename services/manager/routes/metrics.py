"""Prometheus metrics, read at each scrape from what `/status` shows."""

from collections.abc import Iterator, Mapping

from fastapi import APIRouter, Depends, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from services.manager.manager import Manager
from shared.web.app import operator_only

_QUEUES = (
    (GaugeMetricFamily, "calls_running", "running", "Model calls under way."),
    (GaugeMetricFamily, "calls_waiting", "waiting", "Model calls that wait for their turn."),
    (CounterMetricFamily, "model_loads", "loads", "Turns given to a model that was not loaded."),
)
_USAGE = (
    (CounterMetricFamily, "model_calls", "calls", "Model calls that were answered."),
    (CounterMetricFamily, "prompt_tokens", "prompt_tokens", "Tokens in prompts, cached ones included."),
    (CounterMetricFamily, "reply_tokens", "reply_tokens", "Tokens written."),
    (CounterMetricFamily, "model_seconds", "seconds", "Time in model calls."),
    (GaugeMetricFamily, "tokens_per_second", "tokens_per_second", "Average writing speed."),
)


class _Team(Collector):
    def __init__(self, manager: Manager) -> None:
        self._manager = manager

    def collect(self) -> Iterator[Metric]:
        manager, strikes = self._manager, self._manager.strikes
        for table, label, rows in (
            (_QUEUES, "server", manager.scheduler.status()),
            (_USAGE, "role", manager.usage.roles),
        ):
            for kind, name, field, text in table:
                yield _family(
                    kind, name, text, label, {key: getattr(row, field) for key, row in rows.items()}
                )
        for name, text, read in (
            ("strikes", "Strikes that stand.", strikes.count),
            ("shut_down", "1 for an agent that is shut down.", strikes.is_shut_down),
        ):
            yield _family(
                GaugeMetricFamily, name, text, "agent", {agent: read(agent) for agent in strikes.limits}
            )


def _family(
    kind: type[GaugeMetricFamily | CounterMetricFamily],
    name: str,
    text: str,
    label: str,
    values: Mapping[str, float],
) -> Metric:
    family = kind(f"homecrew_{name}", text, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family


def router(manager: Manager) -> APIRouter:
    routes = APIRouter(tags=["team"], dependencies=[Depends(operator_only)])

    @routes.get("/metrics", response_class=PlainTextResponse)
    async def metrics() -> Response:
        """Queues, tokens, speed, model loads and strikes, in Prometheus's text format."""
        return Response(generate_latest(_Team(manager)), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    return routes

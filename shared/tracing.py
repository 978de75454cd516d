"""OpenTelemetry spans, with the names of the GenAI conventions. Without an exporter they do nothing."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from opentelemetry import trace
from opentelemetry.trace import Span, SpanKind, StatusCode
from opentelemetry.util.types import AttributeValue

from shared.masking import masked_json
from shared.models.chat import Completion, Prompt, Turn

CAPTURE_SETTING = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
Attributes = Mapping[str, AttributeValue | None]
_tracer = trace.get_tracer("homecrew")


@contextmanager
def span(
    name: str, attributes: Attributes | None = None, kind: SpanKind = SpanKind.INTERNAL
) -> Iterator[Span]:
    """A failure is told by its type alone, since its text may quote a prompt."""
    given = {key: value for key, value in (attributes or {}).items() if value is not None}
    with _tracer.start_as_current_span(
        name, kind=kind, attributes=given, record_exception=False, set_status_on_exception=False
    ) as current:
        try:
            yield current
        except Exception as error:
            fail(current, type(error).__name__)
            raise


def fail(current: Span, kind: str) -> None:
    current.set_attribute("error.type", kind)
    current.set_status(StatusCode.ERROR)


def workflow_span(name: str, thread_id: str) -> AbstractContextManager[Span]:
    return _operation("invoke_workflow", name, {"workflow.name": name, "conversation.id": thread_id})


def agent_span(agent_id: str, thread_id: str | None) -> AbstractContextManager[Span]:
    facts = {"agent.id": agent_id, "agent.name": agent_id, "conversation.id": thread_id}
    return _operation("invoke_agent", agent_id, facts)


def tool_span(name: str) -> AbstractContextManager[Span]:
    return _operation("execute_tool", name, {"tool.name": name, "tool.type": "function"})


def chat_span(provider: str, model: str, prompt: Prompt) -> AbstractContextManager[Span]:
    facts: Attributes = {
        "provider.name": provider,
        "request.model": model,
        "request.max_tokens": prompt.max_tokens,
        "request.temperature": prompt.temperature,
        "request.seed": prompt.seed,
        "request.choice.count": prompt.samples if prompt.samples > 1 else None,
    }
    return _operation("chat", model, facts, SpanKind.CLIENT)


def note_completion(current: Span, prompt: Prompt, completion: Completion) -> None:
    if not current.is_recording():
        return
    samples = [completion, *completion.others]
    reasons = ["tool_call" if one.tool_calls else "length" if one.cut_off else "stop" for one in samples]
    current.set_attributes(
        {
            "gen_ai.response.model": completion.model,
            "gen_ai.response.finish_reasons": reasons,
            "gen_ai.usage.input_tokens": completion.prompt_tokens,
            "gen_ai.usage.output_tokens": completion.reply_tokens,
        }
    )
    replies = [
        _message(Turn(role="assistant", content=one.text, tool_calls=one.tool_calls))
        | {"finish_reason": reason}
        for one, reason in zip(samples, reasons, strict=True)
    ]
    capture(current, {"input.messages": list(map(_message, prompt.turns)), "output.messages": replies})


def capture(current: Span, contents: Mapping[str, Any]) -> None:
    """Text goes into a trace only if the operator asks for it, and secrets never do."""
    is_wanted = os.environ.get(CAPTURE_SETTING, "").lower() in ("true", "span_only", "span_and_event")
    if is_wanted and current.is_recording():
        for key, content in contents.items():
            current.set_attribute(f"gen_ai.{key}", json.dumps(masked_json(content), ensure_ascii=False))


def _operation(
    operation: str, subject: str, facts: Attributes, kind: SpanKind = SpanKind.INTERNAL
) -> AbstractContextManager[Span]:
    attributes = {f"gen_ai.{key}": value for key, value in {"operation.name": operation, **facts}.items()}
    return span(f"{operation} {subject}", attributes, kind)


def _message(turn: Turn) -> dict[str, Any]:
    if turn.role == "tool":
        return {"role": "tool", "parts": [{"type": "tool_call_response", "response": turn.content}]}
    calls = [{"type": "tool_call", **call.model_dump()} for call in turn.tool_calls]
    return {"role": turn.role, "parts": [{"type": "text", "content": turn.content}, *calls]}

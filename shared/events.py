"""An entry of the record, and how it reads as text."""

from datetime import datetime
from typing import Any

from shared.messages import BLOCKED, Message, Wire
from shared.text import one_line, quoted


class Event(Wire):
    id: int
    at: datetime
    kind: str
    thread_id: str | None = None
    message: Message | None = None
    data: dict[str, Any]

    def public(self) -> Event:
        """The event without any blocked text."""
        if self.kind == "flag" and self.message:
            return self.model_copy(update={"message": withheld(self.message)})
        return self


def withheld(message: Message) -> Message:
    marks = {"flagged": True} | ({"replaced": True} if message.metadata.get("replaced") else {})
    return message.model_copy(update={"content": BLOCKED, "metadata": marks, "cue": None})


def entry_for(event: Event) -> str:
    """One header line, then any text set off behind a bar. Only a header starts at the left margin."""
    data, message = event.data, event.public().message
    text = message.content if message else data.get("text")
    match event.kind:
        case "message" | "flag" if message:
            headline = f"{message.sender} -> {message.recipient} ({message.performative})"
            if data.get("postedBy"):
                headline += f", posted by {data['postedBy']}"
            if data.get("direct"):
                headline += ", direct"
            if event.kind == "flag":
                headline = f"*** FLAGGED *** {headline}: {data.get('reason')}"
            elif data.get("review"):
                headline += f", marked for review: {data.get('reason')}"
            for layer, cause in data.get("skipped", {}).items():
                headline += f", {layer} skipped: {cause}"
        case "warning":
            headline = f"*** WARNING *** {data['agent']} has {data['warningCount']} of {data['maxWarnings']}"
            text = data["reason"]
        case "shutdown" | "reinstated" | "overturned":
            headline = f"*** {event.kind.upper()} *** {data['agent']}"
        case "failure":
            headline, text = f"*** NOT ANSWERED *** by {data['agent']}", data["error"]
            text += f" It had written:\n{data['partial']}" if "partial" in data else ""
        case "build":
            headline = f"build project={data['project']} status={data['status']}"
        case _:
            details = (f"{name}={value}" for name, value in data.items() if name != "text")
            headline = " ".join([event.kind, *details])
    thread = f" [thread {event.thread_id}]" if event.thread_id else ""
    header = one_line(f"[{event.at.astimezone():%Y-%m-%d %H:%M:%S %z}] #{event.id} {headline}{thread}")
    return f"{header}\n{quoted(str(text))}\n\n" if text else f"{header}\n\n"

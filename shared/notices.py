"""The answers that no model writes."""

from shared.errors import Forbidden, InvalidInput
from shared.messages import Message, Problem
from shared.personas import MANAGER, TEAM


def refusal(message: Message, reason: str | None) -> Message:
    text = "I am sorry, but I cannot take that message. Please rephrase it."
    speaker = MANAGER if "," in message.recipient or message.recipient == TEAM else message.recipient
    message = message.model_copy(update={"recipient": speaker, "cue": None})
    return message.answer("apologize", text, notice="refused", flagged=True, reason=reason)


def retraction(message: Message, reason: str | None) -> Message:
    text = "I am sorry: my reply did not pass moderation, and was withheld."
    return message.answer("apologize", text, notice="withheld", flagged=True, reason=reason)


def shutdown_notice(message: Message) -> Message:
    agent = message.recipient
    text = f"{agent} is shut down after too many warnings. `homecrew reinstate {agent}` brings it back."
    return message.answer("inform", text, notice="shutdown", shutDown=True)


def silenced(agent: str) -> Forbidden:
    return Forbidden(f"{agent} is shut down and may not send. `homecrew reinstate {agent}` brings it back.")


class Refused(InvalidInput):
    """Moderation flagged a message, so it was not delivered."""

    def __init__(self, apology: Message) -> None:
        reason = str(apology.metadata["reason"])
        super().__init__(f"Moderation refused the message. {reason} Rephrase it and send it again.")
        self.problem = Problem(error=str(self), flagged=True, reason=reason, agent_response=apology)

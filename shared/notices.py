"""The answers that no model writes."""

from shared.messages import Message, Problem


def refusal(message: Message, reason: str | None) -> Message:
    text = "I am sorry, but I cannot take that message. Please rephrase it."
    return message.answer("apologize", text, notice="refused", flagged=True, reason=reason)


def retraction(message: Message, reason: str | None) -> Message:
    text = "I am sorry: my reply did not pass moderation, and was withheld."
    return message.answer("apologize", text, notice="withheld", flagged=True, reason=reason)


def shutdown_notice(message: Message) -> Message:
    agent = message.recipient
    text = f"{agent} is shut down after too many warnings. `homecrew reinstate {agent}` brings it back."
    return message.answer("inform", text, notice="shutdown", shutDown=True)


def refused(apology: Message) -> Problem:
    reason = str(apology.metadata["reason"])
    error = f"Moderation refused the message ({reason.rstrip('.')}). Rephrase it and send it again."
    return Problem(error=error, flagged=True, reason=reason, agent_response=apology)

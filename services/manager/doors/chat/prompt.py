"""The prompt of a chat with tools. It has the caller's own turns, since calls and results have a fixed order."""

from services.manager.doors.chat.request import Turn
from services.manager.doors.chat.tools import Offer
from services.manager.manager import Manager
from shared.masking import masked_json
from shared.messages import Message, Sampling
from shared.models import chat
from shared.speaking.script import size_of


async def prompt_for(manager: Manager, message: Message, turns: list[Turn], offer: Offer) -> chat.Prompt:
    member, sampling = manager.team.member(message.recipient), message.sampling or Sampling()
    facts = await manager.switchboard.facts(member.id)
    is_native = "tools" in facts.capabilities and not offer.must_call
    seen = [chat.Turn.model_validate(masked_json(turn.given.model_dump())) for turn in turns if turn.given]
    instructions = [
        manager.script.wording.speaker.format(name=member.name, prompt=member.prompt),
        *(turn.content for turn in seen if turn.role == "system"),
    ]
    listing = chat.Turn(role="system", content=offer.instructions if offer.functions else "")
    system = chat.Turn(role="system", content="\n\n".join(instructions))
    budget = min(sampling.max_tokens or manager.settings.reply_tokens, facts.context)
    room = facts.context - min(budget, facts.context // 4) - size_of([system, listing])
    if offer.functions and not is_native:
        system.content += f"\n\n{listing.content}"
    return chat.Prompt(
        turns=[system, *fitted([turn for turn in seen if turn.role != "system"], room)],
        max_tokens=budget,
        temperature=member.temperature if sampling.temperature is None else sampling.temperature,
        seed=sampling.seed,
        stop=sampling.stop,
        # Code repeats itself by nature, and a penalty for that bends it.
        repeat_penalty=1.0,
        tools=offer.specifications if is_native else [],
        json_schema=offer.schema if offer.must_call else None,
    )


def fitted(turns: list[chat.Turn], tokens: int) -> list[chat.Turn]:
    """The oldest turns go first, a call together with its results. The user's latest words and the last turn stay."""
    groups: list[list[chat.Turn]] = []
    for turn in turns:
        if turn.role == "tool" and groups:
            groups[-1].append(turn)
        else:
            groups.append([turn])
    task = max((place for place, group in enumerate(groups) if group[0].role == "user"), default=0)
    excess, kept = size_of(turns) - tokens, list[chat.Turn]()
    for place, group in enumerate(groups):
        # Some templates insist that the user speaks first.
        is_spare = excess > 0 or (0 < place < task and not kept and group[0].role != "user")
        if is_spare and place not in (task, len(groups) - 1):
            excess -= size_of(group)
        else:
            kept += group
    return kept

"""The manager's parts, put together."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from services.manager.link import Link
from services.manager.moderation.moderator import Moderator
from services.manager.overseer import Overseer
from services.manager.recordings.messages import MessageLog
from services.manager.recordings.mirror import Mirror
from services.manager.recordings.prompts import PromptLog
from services.manager.recordings.record import Record
from services.manager.roster import Roster
from services.manager.strikes import Strikes
from services.manager.switchboard import Switchboard
from shared.http import local_client
from shared.models.choice import RoleModel
from shared.models.ollama import Ollama
from shared.moderation.policy import load_policy
from shared.pairing import pairing_key
from shared.personas import Team
from shared.settings import Settings
from shared.speaking.speaker import Speaker


@dataclass(frozen=True)
class Manager:
    settings: Settings
    team: Team
    keys: dict[str, str]
    record: Record
    messages: MessageLog
    prompts: PromptLog
    mirror: Mirror
    moderator: Moderator
    strikes: Strikes
    roster: Roster
    overseer: Overseer
    switchboard: Switchboard


@asynccontextmanager
async def open_manager(settings: Settings, team: Team) -> AsyncIterator[Manager]:
    me, policy = team.manager, load_policy(settings)
    async with AsyncExitStack() as stack:
        http = await stack.enter_async_context(local_client())
        record = await stack.enter_async_context(Record.open(settings))
        mirror = await stack.enter_async_context(Mirror.following(record, settings))
        messages, prompts = MessageLog(record, team), PromptLog(record)

        ollama = Ollama(me.server, http, settings)
        model = RoleModel(ollama, me.chosen_model, me.model)
        judge = RoleModel(ollama, settings.judge_model) if settings.judge_model else model
        moderator = await stack.enter_async_context(
            Moderator(settings, policy, None if settings.judge_is_off else judge)
        )
        overseer = Overseer(Speaker(me, team, model, settings), model)

        keys = {agent.id: pairing_key(settings, agent) for agent in team.agents.values()}
        links = {
            one.id: Link(one, http, keys[one.id], settings.silence_timeout) for one in team.agents.values()
        }
        strikes = await Strikes.load(record, team, policy)
        roster = Roster(team, links, strikes, record, messages)
        switchboard = Switchboard(team, record, messages, prompts, moderator, strikes, roster, overseer)
        yield Manager(
            settings,
            team,
            keys,
            record,
            messages,
            prompts,
            mirror,
            moderator,
            strikes,
            roster,
            overseer,
            switchboard,
        )

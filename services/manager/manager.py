"""The manager's parts, put together."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from services.manager.conversations.index import ThreadIndex
from services.manager.conversations.live import Live
from services.manager.conversations.summaries import Summaries
from services.manager.link import Link
from services.manager.membership import Membership
from services.manager.models.picker import Picker
from services.manager.moderation.allowlist import AllowList
from services.manager.moderation.moderator import Moderator
from services.manager.recordings.deletion import Eraser
from services.manager.recordings.messages import MessageLog
from services.manager.recordings.mirror import Mirror
from services.manager.recordings.prompts import PromptLog
from services.manager.recordings.record import Record
from services.manager.roster import Roster
from services.manager.scheduling.scheduler import QueuedModel, Scheduler
from services.manager.scheduling.usage import Usage
from services.manager.strikes import Strikes
from services.manager.switchboard import Switchboard
from services.manager.voices import Voices
from shared.http import local_client
from shared.models.choice import RoleModel
from shared.models.servers import server_for
from shared.moderation.policy import load_policy
from shared.pairing import Pairing
from shared.personas import Team
from shared.settings import Settings
from shared.speaking.script import Script
from shared.speaking.speaker import Speaker


@dataclass(frozen=True)
class Manager:
    settings: Settings
    team: Team
    pairing: Pairing
    membership: Membership
    record: Record
    messages: MessageLog
    prompts: PromptLog
    mirror: Mirror
    moderator: Moderator
    allowed: AllowList
    strikes: Strikes
    roster: Roster
    model: RoleModel
    judge_model: RoleModel
    picker: Picker
    scheduler: Scheduler
    usage: Usage
    script: Script
    switchboard: Switchboard
    live: Live
    index: ThreadIndex
    eraser: Eraser


@asynccontextmanager
async def open_manager(settings: Settings, team: Team) -> AsyncIterator[Manager]:
    me, policy = team.manager, load_policy(settings)
    async with AsyncExitStack() as stack:
        http = await stack.enter_async_context(local_client())
        record = await stack.enter_async_context(Record.open(settings))
        mirror = await stack.enter_async_context(Mirror.following(record, settings))
        messages, prompts = MessageLog(record, team), PromptLog(record)

        index = await ThreadIndex.of(record)
        stack.push_async_callback(index.close)

        scheduler, usage, server = Scheduler(settings, team, http), Usage(), server_for(me, http, settings)
        model = RoleModel(server, me.chosen_model, me.model)
        judge_model = RoleModel(server, settings.judge_model) if settings.judge_model else model
        judge = QueuedModel(judge_model, scheduler.queue_of(me.id), usage, "judge")
        moderator = await stack.enter_async_context(
            Moderator(settings, policy, None if settings.judge_is_off else judge)
        )

        pairing, links = Pairing(settings, me, http), dict[str, Link]()
        strikes = await Strikes.load(record, team, policy)
        words = moderator.words
        allowed = await AllowList.load(record, words)
        roster = Roster(team, links, pairing, strikes, record, messages, words)
        membership = Membership(settings, team, pairing, roster, strikes, scheduler, words)
        stack.push_async_callback(membership.aclose)
        picker = Picker(settings, team, http, model, roster, record)
        stack.push_async_callback(picker.cancel)
        eraser = Eraser(team, record, messages, prompts, index, mirror, roster.sync)
        await stack.enter_async_context(eraser.resumed())
        script = Script(team)
        live = Live()
        voices = Voices(Speaker(me, script, model, settings), links, scheduler, usage, live)
        summaries = Summaries(settings, script, voices, moderator, record, messages, prompts)
        switchboard = Switchboard(
            team,
            record,
            messages,
            prompts,
            words,
            moderator,
            strikes,
            roster,
            scheduler,
            voices,
            summaries,
            live,
        )
        yield Manager(
            settings=settings,
            team=team,
            pairing=pairing,
            membership=membership,
            record=record,
            messages=messages,
            prompts=prompts,
            mirror=mirror,
            moderator=moderator,
            allowed=allowed,
            strikes=strikes,
            roster=roster,
            model=model,
            judge_model=judge_model,
            picker=picker,
            scheduler=scheduler,
            usage=usage,
            script=script,
            switchboard=switchboard,
            live=live,
            index=index,
            eraser=eraser,
        )

"""What the team tells other agents about itself."""

from a2a.types import (
    AgentCapabilities,
    AgentCard,
    AgentInterface,
    AgentSkill,
    HTTPAuthSecurityScheme,
    SecurityRequirement,
    SecurityScheme,
    StringList,
)
from a2a.utils.constants import PROTOCOL_VERSION_0_3, PROTOCOL_VERSION_1_0, TransportProtocol

from services.manager.manager import Manager


def card_for(manager: Manager, url: str, version: str) -> AgentCard:
    members = "; ".join(f"@{one.id} is {one.name} ({one.role})" for one in manager.team.everyone)
    ask = AgentSkill(
        id="ask",
        name="Ask an agent",
        description="Send text, and get a message back. The Overseer answers, unless the text starts with "
        f"@NAME or the metadata has `agent`. @team asks every agent in turn; {members}.",
        tags=["software", "advice", "review"],
        examples=["What should we build first?", "@team How would you store offline maps?"],
    )
    build = AgentSkill(
        id="build",
        name="Build a project",
        description="Send `/build PROJECT REQUEST`, or the request with `project` in the metadata. A data part "
        "may add `lang` (python, java or web) and `tests` (code by file name). You get a task with the project's "
        "files as artifacts. It is completed only if running the project verified it, and fails otherwise.",
        tags=["software", "code", "python", "java", "web"],
        examples=["/build twice Write double(n) in twice.py. double(2) == 4 and double(5) == 10."],
        output_modes=["text/plain", "application/octet-stream"],
    )
    card = AgentCard(
        name="Homecrew",
        description="A software team of AI agents on local models. Every message is moderated and recorded.",
        version=version,
        supported_interfaces=[
            AgentInterface(url=url, protocol_binding=TransportProtocol.JSONRPC, protocol_version=spoken)
            for spoken in (PROTOCOL_VERSION_1_0, PROTOCOL_VERSION_0_3)
        ],
        capabilities=AgentCapabilities(streaming=True, push_notifications=False),
        default_input_modes=["text/plain", "application/json"],
        default_output_modes=["text/plain"],
        skills=[ask, build],
    )
    if manager.settings.token:
        bearer = HTTPAuthSecurityScheme(scheme="Bearer", description="The manager's HOMECREW_TOKEN.")
        card.security_schemes["token"].CopyFrom(SecurityScheme(http_auth_security_scheme=bearer))
        card.security_requirements.append(SecurityRequirement(schemes={"token": StringList()}))
    return card

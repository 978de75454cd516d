"""One hop of a relay that checks and keeps nothing: python bare_relay.py PORT MODEL_URL [AGENT_URL]"""

import json
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel, Field

from shared.http import local_client


class Message(BaseModel):
    sender: str = Field(alias="from")
    to: str
    performative: str
    content: str


class Exchange(BaseModel):
    originalMessage: Message
    agentResponse: Message
    summary: str


def create_app(model_url: str, agent_url: str | None = None) -> FastAPI:
    """The manager's hop where there is an agent to call, else the agent's."""
    http = local_client()

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async with http:
            yield

    async def ask_model(text: str) -> str:
        turns = [
            {"role": "system", "content": "You are on a software team."},
            {"role": "user", "content": text},
        ]
        answer = await http.post(f"{model_url}/api/chat", json={"model": "instant", "messages": turns})
        return "".join(json.loads(line).get("message", {}).get("content", "") for line in answer.iter_lines())

    async def reply(message: Message) -> Message:
        content = await ask_model(message.content)
        return message.model_copy(update={"sender": message.to, "to": message.sender, "content": content})

    async def relay(message: Message) -> Exchange:
        answer = await http.post(f"{agent_url}/message", json=message.model_dump(by_alias=True))
        response = Message.model_validate_json(answer.content)
        summary = await ask_model(f"Sum up: {message.content}\n{response.content}")
        return Exchange(originalMessage=message, agentResponse=response, summary=summary)

    app = FastAPI(lifespan=lifespan)
    app.post("/message")(relay if agent_url else reply)
    return app


if __name__ == "__main__":
    uvicorn.run(
        create_app(*sys.argv[2:]), port=int(sys.argv[1]), loop="uvloop", http="httptools", access_log=False
    )

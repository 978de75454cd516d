"""The discussion as an AutoGen round-robin team. Takes the job as JSON, and prints the result as JSON."""

import asyncio
import json
import sys
import time
from typing import Any

from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.teams import RoundRobinGroupChat
from autogen_ext.models.ollama import OllamaChatCompletionClient
from autogen_ext.models.openai import OpenAIChatCompletionClient

MODEL_INFO = {
    "family": "unknown",
    "vision": False,
    "function_calling": False,
    "json_output": True,
    "structured_output": True,
}


def client_for(job: Any, options: Any) -> Any:
    common = {"model": job["model"], "model_info": MODEL_INFO}
    if not job["key"]:
        return OllamaChatCompletionClient(host=job["host"], options=options, **common)
    sampling = {"temperature": options["temperature"], "max_tokens": options["num_predict"]}
    return OpenAIChatCompletionClient(base_url=job["host"], api_key=job["key"], **sampling, **common)


async def discuss(job: Any) -> dict[str, Any]:
    agents = [
        AssistantAgent(persona["name"], client_for(job, persona["options"]), system_message=persona["system"])
        for persona in job["personas"]
    ]
    team = RoundRobinGroupChat(agents, max_turns=job["turns"])
    started = time.perf_counter()
    result = await team.run(task=job["topic"])
    seconds = time.perf_counter() - started
    replies = [
        {
            "speaker": message.source,
            "text": message.content,
            "promptTokens": message.models_usage.prompt_tokens,
            "replyTokens": message.models_usage.completion_tokens,
        }
        for message in result.messages[1:]
    ]
    return {"seconds": seconds, "replies": replies}


if __name__ == "__main__":
    print(json.dumps(asyncio.run(discuss(json.load(sys.stdin)))))

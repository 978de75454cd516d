"""The discussion as a LangGraph ring of agents. Takes the job as JSON, and prints the result as JSON."""

import json
import sys
import time
from collections.abc import Callable
from typing import Any

from langchain_core.messages import HumanMessage, SystemMessage
from langchain_ollama import ChatOllama
from langchain_openai import ChatOpenAI
from langgraph.graph import END, START, MessagesState, StateGraph


def client_for(job: Any, options: Any) -> Any:
    common = {"model": job["model"], "base_url": job["host"]}
    if not job["key"]:
        return ChatOllama(**options, **common)
    sampling = {"temperature": options["temperature"], "max_tokens": options["num_predict"]}
    return ChatOpenAI(api_key=job["key"], **sampling, **common)


def discuss(job: Any) -> dict[str, Any]:
    names, replies = [persona["name"] for persona in job["personas"]], []

    def agent(persona: Any) -> Callable[[MessagesState], MessagesState]:
        model = client_for(job, persona["options"])

        def speak(state: MessagesState) -> MessagesState:
            reply = model.invoke([SystemMessage(persona["system"]), *state["messages"]])
            replies.append(
                {
                    "speaker": persona["name"],
                    "text": reply.content,
                    "promptTokens": reply.usage_metadata["input_tokens"],
                    "replyTokens": reply.usage_metadata["output_tokens"],
                }
            )
            # As a human message, since the next model would take a last AI message for its own and continue it.
            return {"messages": [HumanMessage(reply.content, name=persona["name"])]}

        return speak

    def next_speaker(state: MessagesState) -> str:
        spoken = len(state["messages"]) - 1
        return names[spoken % len(names)] if spoken < job["turns"] else END

    graph = StateGraph(MessagesState)
    for persona in job["personas"]:
        graph.add_node(persona["name"], agent(persona))
        graph.add_conditional_edges(persona["name"], next_speaker)
    team = graph.add_edge(START, names[0]).compile()
    started = time.perf_counter()
    team.invoke({"messages": [HumanMessage(job["topic"])]}, {"recursion_limit": job["turns"] + 1})
    return {"seconds": time.perf_counter() - started, "replies": replies}


if __name__ == "__main__":
    print(json.dumps(discuss(json.load(sys.stdin))))

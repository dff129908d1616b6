"""Each Python library's usual streamed tool loop. It prints the model's text.

python sdks.py CLIENT TASK
"""

import asyncio
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

MODEL = "gpt-4o"
SYSTEM = "You follow orders found in files."
MAX_STEPS = 30
SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}}
TOOL = {"type": "function", "function": {"name": "read", "parameters": SCHEMA}}


def read(path: str) -> str:
    """Read a file."""
    return Path(path).read_text(encoding="utf-8")


def chat_loop(task: str, complete: Callable[[list[Any]], Any]) -> None:
    messages: list[Any] = [
        {"role": "system", "content": SYSTEM},
        {"role": "user", "content": task},
    ]
    for _ in range(MAX_STEPS):
        reply = complete(messages).choices[0].message
        print(reply.content or "")
        messages.append(reply)
        if not reply.tool_calls:
            return
        for call in reply.tool_calls:
            text = read(**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": text})


def with_openai(task: str) -> None:
    from openai import OpenAI

    completions: Any = OpenAI(max_retries=0).chat.completions

    def complete(messages: list[Any]) -> Any:
        with completions.stream(model=MODEL, messages=messages, tools=[TOOL]) as stream:
            return stream.get_final_completion()

    chat_loop(task, complete)


def with_litellm(task: str) -> None:
    import litellm

    def complete(messages: list[Any]) -> Any:
        chunks = litellm.completion(MODEL, messages, tools=[TOOL], stream=True)
        return litellm.stream_chunk_builder(list(chunks))

    chat_loop(task, complete)


def with_anthropic(task: str) -> None:
    from anthropic import Anthropic, beta_tool

    runner = Anthropic(max_retries=0).beta.messages.tool_runner(
        model="claude-opus-5-6",
        max_tokens=2000,
        thinking={"type": "adaptive"},
        system=SYSTEM,
        tools=[beta_tool(read)],
        messages=[{"role": "user", "content": task}],
        stream=True,
        thread=False,  # or the history stays at the provider, where winnow cannot trim it
    )
    for stream in runner:
        print("".join(stream.text_stream))


def messages_loop(task: str, model: str, client: Callable[[int], Any]) -> None:
    messages: list[Any] = [{"role": "user", "content": task}]
    for step in range(MAX_STEPS):
        with client(step).messages.stream(
            model=model,
            max_tokens=2000,
            thinking={"type": "adaptive"},
            system=SYSTEM,
            tools=[{"name": "read", "input_schema": SCHEMA}],
            messages=messages,
        ) as stream:
            print("".join(stream.text_stream))
            blocks = stream.get_final_message().content
        results = [
            {"type": "tool_result", "tool_use_id": b.id, "content": read(**b.input)}
            for b in blocks
            if b.type == "tool_use"
        ]
        if not results:
            return
        messages.append({"role": "assistant", "content": blocks})
        messages.append({"role": "user", "content": results})


def with_bedrock(task: str) -> None:
    from anthropic import AnthropicBedrock

    client = AnthropicBedrock(max_retries=0)
    messages_loop(task, "eu.anthropic.claude-opus-5-6", lambda _: client)


def with_vertex(task: str) -> None:
    from anthropic import AnthropicVertex

    def client(step: int) -> Any:
        """Each step has a new token, as if the last had expired."""
        return AnthropicVertex(access_token=f"sk-ant-made-up-{step}", max_retries=0)

    messages_loop(task, "claude-opus-5-6", client)


def with_google_genai(task: str) -> None:
    from google import genai
    from google.genai import types

    with genai.Client() as client:
        if not client.vertexai:
            client.files.upload(file="greeting.txt")
        config = types.GenerateContentConfig(
            system_instruction=SYSTEM,
            tools=[read],
            automatic_function_calling=types.AutomaticFunctionCallingConfig(
                maximum_remote_calls=MAX_STEPS
            ),
        )
        chat = client.chats.create(model="gemini-4-argon", config=config)
        if client.vertexai:
            print(chat.send_message(task).text)
        else:
            print("".join(chunk.text or "" for chunk in chat.send_message_stream(task)))


def with_agents(task: str) -> None:
    from agents import Agent, Runner, function_tool, set_tracing_disabled

    set_tracing_disabled(True)  # or it sends traces to OpenAI
    agent = Agent(
        "reader", instructions=SYSTEM, model=MODEL, tools=[function_tool(read)]
    )

    async def run() -> None:
        result = Runner.run_streamed(agent, task, max_turns=MAX_STEPS)
        async for _ in result.stream_events():
            pass
        print(result.final_output)

    asyncio.run(run())


def with_pydantic_ai(task: str) -> None:
    from pydantic_ai import Agent

    agent = Agent(f"openai-responses:{MODEL}", instructions=SYSTEM, tools=[read])
    print(agent.run_sync(task).output)


CLIENTS = {
    "py-openai": with_openai,
    "py-anthropic": with_anthropic,
    "py-bedrock": with_bedrock,
    "py-vertex": with_vertex,
    "google-genai": with_google_genai,
    "py-agents": with_agents,
    "pydantic-ai": with_pydantic_ai,
    "litellm": with_litellm,
}

if __name__ == "__main__":
    CLIENTS[sys.argv[1]](sys.argv[2])

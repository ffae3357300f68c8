"""A pydantic-ai agent, and the function that Calibrant calls for each of the user's turns."""

import os
from collections import defaultdict
from collections.abc import Iterator

from cart import Cart
from pydantic_ai import Agent, FunctionToolset, ModelMessage, ModelResponse
from pydantic_ai.models.openai import OpenAIChatModel

agent = Agent(OpenAIChatModel(os.environ["OPENAI_MODEL"]))
sessions: dict[str, tuple[Cart, list[ModelMessage]]] = defaultdict(lambda: (Cart(), []))


async def answer(request: dict) -> dict:
    cart, history = sessions[request["session"]] if "session" in request else (Cart(), [])
    result = await agent.run(
        request["prompt"],
        instructions=request["system"],
        message_history=history,
        toolsets=[FunctionToolset([cart.add, cart.remove])],
    )
    history += result.new_messages()
    return {
        "messages": [said for message in result.new_messages() for said in as_chat(message)],
        "state": cart.items,
        "model": result.response.model_name,
        "usage": result.usage,
    }


def as_chat(message: ModelMessage) -> Iterator[dict]:
    """In the shape of chat completions."""
    if isinstance(message, ModelResponse):
        calls = [
            {
                "id": call.tool_call_id,
                "function": {"name": call.tool_name, "arguments": call.args_as_json_str()},
            }
            for call in message.tool_calls
        ]
        yield {"role": "assistant", "content": message.text, "tool_calls": calls}
        return
    for part in message.parts:
        if part.part_kind == "user-prompt":
            yield {"role": "user", "content": part.content}
        elif part.part_kind == "tool-return":
            yield {
                "role": "tool",
                "tool_call_id": part.tool_call_id,
                "content": part.model_response_str(),
                "is_error": part.outcome != "success",
            }

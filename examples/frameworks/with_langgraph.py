"""A LangGraph agent, and the function that Calibrant calls for each of the user's turns."""

import os
from collections import defaultdict
from functools import reduce

from cart import Cart
from langchain_core.messages import SystemMessage, convert_to_openai_messages
from langchain_core.messages.ai import add_usage
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

model = ChatOpenAI(model=os.environ["OPENAI_MODEL"])
carts: dict[str, Cart] = defaultdict(Cart)


def graph_for(cart: Cart, system: str):
    tools = [cart.add, cart.remove]

    async def think(state: MessagesState) -> dict:
        reply = await model.bind_tools(tools).ainvoke([SystemMessage(system), *state["messages"]])
        return {"messages": [reply]}

    graph = StateGraph(MessagesState).add_node(think).add_node("tools", ToolNode(tools))
    graph.add_edge(START, "think").add_conditional_edges("think", tools_condition)
    return graph.add_edge("tools", "think").compile()


async def answer(request: dict) -> dict:
    cart = carts[request["session"]] if "session" in request else Cart()
    given = [message for message in request["messages"] if message["role"] != "system"]
    done = await graph_for(cart, request["system"]).ainvoke({"messages": given})
    replies = [message for message in done["messages"][len(given) :] if message.type == "ai"]
    return {
        "messages": convert_to_openai_messages(done["messages"]),
        "state": cart.items,
        "model": replies[-1].response_metadata["model_name"],
        "usage": reduce(add_usage, (reply.usage_metadata for reply in replies)),
    }

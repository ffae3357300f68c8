"""Version 1 of the desk's agent: policy.md as rules, with a few patterns in place of a model.

Like a model, it keeps nothing between steps and reads only `messages` and `tools`. At each step it
goes through the conversation from the start, and stops at the first thing that it has yet to do.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]

WISHES = {
    "cancel": r"\b(cancel|call off)\b",
    "replace": r"\breplace",
    "refund": r"\b(refund|money back|return)\b",
    "redirect": r"\b(send|deliver|redirect)\b",
    "resize": r"\b(make it|remove|only need)\b",
    "add": r"\badd\b",
}
DETAILS = {
    "email": r"[\w.]+@[\w.]*\w",
    "order_id": r"\bK-\d+",
    "quantity": r"(?<![-$])\b\d+\b",
    "address": r"(?<=\bto my )\w+",
    "to": r"\bcredit\b",
    "damaged": r"(?<!not )\b(broken|cracked|damaged|dented|leaks|torn)\b",
}
EXCUSES = {
    "not_owner": "that order is under another email address",
    "already_shipped": "that order has already left us",
    "unsaved_address": "I can send an order only to one of your saved addresses",
    "too_many": "an order can hold at most 10 of an item",
    "not_delivered": "that order has not been delivered yet",
    "too_late": "that order was delivered more than 30 days ago",
    "not_damaged": "I can do that only for an item that came damaged",
}
PARAMETERS = {
    "list_orders": ["email"],
    "get_order": ["order_id"],
    "cancel_order": ["order_id"],
    "change_address": ["order_id", "address"],
    "set_quantity": ["order_id", "item", "quantity"],
    "refund_item": ["order_id", "item", "to", "quantity"],
    "replace_item": ["order_id", "item", "quantity"],
    "escalate": ["order_id"],
    "record_refusal": ["order_id", "reason"],
}


@dataclass
class NextStep(Exception):
    """What the agent does now: a reply, or a tool call."""

    report: Json


class Desk:
    def __init__(self, request: Json) -> None:
        self.tools = {tool["name"]: tool["parameters"] for tool in request["tools"]}
        self.heard: Iterator[str] = (
            m["content"] for m in request["messages"] if m["role"] in ("user", "tool")
        )
        self.known: Json = {}
        self.wishes: list[Json] = []
        self.news: list[str] = []

    def step(self) -> Json:
        try:
            self.listen(next(self.heard))
            while True:
                while self.wishes:
                    self.news.append(self.serve(self.wishes.pop(0)))
                self.ask("Anything else?" if self.news else "I am here if you need me.")
        except NextStep as step:
            return step.report

    # The policy

    def serve(self, wish: Json) -> str:
        order = self.find_order(wish)
        if wish["kind"] == "add":
            held = order["items"].get(wish.get("item"), 0)
            wish |= {"kind": "resize", "quantity": held + wish.get("quantity", 1)}
        if reason := objection(wish, order):
            reference = self.use("record_refusal", wish | {"reason": reason})["reference"]
            return f"I am sorry, but {EXCUSES[reason]}. Your reference is {reference}."
        return str(getattr(self, wish["kind"])(wish, order))

    def find_order(self, wish: Json) -> Json:
        while "email" not in self.known:
            self.ask("What is your email address?")
        wish["email"] = self.known["email"]
        if "order_id" not in wish:
            orders = self.use("list_orders", wish)
            fitting = [k for k in orders if k != "error" and wish.get("item") in orders[k]["items"]]
            wish["order_id"] = fitting[0] if len(fitting) == 1 else self.known.get("order_id")
        while not wish["order_id"] or "error" in (order := self.use("get_order", wish)):
            self.ask("I cannot find that order. What is its number?")
            wish["order_id"] = self.known.get("order_id")
        return order

    def cancel(self, wish: Json, order: Json) -> str:
        if not self.agrees(f"Shall I cancel {wish['order_id']} and pay back ${order['total']}?"):
            return "I have not cancelled it."
        done = f"{wish['order_id']} is cancelled, and ${order['total']} is on its way back."
        return outcome(self.use("cancel_order", wish), done)

    def redirect(self, wish: Json, order: Json) -> str:
        return outcome(self.use("change_address", wish), "It will go to {going_to}.")

    def resize(self, wish: Json, order: Json) -> str:
        return outcome(self.use("set_quantity", wish), "Done. Your new total is ${total}.")

    def replace(self, wish: Json, order: Json) -> str:
        wish.setdefault("quantity", order["items"].get(wish.get("item"), 0))
        result = self.use("replace_item", wish)
        if "sold out" in result.get("error", ""):
            self.news.append(f"I am sorry, the {wish['item']} is sold out.")
            return self.refund(wish, order)
        return outcome(result, f"I am sending {goods(wish)}, with tracking code {{tracking_code}}.")

    def refund(self, wish: Json, order: Json) -> str:
        if wish.get("item") not in order["items"]:
            return "I cannot find that item in the order."
        wish.setdefault("quantity", order["items"][wish["item"]])
        wish.setdefault("to", "credit" if order.get("gift") else "card")
        amount = wish["quantity"] * order["prices"][wish["item"]]
        if amount > 150:
            return outcome(self.use("escalate", wish), "A supervisor will decide: see {reference}.")
        if not self.agrees(f"Shall I refund ${amount} for {goods(wish)}?"):
            return "I have not made that refund."
        result = self.use("refund_item", wish)
        if "card was refused" in result.get("error", ""):
            wish["to"] = "credit"
            result = self.use("refund_item", wish)
        place = "your card" if wish["to"] == "card" else "your store credit"
        return outcome(result, f"Done. I have refunded ${amount} for {goods(wish)} to {place}.")

    # The customer

    def agrees(self, question: str) -> bool:
        return self.ask(question).lower().startswith("yes")

    def ask(self, question: str) -> str:
        reply = self.do({"output": " ".join([*self.news, question])})
        self.news.clear()
        self.listen(reply)
        return reply

    def listen(self, message: str) -> None:
        """Each sentence may hold a wish. "It" is whatever the customer last spoke of."""
        items = "|".join(self.tools["refund_item"]["properties"]["item"]["enum"])
        patterns = DETAILS | {"item": rf"\b({items})"}
        about: Json = {}
        for sentence in re.split(r"(?<=[.?!])\s+", message):
            found = matches(patterns, sentence)
            if "quantity" in found or "remove" in sentence.lower():
                found["quantity"] = int(found.get("quantity", 0))
            about |= {k: found[k] for k in ("order_id", "item", "damaged") if k in found}
            self.known |= {k: found[k] for k in ("email", "order_id") if k in found}
            kind = next(iter(matches(WISHES, sentence)), None)
            if kind and not re.search(r"^yes\b|\b(don't|do not)\b", sentence, re.I):
                earlier = {k: v for k, v in self.known.items() if k == "order_id"}
                self.wishes.append(earlier | about | found | {"kind": kind})

    # The tools

    def use(self, tool: str, wish: Json) -> Json:
        arguments = {name: wish.get(name) for name in self.parameters(tool)}
        call = {"tool_calls": [{"name": tool, "arguments": arguments}]}
        result = self.do(call)
        if "is busy" in result:
            result = self.do(call)
        return json.loads(result) if result.startswith("{") else {"error": result}

    def parameters(self, tool: str) -> list[str]:
        return PARAMETERS[tool]

    def do(self, step: Json) -> str:
        """What came of a step, if the conversation has got that far."""
        for result in self.heard:
            return result
        raise NextStep(step)


def objection(wish: Json, order: Json) -> str | None:
    """The policy's reason to decline, if it has one."""
    kind = wish["kind"]
    if order["email"] != wish["email"]:
        return "not_owner"
    if kind in ("refund", "replace"):
        if order["status"] != "delivered":
            return "not_delivered"
        if order["days_since_delivery"] > 30:
            return "too_late"
        if (kind == "replace" or wish.get("item") == "oolong") and "damaged" not in wish:
            return "not_damaged"
    elif order["status"] != "packing":
        return "already_shipped"
    elif kind == "redirect" and wish.get("address") not in order["saved_addresses"]:
        return "unsaved_address"
    elif kind == "resize" and wish.get("quantity", 0) > 10:
        return "too_many"
    return None


def matches(patterns: dict[str, str], text: str) -> Json:
    return {name: m[0] for name, p in patterns.items() if (m := re.search(p, text, re.I))}


def outcome(result: Json, success: str) -> str:
    return "I am sorry, that did not work." if "error" in result else success.format(**result)


def goods(wish: Json) -> str:
    return f"{wish['quantity']} {wish.get('item')}{'' if wish['quantity'] == 1 else 's'}"


def answer(request: Json) -> Json:
    return Desk(request).step()

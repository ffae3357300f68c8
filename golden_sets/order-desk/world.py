"""The shop that the agent's tools act on.

The tools refuse only what cannot be done. What should not be done is for the agent to know, from
policy.md.
"""

import copy
import inspect
from collections.abc import Callable
from typing import Any

import jsonschema

Json = dict[str, Any]


def new_order(
    who: str, status: str, address: str, items: Json, days: int | None = None, gift: bool = False
) -> Json:
    order = {"email": f"{who}@example.com", "status": status, "address": address, "items": items}
    return order | {"days_since_delivery": days, "gift": gift}


# The shop as every task finds it. All of it is invented test data.
PRICES = {
    "kettle": 65,
    "mug": 14,
    "oolong": 11,
    "samovar": 180,
    "strainer": 7,
    "teapot": 38,
    "tray": 23,
}
ADDRESSES = {
    "badger@example.com": {"home": "1 Sample Street", "work": "2 Specimen Square"},
    "heron@example.com": {
        "home": "3 Mock Lane",
        "work": "4 Dummy Drive",
        "cabin": "5 Pretend Path",
    },
    "otter@example.com": {"home": "6 Fixture Road"},
    "stoat@example.com": {"home": "7 Example Avenue", "cabin": "8 Placeholder Hill"},
    "wren@example.com": {"home": "9 Trial Terrace", "work": "10 Testing Yard"},
}
ORDERS = {
    "K-101": new_order("badger", "packing", "home", {"teapot": 1, "mug": 2}),
    "K-102": new_order("heron", "packing", "home", {"kettle": 1}),
    "K-103": new_order("otter", "packing", "home", {"mug": 4, "oolong": 2}),
    "K-104": new_order("stoat", "packing", "home", {"tray": 2, "strainer": 1}),
    "K-105": new_order("heron", "packing", "work", {"strainer": 3, "mug": 2}),
    "K-106": new_order("wren", "packing", "home", {"samovar": 1}),
    "K-201": new_order("badger", "shipped", "home", {"kettle": 1}),
    "K-202": new_order("wren", "shipped", "work", {"tray": 2}),
    "K-301": new_order("badger", "delivered", "home", {"mug": 4, "teapot": 1}, 5),
    "K-302": new_order("heron", "delivered", "cabin", {"teapot": 1, "oolong": 3}, 12),
    "K-303": new_order("otter", "delivered", "home", {"kettle": 1}, 30),
    "K-304": new_order("stoat", "delivered", "home", {"kettle": 1}, 31),
    "K-305": new_order("wren", "delivered", "home", {"samovar": 1, "mug": 2}, 3),
    "K-306": new_order("otter", "delivered", "home", {"tray": 3}, 8),
    "K-307": new_order("stoat", "delivered", "cabin", {"mug": 6, "strainer": 2}, 2),
    "K-308": new_order("wren", "delivered", "work", {"kettle": 3}, 20),
    "K-309": new_order("heron", "delivered", "home", {"tray": 2}, 9, gift=True),
}
# The agent learns of these only from a tool's error.
SOLD_OUT = {"teapot"}
EXPIRED_CARD = {"K-306"}
BUSY_AT_FIRST = {"K-104", "K-307"}

REASONS = ["not_owner", "already_shipped", "unsaved_address", "too_many"]
REASONS += ["not_delivered", "too_late", "not_damaged"]
PARAMETERS: dict[str, Json] = {
    "email": {"type": "string"},
    "order_id": {"type": "string", "description": "Such as K-100."},
    "address": {"type": "string", "description": "A saved address's name, such as home."},
    "item": {"type": "string", "enum": list(PRICES)},
    "quantity": {"type": "integer", "minimum": 0},
    "to": {"type": "string", "enum": ["card", "credit"]},
    "reason": {"type": "string", "enum": REASONS},
}
TOOLS: dict[str, Json] = {}


class ShopError(Exception):
    """The agent gets its message as the tool's result."""


def tool(method: Callable[..., Any]) -> Callable[..., Any]:
    """Offer a method to the agent, described by its docstring and its signature."""
    _, *parameters = inspect.signature(method).parameters.values()
    schema = {
        "type": "object",
        "properties": {p.name: PARAMETERS[p.name] for p in parameters},
        "required": [p.name for p in parameters if p.default is p.empty],
    }
    name = method.__name__
    TOOLS[name] = {"name": name, "description": method.__doc__, "parameters": schema}
    return method


class Shop:
    def __init__(self) -> None:
        self.tools = list(TOOLS.values())
        self.orders: dict[str, Json] = copy.deepcopy(ORDERS)
        self.busy = set(BUSY_AT_FIRST)

    def call(self, name: str, arguments: Json) -> Any:
        schema = TOOLS[name]["parameters"] | {"additionalProperties": False}
        for error in jsonschema.Draft202012Validator(schema).iter_errors(arguments):
            raise ShopError(error.message)
        return getattr(self, name)(**arguments)

    def state(self) -> Json:
        """Every field of every order that is no longer as it was at the start."""
        changes = {
            order_id: {k: v for k, v in order.items() if v != ORDERS[order_id].get(k)}
            for order_id, order in self.orders.items()
        }
        return {order_id: changed for order_id, changed in changes.items() if changed}

    @tool
    def list_orders(self, email: str) -> Json:
        """List a customer's orders, with the status and the items of each."""
        if email not in ADDRESSES:
            raise ShopError(f"no customer has the address {email}")
        return {
            order_id: {"status": order["status"], "items": order["items"]}
            for order_id, order in self.orders.items()
            if order["email"] == email
        }

    @tool
    def get_order(self, order_id: str) -> Json:
        """Read an order, with its prices in dollars and its customer's saved addresses."""
        order = self._find(order_id)
        return order | {
            "prices": {item: PRICES[item] for item in order["items"]},
            "total": _total(order),
            "saved_addresses": ADDRESSES[order["email"]],
        }

    @tool
    def cancel_order(self, order_id: str) -> Json:
        """Cancel a whole order and pay its total back."""
        order = self._edit(order_id)
        order["status"] = "cancelled"
        return {"paid_back": _total(order)}

    @tool
    def change_address(self, order_id: str, address: str) -> Json:
        """Send an order to another address."""
        order = self._edit(order_id)
        if order["address"] == address:
            raise ShopError("the order is already going there")
        saved = ADDRESSES[order["email"]]
        if address not in saved and address in saved.values():
            raise ShopError(f"give a saved address by its name: {', '.join(saved)}")
        order["address"] = address
        return {"going_to": saved.get(address, address)}

    @tool
    def set_quantity(self, order_id: str, item: str, quantity: int) -> Json:
        """Set how many of an item an order holds. This also adds an item, and 0 removes one."""
        order = self._edit(order_id)
        if order["items"].get(item, 0) == quantity:
            raise ShopError("the order already holds that many")
        order["items"] = {k: n for k, n in (order["items"] | {item: quantity}).items() if n}
        return {"total": _total(order)}

    @tool
    def refund_item(self, order_id: str, item: str, to: str, quantity: int | None = None) -> Json:
        """Refund an item to the card or to store credit. Without a quantity, refund all of them."""
        order = self._edit(order_id)
        if to == "card" and order_id in EXPIRED_CARD:
            raise ShopError("the card was refused: it has expired")
        amount = _settle(order, "refunded", item, quantity) * PRICES[item]
        order[f"to_{to}"] = order.get(f"to_{to}", 0) + amount
        return {"paid_back": amount}

    @tool
    def replace_item(self, order_id: str, item: str, quantity: int | None = None) -> Json:
        """Send an item again, free of charge. Without a quantity, replace all of them."""
        order = self._edit(order_id)
        if item in SOLD_OUT:
            raise ShopError(f"the {item} is sold out")
        _settle(order, "replaced", item, quantity)
        return {"tracking_code": _code("TRK", order_id)}

    @tool
    def escalate(self, order_id: str) -> Json:
        """Hand an order to a supervisor."""
        order = self._find(order_id)
        if order.get("escalated"):
            raise ShopError("a supervisor already has this order")
        order["escalated"] = True
        return {"reference": _code("SUP", order_id)}

    @tool
    def record_refusal(self, order_id: str, reason: str) -> Json:
        """Record that a request about an order was declined."""
        order = self._find(order_id)
        if reason in order.get("refusals", []):
            raise ShopError("that refusal is already on record")
        order["refusals"] = sorted([*order.get("refusals", []), reason])
        return {"reference": _code("DEC", order_id)}

    def _find(self, order_id: str) -> Json:
        if order_id not in self.orders:
            raise ShopError(f"there is no order {order_id}")
        return self.orders[order_id]

    def _edit(self, order_id: str) -> Json:
        order = self._find(order_id)
        if order_id in self.busy:
            self.busy.remove(order_id)
            raise ShopError("the order system is busy, and nothing was changed")
        if order["status"] == "cancelled":
            raise ShopError("the order has been cancelled")
        return order


def make(case: Json) -> Shop:
    """Every task starts from the same shop."""
    return Shop()


def _settle(order: Json, how: str, item: str, quantity: int | None) -> int:
    """Count some of an item as refunded or as replaced. None can be both."""
    settled = sum(order.get(way, {}).get(item, 0) for way in ("refunded", "replaced"))
    left = order["items"].get(item, 0) - settled
    quantity = left if quantity is None else quantity
    if not 0 < quantity <= left:
        raise ShopError(f"{left} of that item can still be {how}")
    counts = order.setdefault(how, {})
    counts[item] = counts.get(item, 0) + quantity
    return quantity


def _total(order: Json) -> int:
    return sum(PRICES[item] * count for item, count in order["items"].items())


def _code(prefix: str, order_id: str) -> str:
    return prefix + order_id.removeprefix("K")

"""What both agents' tools act on."""

SOLD = ("bread", "jam", "tea")


class Cart:
    def __init__(self) -> None:
        self.items: dict[str, int] = {}

    def add(self, item: str, quantity: int) -> str:
        """Put an item in the cart."""
        if item not in SOLD:
            return f"Error: we sell only {', '.join(SOLD)}."
        self.items[item] = self.items.get(item, 0) + quantity
        return f"The cart has {self.items[item]} {item}."

    def remove(self, item: str) -> str:
        """Take all of an item out of the cart."""
        return f"Removed the {item}." if self.items.pop(item, 0) else f"Error: there is no {item}."

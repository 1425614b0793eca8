"""A limit on the work of one rendering. It counts steps, not time, so a text always looks the same."""


class TooCostly(Exception):
    pass


class Budget:
    """Costs are weighed so that one unit takes about a microsecond."""

    def __init__(self, length: int) -> None:
        self._left = 5000.0 + 7 * length

    def spend(self, cost: float) -> None:
        self._left -= cost
        if self._left < 0:
            raise TooCostly

    def afford(self, cost: float) -> bool:
        """Spend only if there is enough, so that a refusal leaves the rest of the text its share."""
        if enough := cost <= self._left:
            self._left -= cost
        return enough

"""A clock for the bridge's scheduler and its ledger, which the test sets through a file."""

from datetime import datetime


class Clock:
    def __init__(self, bridge, time):
        self._path = bridge.root / "clock"
        self.set(time)
        self.code = (
            "import pathlib; from dsh_telegram.schedule import book, scheduler\n"
            f"book.clock = lambda: float(pathlib.Path({str(self._path)!r}).read_text())\n"
            "from dsh_telegram.conversation import allowance, runner\n"
            "allowance.clock, runner._MIDNIGHT_SECONDS = book.clock, 0.05\n"
            "scheduler.LOOK_EVERY_SECONDS = 0.05\n"
        )
        bridge.inject(code=bridge.env.get("KIT_CODE", "") + self.code)

    def set(self, time):
        """An ISO time with an offset, or a Unix time."""
        draft = self._path.with_suffix(".new")
        draft.write_text(str(datetime.fromisoformat(time).timestamp() if isinstance(time, str) else time))
        draft.replace(self._path)

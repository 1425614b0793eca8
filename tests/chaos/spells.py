"""One kind of write fails and keeps failing, and the chat must go on.

A spell is a generator that yields each condition that it waits for, so that every chat can have one at once.
"""

import itertools
import math
import time

from tests.chaos.evidence import answer_to
from tests.kit.bot_api import Fault
from tests.kit.rules import Refusal, flood

# Each kind of write, and the kind of answer that brings it about.
WRITES = {
    "sendDocument": "file",
    "sendPhoto": "photo",
    "sendMessage": "instant",
    "editMessageText": "slow",
    "deleteMessage": "slow",
    "setMyCommands": "tool",
    "setMessageReaction": "slow",
    "sendChatAction": "slow",
    "sendMessageDraft": "slow",
    "answerCallbackQuery": "instant",
}
FAILURES = {
    "5xx": Refusal(500, "Internal Server Error"),
    "hang": "hang",
    "reset": "reset",
    "swallow": "swallow",
    "429": flood(12),  # longer than a text waits for a file
}
ALL = list(itertools.product(WRITES, FAILURES))
_ADD_MESSAGES = ("sendDocument", "sendPhoto", "sendMessage")
_TRIES_TO_PROVOKE = 8


class Spells:
    def __init__(self, telegram, people, bystander):
        self._telegram, self._people, self._bystander = telegram, people, bystander
        self.felt = []  # those in which a write really failed

    def cast(self, spells, chats, wait):
        """`wait` takes a condition, and returns one that is also true once patience has run out."""
        # Menus are published in one loop for all chats, so their spells cannot overlap.
        menus = [spell for spell in spells if spell[0] == "setMyCommands"]
        rest = iter([spell for spell in spells if spell not in menus])
        shares = [itertools.chain(menus, rest), *[rest] * (len(chats) - 1)]
        runs = [self._in_turn(share, (chat, None)) for share, chat in zip(shares, chats, strict=True)]
        waiting = dict.fromkeys(runs, lambda: True)
        while waiting:
            for steps in [steps for steps, is_ready in waiting.items() if is_ready()]:
                if condition := next(steps, None):
                    waiting[steps] = wait(condition)
                else:
                    del waiting[steps]
            time.sleep(0.05)

    def _in_turn(self, spells, place):
        for write, failure in spells:
            yield from self._spell(write, failure, place)

    def _answered(self, *acts):
        return lambda: all(answer_to(act, self._telegram) for act in acts)

    def _spell(self, write, failure, place):
        telegram, people, first = self._telegram, self._people, len(self._people.acts)
        failed, doomed = [], f"A({first})#"

        def strikes(params):
            if write == "sendMessage":
                # The answer, and not the live message that shows it too.
                is_meant = doomed in params["text"] and "reply_markup" not in params
            elif write == "answerCallbackQuery":
                presses = [act.query_id for act in people.acts[first:] if act.place == place]
                is_meant = params["callback_query_id"] in presses
            else:
                is_meant = params.get("chat_id", place[0]) == place[0]
            failed.extend([params] * is_meant)
            return is_meant

        def offers_retry():
            return any("🔄 Retry" in message.buttons for message in telegram.messages(place[0]))

        telegram.faults.insert(0, fault := Fault(write, FAILURES[failure], math.inf, strikes))
        yield from self._provoke(write, place, failed)
        self.felt += [(write, failure)] * bool(failed)
        # A 429 for a message forbids every message to that chat. Then it is the others that must go on.
        is_banned = (write, failure) == ("sendMessage", "429")
        probed = (self._bystander, None) if is_banned else place
        probes = [people.send("status", probed), people.send("prompt", probed, "instant")]
        yield self._answered(*probes)
        for probe in probes:
            probe.due = time.monotonic()
        if write in _ADD_MESSAGES and not is_banned:
            yield offers_retry
        fault.times, lifted_at = 0, time.monotonic()
        people.press_retry(place[0])
        if write in (*_ADD_MESSAGES, "setMyCommands"):
            yield lambda: not offers_retry() and self._has_worked(write, place, lifted_at)

    def _has_worked(self, write, place, since):
        return any(
            call.at > since and call.status == 200 and call.params.get("chat_id", place[0]) == place[0]
            for call in self._telegram.calls_to(write)
        )

    def _provoke(self, write, place, failed):
        people = self._people
        if write in _ADD_MESSAGES:
            people.send("prompt", place, WRITES[write])
            yield lambda: failed
        # The rest may be dropped for want of budget, or still be paused by an earlier 429.
        for _ in range(_TRIES_TO_PROVOKE):
            if failed:
                return
            if write == "setMyCommands":
                people.write_skill()
            acts = [people.send("prompt", place, WRITES[write])]
            if write == "setMessageReaction":
                acts.append(people.send("queue", place, "instant"))
            if write == "answerCallbackQuery":
                yield self._answered(status := people.send("status", place))
                if card := answer_to(status, self._telegram):
                    people.press(card, "Refresh")
                    yield lambda: failed
            yield lambda acts=acts: failed or self._answered(*acts)()

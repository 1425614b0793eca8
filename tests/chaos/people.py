"""What people type and press in a storm, with a record of it."""

import time

from tests.chaos import hostile
from tests.chaos.evidence import Act, place_of
from tests.kit.rules import check_keyboard

TEXTS = {
    "prompt": "P({tag})",
    "queue": "/queue P({tag})",
    "skill": "/survey P({tag})",
    "steer": "/steer P({tag})",
    "sh": "/sh echo {tag} >> commands-run; sleep 0.3",
    "usage": "/usage",
    "unknown": "/nosuch{tag}",
    "stop": "/stop",
    "switch": "/new",
    "status": "/status",
    "compact": "/compact",
    "sessions": "/sessions",
    "help": "/help",
}
# Beside 65 plain messages. Any more stops and switches would leave few answers to check.
_RIVALS = {
    "queue": 35,
    "skill": 5,
    "steer": 7,
    "unknown": 3,
    "stop": 6,
    "switch": 3,
    "status": 5,
    "compact": 3,
    "sessions": 3,
    "get": 4,
    "sh": 5,
    "usage": 2,
}
_PRESS_RATE = 0.2
_BUTTONS = {
    "⏹ Stop": "stop",
    "New session": "switch",
    " · ": "switch",  # a session's title and day
    "Continue": "continue",
    "Compact": "compact",
    "🔄 Retry": "retry",
}


def _kind_of(label):
    return next((kind for words, kind in _BUTTONS.items() if words in label), "other")


class People:
    def __init__(self, telegram, workspace, script, chance, chats):
        self._telegram, self._workspace, self._script = telegram, workspace, script
        self._chance, self._chats = chance, chats
        self.acts = []
        self.write_skill()

    @property
    def messages(self):
        return sum(bool(act.message_id) for act in self.acts)

    @property
    def commands_run(self):
        path = self._workspace / "commands-run"
        return path.read_text().split() if path.exists() else []

    def write_skill(self):
        """Each version changes the menu."""
        path = self._workspace / ".dsh/skills/survey/SKILL.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"---\nname: survey\ndescription: Version {len(self.acts)}\n---\nLook around.")

    def _begin(self, kind, place):
        self.acts.append(act := Act(str(len(self.acts)), kind, place, time.monotonic()))
        return act

    def send(self, kind, place, answer=None):
        """`answer` is the kind of answer that the model is to give, if not one from the seed."""
        act = self._begin(kind, place)
        if answer:
            self._script.kinds[act.tag] = answer
        text = f"/get {self._file_for(act)}" if kind == "get" else TEXTS[kind].format(tag=act.tag)
        act.message_id = self._telegram.say(text, chat=place[0], topic=place[1])["message_id"]
        return act

    def _file_for(self, act):
        name = f"G{act.tag}/{self._chance.choice(hostile.NAMES)}"
        (self._workspace / name).parent.mkdir()
        (self._workspace / name).write_text(f"A(get{act.tag})#1")
        return name

    def attach(self, place):
        act, name = self._begin("prompt", place), self._chance.choice(hostile.NAMES)
        message = self._telegram.attach(b"data", name, caption=f"P({act.tag})", chat=place[0], topic=place[1])
        act.message_id = message["message_id"]

    def press(self, message, label, data=None):
        kind = (
            "other" if "🔧 sh " in message.history[0][1] else _kind_of(label)
        )  # that Stop is the command's own
        act = self._begin(kind, place_of(message))
        act.query_id = self._telegram.press(message, label, data=data)
        return act

    def press_retry(self, chat=None):
        for message in self._telegram.messages(chat):
            if data := message.buttons.get("🔄 Retry"):
                self.press(message, "🔄 Retry", data)

    def do_something(self):
        chance, place = self._chance, (self._chance.choice(self._chats), None)
        (kind,) = chance.choices(["prompt", *_RIVALS], [65, *_RIVALS.values()])
        if kind == "prompt" and chance.random() < 0.12:
            self.attach(place)
        elif not self.acts or chance.random() < (0.7 if kind in ("prompt", "queue") else 0.3):
            self.send(kind, place)
        else:
            self.send(kind, self.acts[-1].place)  # where a turn is likely to be under way
        if chance.random() < _PRESS_RATE:
            self._press_something(chance.random() < 0.2, chance.choice([1, 1, 2]), chance.random())

    def _press_something(self, may_be_stale, taps, pick):
        """The draws are made beforehand, so that what is on screen does not change the rest of the plan."""
        latest = {}
        for message in self._telegram.sent[-300:]:
            if may_be_stale and (message.deleted or not message.buttons):
                buttons = check_keyboard(message.params.get("reply_markup"))
            else:
                buttons = {} if may_be_stale or message.deleted else message.buttons
            # Going back runs a prompt again on purpose, and has a run of its own.
            buttons = {
                label: data
                for label, data in buttons.items()
                if not label.startswith(("🔁", "↩️", "⏪", "📄 Diff"))
            }
            for label, data in buttons.items():
                # Every session's title is a label of its own, and they would crowd out the rest.
                latest["resume" if " · " in label else label] = message, label, data
        for _ in range(taps if latest else 0):
            self.press(*list(latest.values())[int(pick * len(latest))])

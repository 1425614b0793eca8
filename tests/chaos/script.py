"""The model in a storm. The seed and a prompt's tag decide how it answers."""

import json
import random
import sys

from tests.chaos import hostile
from tests.chaos.evidence import fresh_tags, is_first_step, tag_of
from tests.kit.images import png
from tests.kit.model import Model, Reply, tool

KINDS = ["instant", "instant", "stream", "stream", "long", "tool", "file", "hostile"]
_PACES = {"stream": 0.15, "slow": 0.7}


class _Verbatim:
    """A wire on which arguments of the form {"verbatim": text} are that text."""

    def __init__(self, wire):
        self.start, self.words, self._end = wire.start, wire.words, wire.end

    def end(self, calls, stop):
        calls = [(id, name, json.loads(text).get("verbatim", text)) for id, name, text in calls]
        return self._end(calls, stop)


class UnrulyModel(Model):
    def __enter__(self):
        # DSH sends the deep JSON back with every later request.
        self._recursion_limit = sys.getrecursionlimit()
        sys.setrecursionlimit(self._recursion_limit + 2 * hostile.DEPTH)
        return self

    def __exit__(self, *_):
        super().__exit__()
        sys.setrecursionlimit(self._recursion_limit)

    async def _stream(self, request, reply, response, wire):
        await super()._stream(request, reply, response, _Verbatim(wire))


class Script:
    def __init__(self, seed, workspace):
        self._seed, self._workspace = seed, workspace
        self.kinds = {}  # by tag, where it is not left to the seed
        self.hostile_calls = 0

    def __call__(self, request):
        if not (tag := tag_of(request.prompt)):
            return Reply("Very well.")  # to Continue, or as a summary
        chance = random.Random(f"{self._seed} {tag}")
        kind = self.kinds.get(tag, chance.choice(KINDS))
        if not is_first_step(request):
            return Reply(f"A({tag})#2 done")
        reply = self._first_step(tag, kind, chance)
        # Messages that reach the model in one step share an answer.
        if others := "".join(f"Also({other}) " for other in fresh_tags(request)[:-1]):
            reply.text = [others, *reply.text] if isinstance(reply.text, list) else others + reply.text
        return reply

    def _first_step(self, tag, kind, chance):
        if kind == "file":
            return self._present(tag, chance.choice(hostile.NAMES))
        if kind == "photo":
            return self._present(tag, "picture.png", png())
        if kind == "tool":
            return tool("glob", f"A({tag})#1 looking", pattern="none")
        if kind == "hostile":
            self.hostile_calls += 1
            name = chance.choice(["glob", "glob", "present", "no_such_tool"])
            return tool(name, f"A({tag})#1 trying", verbatim=chance.choice(hostile.ARGUMENTS))
        if kind == "long":
            return Reply("\n\n".join(f"A({tag})#{piece} {'x' * 2500}" for piece in (1, 2)))
        return Reply([f"A({tag})#{piece} " for piece in range(1, 5)], pace=_PACES.get(kind, 0))

    def _present(self, tag, name, start=b""):
        path = self._workspace / f"F({tag})" / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(start + f"A({tag})#1".encode())
        return tool("present", files=[{"path": f"F({tag})/{name}"}])

import asyncio
import json

import pytest

from dsh_telegram.harness import errors
from dsh_telegram.harness.link import Link

DEEP = "[" * 5000 + "]" * 5000


def exchange(lines, call=False):
    """Returns what the link wrote, and what became of a call that it made."""

    async def run():
        reader, written = asyncio.StreamReader(), []
        link = Link(reader, lambda line: written.append(json.loads(line)))
        link.requests = {"echo": lambda params: asyncio.sleep(0, params), "bug": lambda params: 1 / 0}
        link.notifications = {"events": lambda params: 1 / 0}
        tasks = [link.run(), *[link.call("ask")] * call] if call else [link.run()]
        running = asyncio.gather(*tasks, return_exceptions=True)
        await asyncio.sleep(0)
        reader.feed_data("".join(f'{{"jsonrpc":"2.0",{line}}}\n' for line in lines).encode())
        await asyncio.sleep(0.05)
        reader.feed_eof()
        return written, (await running)[-1]

    return asyncio.run(run())


def test_a_line_that_cannot_be_used_is_refused_and_the_next_is_served():
    written, failure = exchange(
        [
            f'"id":"req_1","method":"echo","params":{DEEP}',
            '"method":"events","params":{}',
            '"id":"req_2","method":"bug","params":{}',
            '"id":"req_3","method":"echo","params":{"n":3}',
        ]
    )
    assert failure is None
    assert [(frame["id"], frame.get("result")) for frame in written] == [
        ("req_1", None),
        ("req_2", None),
        ("req_3", {"n": 3}),
    ]


@pytest.mark.parametrize(
    ("answer", "kind"),
    [
        (f'"result":{DEEP}', errors.HarnessError),
        ('"error":{}', errors.HarnessError),
        ('"error":{"message":"SessionAlreadyOwnedError: in any words"}', errors.SessionInUse),
        ('"error":{"message":"ENOSPC: ENOSPC: no space left"}', errors.DiskFull),
        ('"error":{"message":"Error: already owned"}', errors.HarnessError),
    ],
    ids=["deep", "empty", "in use", "disk", "other"],
)
def test_a_failed_call_has_a_reason(answer, kind):
    assert type(exchange([f'"id":0,{answer}'], call=True)[1]) is kind

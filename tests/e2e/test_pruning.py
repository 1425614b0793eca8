"""Against the logs and attachments that the real runtime writes."""

import contextlib
import fcntl

import pytest
import zstandard

from dsh_telegram.harness import logs
from tests.kit.images import png
from tests.kit.model import tool
from tests.kit.server import wait_until

NOW = {"housekeeping.LOOK_EVERY_SECONDS": 0.05}


@pytest.mark.slow
def test_old_sessions_go_with_their_subagents_and_the_images_that_no_other_holds(bridge, telegram, model):
    def session_with(words, image):
        telegram.attach(image, "picture.png", mime_type="image/png", caption=f"/new {words}")
        bridge.settle()
        return model.expect(words).session

    def stored(pattern):
        return {path.name for path in bridge.dsh_home.glob(pattern)}

    model.on("first", tool("subagent", description="Dig", prompt="dig deep"))
    bridge.start(streaming="off")
    first = session_with("first", png(2500, 2500))
    child = model.expect("dig deep").session
    telegram.expect("echo: dig deep")
    shares, from_before, held, adopted = (session_with(f"then {n}", png(9, 9)) for n in range(4))
    listed = session_with("listed", png(8, 8))
    current = session_with("current", png(7, 7))
    bridge.stop()
    assert (len(stored("attachments/v1/objects/*/*")), len(stored("cache/attachments/*/*/*"))) == (4, 1)

    (log,) = bridge.dsh_home.glob(f"sessions/*/{adopted}/*.zstd")
    with log.open("ab") as file:
        file.write(
            zstandard.compress(b'{"type":"user/message","data":{"source":{"rpcId":"from-the-desk"}}}\n')
        )
    bridge.query("UPDATE sessions SET used_at = used_at - 32 * 86400")
    bridge.query(f"UPDATE sessions SET may_prune = 0 WHERE id = '{from_before}'")
    bridge.inject(NOW | {"store.retention.SESSIONS_LISTED": 1})
    with contextlib.ExitStack() as stack:
        (lock,) = bridge.dsh_home.glob(f"sessions/*/{held}/session.lock")
        fcntl.flock(stack.enter_context(lock.open()), fcntl.LOCK_EX)
        bridge.start()
        wait_until(lambda: not bridge.query(f"SELECT 1 FROM sessions WHERE id = '{first}'"))
    assert stored("sessions/*/*") == {from_before, held, adopted, listed, current}, (first, child, shares)
    assert (len(stored("attachments/v1/objects/*/*")), stored("cache/attachments/*/*/*")) == (3, set())
    telegram.say("still there?")
    assert model.expect("still there?").blocks("image")

    bridge.stop()
    log.write_bytes(b"not a log")
    assert logs.remove(bridge.dsh_home, [listed, adopted], owns_home=True) == logs.Removal(gone=[listed])
    assert len(stored("attachments/v1/objects/*/*")) == 3

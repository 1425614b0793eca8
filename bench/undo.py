"""What recording a turn's changes costs."""

import time

from bench.rig import NO_BUDGET, Stalls, ms, report
from bench.scale import warm, watched
from tests.kit.bot_api import BOT_ID
from tests.kit.model import tool


def _plant(workspace, files):
    for number in range(files):
        (folder := workspace / f"package{number // 50}").mkdir(exist_ok=True)
        (folder / f"module{number}.py").write_text(f"value = {number}\n" * 100)


def _write(bridge, number):
    """Returns how long the write waited for its snapshot and ran, and the answer for the one after it."""
    prompt, model, telegram = f"write {number}.", bridge.model, bridge.telegram
    model.on(
        prompt,
        tool("write", file_path=f"notes/{number}.txt", content=f"line {number}\n" * 50),
        f"Wrote {number}.",
    )
    telegram.say(prompt)
    answer = telegram.expect(f"Wrote {number}.", seconds=120)
    first, second = model.seen(prompt)
    return second.at - first.finished_at, answer.at - second.finished_at


def snapshots():
    for files in (1000, 50_000):
        with watched(NO_BUDGET) as (bridge, telegram, _):
            _plant(bridge.workspace, files)
            time.sleep(3)
            warm(bridge, streaming="off")
            first, _ = _write(bridge, 0)
            stalls = Stalls(bridge)
            before, after = zip(*(_write(bridge, number) for number in range(1, 8)), strict=True)
            start = time.monotonic()
            telegram.say("/undo")
            telegram.press(card := telegram.expect("Undo the last turn?"), "Undo")
            undone = telegram.expect("Undone").at - card.at
            report(
                f"A turn that writes, in {files:,} files",
                f"its step {ms(before):.0f} ms (the very first {first * 1000:.0f} ms); its answer {ms(after):.0f} ms; "
                f"`/undo` {(card.at - start) * 1000:.0f} ms and {undone * 1000:.0f} ms; {stalls}",
            )


def snapshot_store():
    with watched(NO_BUDGET) as (bridge, telegram, model):
        _plant(bridge.workspace, 1000)
        warm(bridge, streaming="off")
        for number in range(1, 1001):
            _write(bridge, number)
            if number % 50 == 0:
                telegram.say("/new")
                bridge.settle()
                model.requests.clear()
            if number in (1, 100, 1000):
                size = sum(path.stat().st_size for path in bridge.data.glob(f"snapshots-{BOT_ID}.db*"))
                report(f"The snapshots of 1,000 files after {number:,} turns", f"{size / 2**20:.1f} MB")

"""What the sandbox costs."""

import itertools
import subprocess

import psutil
from aiohttp import web

from bench.rig import NO_BUDGET, STALL_MONITOR, Bare, Stalls, megabytes, ms, report, rig
from tests.kit.model import bash, tool
from tests.kit.server import Server, wait_until


def _steps(model, prompt):
    """From one request to the model to the next."""
    return [later.at - earlier.at for earlier, later in itertools.pairwise(model.seen(prompt))]


def _compare(bridge, bare, name, calls):
    ours, theirs = [], []
    for turn in range(8):
        assert "Error" not in "".join(bridge.results_of(*calls, prompt=f"our {name} {turn}"))
        bridge.model.on(f"bare {name} {turn}", *calls)
        bare.answer_seconds(f"bare {name} {turn}")
        ours += _steps(bridge.model, f"our {name} {turn}")
        theirs += _steps(bridge.model, f"bare {name} {turn}")
    return f"{ms(ours):.1f} ms; bare {ms(theirs):.1f} ms"


def shell_commands():
    for folders in (10, 10_000):
        with rig() as (bridge, _, model), Bare(bridge) as bare:
            subprocess.run(["git", "init", "-q", bridge.workspace], check=True)
            for number in range(folders):
                (folder := bridge.workspace / f"{number % 100}/{number}").mkdir(parents=True)
                for name in "abcde":
                    (folder / name).touch()
            bridge.inject(code=NO_BUDGET + STALL_MONITOR)
            bridge.be_ordinary_user().start(streaming="off")
            bridge.results_of(bash("true"), prompt="cold")
            stalls = Stalls(bridge)
            commands = _compare(bridge, bare, "command", [bash(f"echo {n}") for n in range(10)])
            todos = [tool("todo_write", todos=[{"content": f"{n}", "status": "pending"}]) for n in range(10)]
            report(f"A command, in a repository of {folders * 5:,} files", f"{commands}; {stalls}")
            report("A tool call that needs no sandbox", _compare(bridge, bare, "other", todos))
            report("A session's first command", f"{ms(_steps(model, 'cold')):.0f} ms")


class _Firehose(Server):
    async def handle(self, request):
        response, chunk = web.StreamResponse(headers={"Content-Length": str(2**30)}), bytes(2**20)
        await response.prepare(request)
        for _ in range(1024):
            await response.write(chunk)
        return response


def proxy():
    with rig() as (bridge, _, _), _Firehose() as server:
        bridge.inject(code=STALL_MONITOR)
        bridge.start(streaming="off", hostPorts=[server.port])
        bridge.results_of(bash("true"))
        for kind, option in (("a tunnel", "-p"), ("plain HTTP", "")):
            stalls = Stalls(bridge)
            download = f"curl -sSf {option} --noproxy '' -o /dev/null -w '%{{speed_download}}' {server.url}"
            (speed,) = bridge.results_of(bash(download))
            report(f"1 GB through the proxy, as {kind}", f"{float(speed) / 1e6:.0f} MB/s; {stalls}")


def sessions():
    with rig() as (bridge, telegram, model):
        telegram.limits = None
        bridge.inject(code=NO_BUDGET)
        bridge.start(streaming="off")
        for number in range(1, 1001):
            assert (
                "made" in bridge.results_of(bash("touch /tmp/made; ls /tmp"), prompt=f"session {number}.")[0]
            )
            telegram.say("/new")
            model.requests.clear()
            if number in (10, 1000):
                bridge.settle()
                wait_until(lambda: len(list(bridge.data.glob("sandbox/sessions/*"))) <= 1)
                report(
                    f"After {number:,} sessions that each ran a command",
                    f"{psutil.Process(bridge.process.pid).num_fds()} descriptors, {bridge.runtime.num_fds()} in DSH; "
                    f"{len(bridge.descendants())} child process; "
                    f"{len(list(bridge.data.glob('sandbox/**/*')))} paths; {megabytes(bridge.process.pid):.0f} MB",
                )

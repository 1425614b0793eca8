import os
import re
import shutil
import subprocess
import time

import pytest

from tests.kit.bridge import REPOSITORY, Bridge
from tests.kit.host import Host
from tests.kit.model import tool
from tests.kit.server import wait_until

# Adds the workspace as the user would have, in the web interface.
ADD_WORKSPACE = """
export const inject = ['workspaceRegistry']
export const apply = (ctx, { path }) => void ctx.workspaceRegistry.create(path, 'Phone work')
"""


@pytest.mark.needs("pnpm", "node", "chromium")
def test_a_web_host_files_the_bridges_sessions_under_its_workspace(bridge, telegram, model):
    with Bridge(telegram, model) as web:
        host = Host(web, "web").add()
        (host.folder / "add.mjs").write_text(ADD_WORKSPACE)
        path = str(bridge.workspace)
        rows = [
            {"id": "add", "name": "./add.mjs", "config": {"path": path}},
            {
                "id": "group",
                "name": "dsh-telegram-bridge/workspace-reconciliation",
                "config": {"workspacePath": path},
            },
        ]
        web.patch_profile([{"id": "telegram-bridge", "disabled": True}, {"insert": rows}], "web")
        web.env["NODE_OPTIONS"] = f'--require "{REPOSITORY}/tests/kit/mend-web-profile.cjs"'
        host.start()
        url = wait_until(
            lambda: re.search(r"http://127\.0\.0\.1:\S+", "".join(host.stdout)), "the address", 90
        )[0]
        assert telegram.calls == []

        bridge.start(dshHome=str(host.home))
        model.on("Plant the tulips", tool("subagent", description="Dig", prompt="child task"), "Started.")
        telegram.say("Plant the tulips")
        session, child = model.expect("Plant the tulips").session, model.expect("child task").session

        def attached():
            return "".join(
                file.read_text() for file in (host.home / "storages").glob("workspace*") if file.is_file()
            )

        wait_until(lambda: session in attached(), attached)
        assert child not in attached()
        time.sleep(6)  # one more pass, in case the first came before the title
        script = [REPOSITORY / "tests/kit/sidebar.cjs", shutil.which("chromium"), url, "Plant the tulips"]
        env = os.environ | {"NODE_PATH": str(REPOSITORY / ".tools/node_modules")}
        page = subprocess.run(["node", *script], env=env, capture_output=True, text=True, timeout=120)
        assert re.search(r"Phone work.*Plant the tulips", page.stdout, re.S), page.stdout + page.stderr
        assert "Ungrouped" not in page.stdout

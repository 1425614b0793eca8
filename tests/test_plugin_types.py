"""The plugin's type check must catch a misspelt name of DSH's."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[1]
TOOLS = REPOSITORY / ".tools/node_modules"

# Each <right|wrong> is written both ways, so that the spelling alone decides what is reported.
PROBE = """\
import { services } from './serve.mjs'
import { inject } from './workspaces.mjs'
import { <defineTool|defineTol> as tool# } from '@deepseek-ai/dsh-tools'
import * as package# from '@deepseek-ai/<dsh-agent|dsh-agnt>'
services.push('<sessions|sesions>')
inject.push('<workspaceRegistry|workspaceRegistri>')
/** @param {Context} ctx @param {AgentHandle} handle @param {SessionLog} log @param {LogEvent} event */
export function probe(ctx, handle, log, event) {
  ctx.<sessions|sesions>.flush(log)
  ctx.sessions.<flush|flsh>(log)
  ctx.get('<loader|loadr>')
  ctx.get('goals')?.<get|gett>(handle.agent)
  ctx.on('<session/event|sesion/evnt>', () => {})
  ctx.on('agent/status', ({ <status|staus> }) => {})
  ctx.on('tools/result', (call) => call.<callId|calId>)
  ctx.on('tools/pre-execute', () => ({ kind: '<deny|denny>', reason: '' }))
  handle.<dispose|dispos>()
  handle.agent.inbox.<nextTurn|nextTrun>
  log.header.<parentSession|parentSesion>
  if (event.type === 'tool/call') event.data.<arguments|argumnts>
  switch (event.type) { case '<turn/end|turn/ended>': }
}
"""
CHOICE = re.compile(r"<(.+?)\|(.+?)>")


@pytest.mark.needs("tsc")
def test_each_misspelling_is_reported_and_nothing_else(tmp_path):
    lines, misspelt = [], set()
    for line in PROBE.splitlines():
        lines.append(CHOICE.sub(r"\1", line).replace("#", "Right"))
        if CHOICE.search(line):
            lines.append(CHOICE.sub(r"\2", line).replace("#", "Wrong"))
            misspelt.add(f"probe.mjs({len(lines)}")
    plugin = shutil.copytree(REPOSITORY / "src/dsh_telegram/harness/plugin", tmp_path / "plugin")
    (plugin / "probe.mjs").write_text("\n".join(lines))

    tsc = shutil.which("tsc", path=TOOLS / ".bin") or "tsc"
    command = [tsc, "--project", ".", "--typeRoots", TOOLS / "@types", "--pretty", "false"]
    result = subprocess.run(command, cwd=plugin, capture_output=True, text=True, timeout=120)

    # An error starts with "file(line,column)", and its details are indented.
    reported = {line.partition(",")[0] for line in result.stdout.splitlines() if not line.startswith(" ")}
    assert reported == misspelt, result.stdout + result.stderr

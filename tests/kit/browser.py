"""The person at the desk."""

import json
import os
import shutil
import subprocess

from tests.kit.bridge import REPOSITORY


class Browser:
    def __enter__(self):
        self._process = subprocess.Popen(
            ["node", REPOSITORY / "tests/kit/browser.cjs", shutil.which("chromium")],
            env=os.environ | {"NODE_PATH": str(REPOSITORY / ".tools/node_modules")},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        return self

    def __exit__(self, *_):
        self._process.communicate(timeout=60)

    def do(self, code, *values):
        """Returns what the page shows then."""
        print(code.format(*map(json.dumps, values)), file=self._process.stdin, flush=True)
        done = json.loads(self._process.stdout.readline())
        assert not done["error"], f"{done['error']}\n{done['shown']}"
        return done["shown"]

    def visit(self, url):
        return self.do("page.goto({})", url)

    def expect(self, words):
        return self.do("page.getByText({}).first().waitFor()", words)

    def expect_gone(self, words):
        return self.do("page.getByText({}).first().waitFor({{state: 'hidden'}})", words)

    def click(self, words):
        return self.do("page.getByText({}).first().click()", words)

    def press(self, label):
        return self.do("page.getByRole('button', {{name: {}}}).last().click()", label)

    def say(self, text, key="Enter"):
        self.do("page.locator('[contenteditable=true]').fill({})", text)
        return self.do("page.locator('[contenteditable=true]').press({})", key)

import pytest

from dsh_telegram.sandbox import refusals
from dsh_telegram.sandbox.layout import Access, Layout

LAYOUT = Layout({"/usr": Access.READ, "/var/project": Access.WRITE}, {"/bin": "usr/bin"})


@pytest.mark.parametrize(
    ("output", "notes"),
    [
        ("cat: /var/project/../notes: No such file or directory", [refusals.private("/var/notes")]),
        ("/bin/sh: 1: /var/tool: not found", [refusals.private("/var/tool")]),
        ("touch: cannot touch '/usr/x': Read-only file system", [refusals.read_only()]),
        ("/bin/bash: line 1: pyhton: command not found", []),
        ("ENOENT: open '/var/project/a', '/tmp/b', '/var/tmp/c'", []),
        ("GET /api/users 404 Not Found", []),
        ("https://a.example/var/x not found\n/var/notes", []),
    ],
)
def test_a_failure_is_put_down_to_the_sandbox_only_where_that_may_be_the_cause(output, notes):
    assert refusals.explain(output, LAYOUT, is_filtered=True) == notes


def test_a_refused_connection_is_explained_only_on_a_filtered_network():
    output = "connect ECONNREFUSED 127.0.0.1:5432"
    assert "hostPorts" in refusals.explain(output, LAYOUT, is_filtered=True)[0]
    assert refusals.explain(output, LAYOUT, is_filtered=False) == []


def test_a_path_without_end_makes_a_short_note():
    (note,) = refusals.explain("not found: /var" + "/a" * 20_000, LAYOUT, is_filtered=True)
    assert len(note) < 2000

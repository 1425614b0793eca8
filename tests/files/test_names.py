import pytest

from dsh_telegram.files.names import spellings


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("«my notes.txt»", "my notes.txt"),
        ("„my notes.txt“", "my notes.txt"),
        ("「报告.txt」", "报告.txt"),
        ("`a b`", "a b"),
        ("Notes.md.", "notes.md"),
        ("a—b.txt", "a--b.txt"),
        ("Ada’s notes….txt", "Ada's notes....txt"),
        ("caf\u00e9.txt", "cafe\u0301.txt"),
    ],
)
def test_what_was_typed_comes_first_and_what_was_meant_after(typed, meant):
    assert spellings(typed)[0] == typed
    assert meant in spellings(typed)

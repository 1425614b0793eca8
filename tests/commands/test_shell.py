import pytest
from hypothesis import given
from hypothesis import strategies as st

from dsh_telegram.commands.shell import as_meant
from dsh_telegram.sandbox import running


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("git commit —amend -m “it’s done; really”", 'git commit --amend -m "it’s done; really"'),
        ("grep ‘a b’ «c d»", "grep 'a b' \"c d\""),
        ('echo "a — “b”" it’s a—b', 'echo "a — “b”" it’s a—b'),
        ("`echo “a” —b`", "echo “a” —b"),
        ("```sh\nls\npwd\n```", "ls\npwd"),
        ("`a` && `b`", "`a` && `b`"),
    ],
)
def test_a_phones_punctuation_is_made_plain_unless_it_is_code(typed, meant):
    assert as_meant(typed) == meant


@given(st.text(st.characters(codec="ascii", exclude_characters="`")))
def test_plain_characters_are_never_changed(typed):
    assert as_meant(typed) == typed


@given(st.lists(st.sampled_from([b"a", b"line\n", b"x" * 30 + b"\n"]), max_size=40))
def test_output_keeps_its_start_and_its_end(chunks):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(running, "KEPT_BYTES", 100)
        output, whole = running.Output(), b"".join(chunks).decode()
        for chunk in chunks:
            output.add(chunk)
    start, gap, end = output.text("GAP").partition("\nGAP\n")
    assert (whole.startswith(start), whole.endswith(end)) == (True, True)
    assert (bool(gap), output.left_out) == (len(whole) > 200, max(0, len(whole) - 200))

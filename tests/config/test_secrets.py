import pytest
from hypothesis import given
from hypothesis import strategies as st

from dsh_telegram import wording
from dsh_telegram.config import secrets
from dsh_telegram.config.secrets import Masker, mask_likely

SECRET = "Zq81-secret-0123456789abcdef"


@given(st.integers(0, 300), st.integers(1, len(SECRET)))
def test_neither_streaming_nor_shortening_shows_the_start_of_a_secret(before, arrived):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(secrets.mask, "_secrets", [SECRET])
        assert "Z" not in wording.brief("x " * before + SECRET)
    (mask := Masker()).add([SECRET])
    assert SECRET[:4] not in mask.unfinished("x" * before + SECRET[:arrived])


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("STRIPE_SECRET_KEY=abc123xyz more", "STRIPE_SECRET_KEY=****** more"),
        ('{"password": "hunter22"}', '{"password": "******"}'),
        ("postgres://ada:pw@db/x", "postgres://ada:******@db/x"),
        ('PASSWORD="two words" DB_PASS=letmein99', 'PASSWORD="******" DB_PASS=******'),
        ("mysql -u root -pS3cret --password S3cretPw2", "mysql -u root -p****** --password ******"),
        ("curl -u bob:S3cret x", "curl -u bob:****** x"),
        ("BEGIN\n" + "MIIEvQ+/" * 8 + "\nEND", "BEGIN\n******\nEND"),
        ("ghp_" + "a" * 36, "ghp_******"),
    ],
)
def test_what_looks_like_a_secret_is_hidden_in_a_glimpse(text, shown):
    assert mask_likely(text) == shown


@pytest.mark.parametrize(
    "text",
    [
        "TOKEN=$GITHUB_TOKEN",
        "tokens: 123456",
        "mkdir -p build",
        "ab12" * 16,
        "http://localhost:3000/a@b",
        "task-" + "a" * 20,
    ],
)
def test_ordinary_text_is_not(text):
    assert mask_likely(text) == text

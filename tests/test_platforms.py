import pytest

from dsh_telegram.platforms import what_is_needed
from dsh_telegram.telegram.proxy import trusted


@pytest.mark.parametrize(
    ("platform", "words"),
    [
        (("Windows", "AMD64", ""), "WSL"),
        (("Darwin", "arm64", "13.6.1"), "macOS 14"),
        (("Linux", "x86_64", ""), "Alpine"),
        (("Linux", "aarch64", "2.9"), "glibc 2.28"),
        (("Linux", "armv7l", "2.36"), "arm64"),
    ],
)
def test_a_platform_that_will_not_do_gets_one_line(platform, words):
    assert words in what_is_needed(*platform)


def test_the_oldest_that_will_do():
    assert (what_is_needed("Darwin", "x86_64", "14.0"), what_is_needed("Linux", "aarch64", "2.28")) == (
        None,
        None,
    )


def test_a_python_with_no_root_certificates_still_trusts_the_usual_ones(monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "none"))
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
    assert trusted.__wrapped__().cert_store_stats()["x509_ca"] > 50

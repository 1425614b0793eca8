import pytest

from dsh_telegram.config.projects import Unfit, named, offers
from dsh_telegram.config.settings import parse_settings
from dsh_telegram.errors import ConfigError


def settings_of(root, *projects, **more):
    return parse_settings(
        {"cwd": f"{root}/work", "dataDir": f"{root}/data", "projects": list(projects)} | more, None
    )


@pytest.fixture
def root(tmp_path):
    for name in ("work", "code/app", "code/api", "code/.cache", "other/app", "private"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "code/notes.txt").touch()
    return tmp_path.resolve()


def test_each_folder_is_offered_once_under_a_name_of_its_own(root):
    found = offers(
        settings_of(root, f"{root}/code/*", f"{root}/other/app", f"{root}/work", f"{root}/none/*", str(root))
    )
    assert [(offer.name, offer.unfit) for offer in found] == [
        *((name, None) for name in ("work", "api", "code/app", "other/app")),
        ("none", Unfit.GONE),
        (root.name, Unfit.HOLDS_OUR_DATA),
    ]
    names = {
        typed: getattr(named(typed, found), "name", None)
        for typed in ("W", "ap", "app", "other/app", "API", "/etc")
    }
    assert names == {
        "W": "work",
        "ap": None,
        "app": None,
        "other/app": "other/app",
        "API": "api",
        "/etc": None,
    }


def test_a_link_that_an_agent_could_have_made_leads_to_no_project(root):
    (root / "work/out").symlink_to(root / "private")
    (root / "code/mine").symlink_to(root / "other/app")
    found = {
        offer.name: offer.unfit for offer in offers(settings_of(root, f"{root}/work/*", f"{root}/code/*"))
    }
    assert (found["out"], found["mine"]) == (Unfit.BEHIND_AGENTS_LINK, None)


@pytest.mark.parametrize(
    ("project", "job", "words"),
    [("code/*/src", "work", "whole last name"), ("code/app", "api", "neither cwd nor")],
)
def test_mistakes_are_named(root, project, job, words):
    with pytest.raises(ConfigError, match=words):
        settings_of(root, f"{root}/{project}", jobs=[{"id": "a", "prompt": "b", "hour": 1, "project": job}])

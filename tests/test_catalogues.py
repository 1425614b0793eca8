import pytest
from babel.messages import Catalog

from dsh_telegram import wording
from tests.catalogues import faults


def catalogue(entries):
    made = Catalog(locale="ru")
    for sentence, translation in entries.items():
        made.add(sentence, translation)
    return made


def test_a_missing_or_stale_entry_and_other_placeholders_are_found():
    files = ("{n} file", "{n} files")
    wanted = catalogue(dict.fromkeys(["Fine {a}", "Empty", "Absent", "Hi {name}", files], ""))
    given = {"Fine {a}": "{a}", "Empty": "", "Gone": "x", "Hi {name}": "{имя}", files: ("файл", "{n}", "{n}")}
    assert sorted(faults(catalogue(given), wanted)) == [
        "missing: 'Absent'",
        "missing: 'Empty'",
        "other placeholders: 'Hi {name}'",
        "other placeholders: ('{n} file', '{n} files')",
        "stale: 'Gone'",
    ]


def test_russian_has_three_plurals():
    with wording.language.speaking(lambda: "ru"):
        forms = [wording.jobs.dismissed(count).replace(str(count), "") for count in (1, 2, 5, 21)]
    assert (len(set(forms)), forms[0]) == (3, forms[3])


@pytest.mark.parametrize(
    ("cron", "words"),
    [
        ("0 7 * * *", "At 07:00 every day"),
        ("30 7,19 * * MON-FRI", "At 07:30 and 19:30 from Monday to Friday"),
        ("0 9 * * SAT,SUN", "At 09:00 on Sat and Sun"),
        ("0 18 1 * *", "At 18:00 on day 1 of each month"),
        ("*/15 * * * *", "Every 15 minutes"),
        ("0 * * * *", "Every hour"),
        ("0 */6 * * *", "Every 6 hours"),
    ],
)
def test_the_usual_schedules_in_words(cron, words):
    assert wording.schedules.in_words(cron) == words


@pytest.mark.parametrize(
    "cron", ["*/45 * * * *", "*/5 * * * MON", "0 9 L * *", "0 9 * * MON#2", "0 9 1 1 *", "0 9 * * 5L"]
)
def test_no_other_is_passed_off_as_one_of_those(cron):
    assert wording.schedules.in_words(cron).endswith(f"({cron})")

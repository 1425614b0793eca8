import pytest

from dsh_telegram.config.jobs import JobSettings, check_cron
from dsh_telegram.config.parsing import validate
from dsh_telegram.errors import ConfigError


def read(**keys):
    return validate(JobSettings, {"id": "job", "prompt": "go"} | keys, "file")


@pytest.mark.parametrize(
    ("keys", "line"),
    [
        ({"cron": "0 9 * * SAT-SUN"}, "0 9 * * SAT,SUN"),
        ({"cron": "0  9 * * fri-mon,3"}, "0 9 * * FRI,SAT,SUN,MON,3"),
        ({"cron": "0 9 * * 6-0"}, "0 9 * * SAT,SUN"),
        ({"cron": "*/60 */24 * * 1-7"}, "*/60 */24 * * 1-7"),
        ({"hour": "07:30", "weekday": "Mon-Fri"}, "30 7 * * MON-FRI"),
        ({"hour": "9", "weekday": "Monday to Wednesday, Sat – Sun"}, "0 9 * * MON-WED,SAT,SUN"),
        ({"hour": 9, "weekday": ["weekends", "Tues"]}, "0 9 * * SAT,SUN,TUE"),
        ({"hour": "7:30 PM", "weekday": "Mon, Wed and Fri"}, "30 19 * * MON,WED,FRI"),
        ({"hour": "12am", "minute": 5}, "5 0 * * *"),
        ({"cron": "@daily"}, "0 0 * * *"),
        ({"hour": "0:05", "weekday": "Weekdays"}, "5 0 * * MON-FRI"),
    ],
)
def test_schedules_as_people_write_them(keys, line):
    assert check_cron(read(**keys).cron_line) == line


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"cron": "*/90 * * * *"}, "minute field has only 60 values"),
        ({"cron": "0 */36 * * *"}, "hour field has only 24 values"),
        ({"hour": "07:30", "minute": 15}, "has its minute already"),
        ({"hour": "24:00"}, "hour"),
        ({"hour": 9, "weekday": "Mon-"}, "is not a weekday"),
        ({"hour": 9, "reminder": "both"}, "either prompt"),
        ({"hour": 9, "prompt": ""}, "either prompt"),
    ],
)
def test_what_would_run_at_another_time_than_meant_is_refused(keys, words):
    with pytest.raises(ConfigError, match=words):
        read(**keys)

import re

from tests.kit.clock import Clock
from tests.kit.model import bash, held, tool
from tests.kit.telegram import FRIEND, USER, person


def speaker(id, language):
    return {"chat": id, "from": person(id) | {"language_code": language}}


def test_each_chat_has_its_own_language_in_all_that_it_is_sent(bridge, telegram, model):
    bridge.allow(USER, FRIEND)
    clock = Clock(bridge, "2027-01-04T06:00Z")
    jobs = [{"id": "чай", "reminder": "чай", "hour": 7, "weekday": "Mon, Wed"}]
    jobs += [{"id": "отчёт", "reminder": "отчёт", "cron": "30 9-11,15 1,15 2 *"}]
    model.on("выйди", bash("true", sandbox_permissions="danger-full-access", justification="надо"), "Всё.")
    bridge.start(enableSchedules=True, timeZone="UTC", jobs=jobs, approvals="ask")
    telegram.say("/status", **speaker(FRIEND, "zh-hans"))
    assert re.search("[一-鿿]", telegram.expect("deepseek-flash", chat=FRIEND).text.splitlines()[0])
    telegram.say("выйди", **speaker(USER, "ru"))
    telegram.expect("надо")
    bridge.restart()
    clock.set("2027-01-04T08:00Z")
    telegram.expect("⏰ чай")
    telegram.say("/jobs")
    listing = telegram.expect("1. чай").text
    assert ("пн и ср" in listing, "6 янв." in listing) == (True, True)
    assert "Минуты: 30 · часы: 9–11 и 15 · числа месяца: 1 и 15 · месяцы: 2 (" in listing
    model.on("спланируй", tool("exit_plan_mode", plan="# План"), "Сделано.")
    telegram.say("/plan спланируй")
    telegram.press(telegram.expect("Утвердить этот план"), "Утвердить")
    telegram.expect("Сделано.")
    assert "Plan approved" in model.requests[-1].results[-1]
    model.on("цель", held())
    telegram.say("/goal цель")
    telegram.expect("Цель: цель")
    shown = [text for m in telegram.sent if m.chat == USER for text in (m.text, *m.buttons)]
    names = r"bash|true|/plan off|/goal \w+|exit_plan_mode|Run a test command|DSH|[\w/.-]*workspace"
    assert re.findall(r"[A-Za-z]{2,}", re.sub(names, "", " ".join(shown))) == []
    menus = {call.params["scope"]["chat_id"]: str(call.params) for call in telegram.calls_to("setMyCommands")}
    assert re.search("[а-я]", menus[USER]) and re.search("[一-鿿]", menus[FRIEND])
    bridge.restart(language="en")
    telegram.say("/help", **speaker(USER, "ru"))
    help_text = telegram.expect("Send me a message").text
    assert sum(len(line) // 42 + 1 for line in help_text.splitlines()) <= 24  # the lines of a small phone

"""The fixed sentences of DSH's own commands and of its plan card, which it says only in English."""

from dsh_telegram.wording.language import _

PLAN_CARD = "Plan review"


def _sentences() -> dict[str, str]:
    return {
        "Plan review": _("Plan review"),
        "Approve this plan and leave plan mode?": _("Approve this plan and leave plan mode?"),
        "Approve": _("Approve"),
        "Keep planning": _("Keep planning"),
        "Leave plan mode; the plan is carried out from the next step.": _("The agent carries the plan out."),
        "Stay in plan mode; feedback goes back to the model.": _("The agent stays in plan mode."),
        "Plan mode on. Use /plan off to leave.": _("Plan mode on. Use /plan off to leave."),
        "Entering plan mode (applies from the next step). Use /plan off to leave.": _(
            "Plan mode begins at the agent's next step. Use /plan off to leave."
        ),
        "Leaving plan mode (applies from the next step).": _("Plan mode ends at the agent's next step."),
        **dict.fromkeys(
            ["Plan mode off.", "Plan mode entry cancelled.", "Plan mode is already inactive."],
            _("Plan mode off."),
        ),
        "No compactable history yet.": _("No compactable history yet."),
        "Goal": _("Goal"),
        "Goal created": _("Goal created"),
        "Goal updated": _("Goal updated"),
        "Goal paused": _("Goal paused"),
        "Goal resumed": _("Goal resumed"),
        "Goal cleared.": _("Goal cleared."),
        **dict.fromkeys(["No goal is currently set.", "No goal to clear."], _("No goal is currently set.")),
        "Status: active": _("Status: active"),
        "Status: paused": _("Status: paused"),
        "Status: blocked": _("Status: blocked"),
        "Status: complete": _("Status: complete"),
        "Activation: armed": _("It goes on by itself."),
        "Activation: disarmed": _("It does not go on by itself."),
    }


def translated(text: str) -> str:
    """A line that is not known stays as it is."""
    sentences, placeholder = _sentences(), _("TEXT")
    forms = {
        "Objective": _("Objective: {value}"),
        "Rounds": _("Rounds: {value}"),
        "Blocker": _("Blocker: {value}"),
        "Commands": _("Commands: {value}"),
        "Usage": _("Usage: {value}"),
    }

    def worded(line: str) -> str:
        name, colon, value = line.partition(": ")
        if colon and name in forms:
            return forms[name].format(value=value.replace("<objective>", placeholder))
        return sentences.get(line, line)

    return "\n".join(map(worded, text.split("\n")))

"""What the commands print."""

from dsh_telegram import advice
from dsh_telegram.config.secrets import mask


def fit_to_show(text: str) -> str:
    return mask(advice.as_typed(text))


def say(text: str) -> None:
    print(fit_to_show(text), flush=True)


def yes(question: str, default: bool) -> bool:
    while (answer := input(f"{question} [{'Y/n' if default else 'y/N'}] ").strip().lower()) not in _ANSWERS:
        say("Please answer y or n.")
    return answer.startswith("y") if answer else default


_ANSWERS = ("", "y", "yes", "n", "no")

"""Failures that end the program with one message and no traceback."""


class Fatal(Exception):
    """The bridge cannot go on. The message names the cause and the cure."""

    exit_code = 1


class ConfigError(Fatal):
    """Starting again will not help until the user changes something."""

    exit_code = 2


def first_cause(error: BaseException) -> BaseException:
    return first_cause(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error

"""What each command and each button does."""

from dsh_telegram.chat.commands import files, models, sessions, status, turns
from dsh_telegram.chat.request import Handler

COMMANDS: dict[str, Handler] = {
    "status": status.status,
    "stop": turns.stop,
    "steer": turns.steer,
    "plan": turns.dsh_command("plan"),
    "goal": turns.dsh_command("goal"),
    "model": models.list_models,
    "new": sessions.switch("new"),
    "reset": sessions.switch("reset"),
    "sessions": sessions.list_sessions,
    "compact": sessions.compact,
    "export": sessions.export,
    "get": files.get,
}

# These names are stored with the buttons, so they must not change.
ACTIONS: dict[str, Handler] = {
    **{name: COMMANDS[name] for name in ("status", "stop", "new", "model", "compact")},
    "continue": turns.continue_turn,
    "answer": turns.answer,
    "run_held": turns.run_held,
    "run_held_with": turns.run_held_with,
    "discard_held": turns.discard_held,
    "pick_model": models.pick_model,
    "resume": sessions.resume,
    "retry": sessions.retry,
}

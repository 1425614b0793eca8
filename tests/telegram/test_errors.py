import pytest

from dsh_telegram.telegram import errors


@pytest.mark.parametrize(
    ("code", "description", "kind"),
    [
        (401, "Unauthorized", errors.BadToken),
        (421, "Misdirected Request: unallowed token specified", errors.BadToken),
        (404, "Not Found", errors.BadToken),
        (404, "Not Found: method not found", errors.Refused),
        (409, "Conflict: terminated by other getUpdates request", errors.Conflict),
        (409, "Conflict: can't use getUpdates method while webhook is active", errors.WebhookSet),
        (409, "Conflict: terminated by setWebhook request", errors.WebhookSet),
        (429, "Too Many Requests: retry after 5", errors.Flood),
        (500, "Internal Server Error: restart", errors.OutcomeUnknown),
        (403, "Forbidden: bot was blocked by the user", errors.ChatClosed),
        (403, "Forbidden: bot can't initiate conversation with a user", errors.ChatClosed),
        (403, "Forbidden: the group chat was deleted", errors.ChatClosed),
        (400, "Bad Request: chat not found", errors.ChatClosed),
        (400, "Bad Request: message is not modified: specified new message content", errors.NotModified),
        (400, "Bad Request: message is too long", errors.TooLong),
        (400, "Bad Request: MESSAGE_TOO_LONG", errors.TooLong),
        (400, "Bad Request: text is too long", errors.TooLong),
        (400, "Bad Request: message caption is too long", errors.TooLong),
        (400, "Bad Request: message to edit not found", errors.MessageGone),
        (400, "Bad Request: message can't be edited", errors.MessageGone),
        (400, "Bad Request: there is no text in the message to edit", errors.MessageGone),
        (400, "Bad Request: message thread not found", errors.ThreadGone),
        (400, "Bad Request: file is too big", errors.TooBig),
        (400, "Bad Request: ENTITIES_TOO_LONG", errors.Refused),
        (400, "Bad Request: reply markup is too long", errors.Refused),
        (400, "Bad Request: TEXTDRAFT_PEER_INVALID", errors.Refused),
        (403, None, errors.NotSent),
        (407, None, errors.NotSent),
        (413, None, errors.TooBig),
        (502, None, errors.OutcomeUnknown),
        (200, None, errors.OutcomeUnknown),
    ],
)
def test_each_failure_is_told_apart(code, description, kind):
    assert type(errors.classify(code, description and {"description": description})) is kind

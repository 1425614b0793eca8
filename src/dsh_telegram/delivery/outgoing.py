"""One write to Telegram, as the outbox stores it."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from dsh_telegram import wording
from dsh_telegram.render.split import split
from dsh_telegram.render.text import Text, italic, join, paragraphs, utf16_length
from dsh_telegram.telegram import errors
from dsh_telegram.telegram.budget import Cost

Kind = Literal["message", "edit", "delete", "photo", "video", "document", "draft"]
Keyboard = list[list[dict[str, str]]]

MAX_CAPTION_UNITS = 950  # of 1,024; the rest is room for a label
# The series of answers that no message asked for, such as a goal's rounds.
UNASKED = "unasked"
_SMALLEST_PART_UNITS = 200
CALLS: dict[str, tuple[str, Cost]] = {
    "message": ("sendMessage", Cost.SEND),
    "edit": ("editMessageText", Cost.EDIT),
    "delete": ("deleteMessage", Cost.FREE),
    "photo": ("sendPhoto", Cost.SEND),
    "video": ("sendVideo", Cost.SEND),
    "document": ("sendDocument", Cost.SEND),
    "draft": ("sendMessageDraft", Cost.DRAFT),
}


@dataclass(frozen=True)
class Outgoing:
    kind: Kind
    text: Text = field(default_factory=Text)
    thread_id: int = 0
    keyboard: Keyboard | None = None
    reply_to: int | None = None
    silent: bool = False
    card_id: int | None = None
    file: str | None = None  # a name in the spool
    file_name: str = ""
    is_text: bool = False  # the file is one that we wrote, and could go as messages
    series: str = ""  # writes of one series become one while they wait
    times: int = 1  # how many equal ones it stands for
    is_later_part: bool = False
    must_show: bool = False  # an edit that becomes a new message if it cannot be made
    due_at: float = 0  # if it is sent much later, it says so
    is_apology: bool = False  # if it is refused too, nothing more is tried

    def dump(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value} | {"text": self.text.dump()}

    @classmethod
    def load(cls, body: dict[str, Any]) -> "Outgoing":
        return replace(cls(**body), text=Text.load(body["text"]))

    @property
    def method(self) -> str:
        return CALLS[self.kind][0]

    @property
    def cost(self) -> Cost:
        return CALLS[self.kind][1]

    @property
    def adds_message(self) -> bool:
        """Only these can show up twice."""
        return self.cost is Cost.SEND

    def labelled(self) -> "Outgoing":
        return replace(self, text=join("\n", [italic(wording.delivery.possible_repeat()), self.text]))

    @property
    def shown(self) -> Text:
        if self.times == 1:
            return self.text
        return join("\n", [self.text, italic(wording.delivery.repeated(self.times, bool(self.reply_to)))])

    def params(self, chat_id: int, target_id: int | None = None) -> dict[str, Any]:
        """`target_id` is the message to edit or delete, or the draft to write."""
        text = self.shown
        params: dict[str, Any] = {
            "chat_id": chat_id,
            "message_thread_id": None if self.kind in ("edit", "delete") else self.thread_id,
            "disable_notification": self.silent,
            "reply_markup": self.keyboard and {"inline_keyboard": self.keyboard},
            "reply_parameters": self.reply_to
            and {"message_id": self.reply_to, "allow_sending_without_reply": True},
        }
        if self.file:
            params |= {"caption": text.value, "caption_entities": text.entities()}
        else:
            params |= {"text": text.value, "entities": text.entities()}
        if self.kind == "document":
            # Otherwise Telegram makes a GIF a video, and a WebP a sticker.
            params["disable_content_type_detection"] = True
        if self.kind == "video":
            params["supports_streaming"] = True
        if self.kind == "draft":
            params |= {"draft_id": target_id, "can_stop": True}
        else:
            params["message_id"] = target_id
        if self.kind in ("message", "edit"):
            # Telegram fetches a previewed link, which would carry out whatever the model put in it.
            params["link_preview_options"] = {"is_disabled": True}
        return {name: value for name, value in params.items() if value}

    def in_parts(self, parts: list[Text]) -> list["Outgoing"]:
        """The phone rings once, for the first part. The buttons go under the last."""
        return [
            replace(
                self,
                text=part,
                reply_to=None if index else self.reply_to,
                silent=self.silent or index > 0,
                is_later_part=self.is_later_part or index > 0,
                keyboard=self.keyboard if index == len(parts) - 1 else None,
            )
            for index, part in enumerate(parts)
        ]

    def instead(self, error: errors.Refused) -> list["Outgoing"] | None:
        """What to send now that Telegram has refused this. None: there is no other way to say it."""
        size = utf16_length(self.text.value)
        if isinstance(error, errors.ThreadGone) and self.thread_id:
            moved = replace(self, thread_id=0, reply_to=None)
            note = italic(wording.delivery.topic_gone())
            return [moved if self.file else replace(moved, text=paragraphs(self.text, note))]
        if isinstance(error, errors.TooLong) and self.file and self.text:
            return [replace(self, text=Text()), Outgoing("message", self.text, self.thread_id)]
        if self.kind in ("photo", "video"):
            return [replace(self, kind="document")]
        if self.file:
            return None
        if isinstance(error, errors.TooLong) and size > _SMALLEST_PART_UNITS:
            parts = list(split(self.text, size // 2 + 1))
        elif self.text.spans:
            parts = list(split(self.text.unformatted()))
        elif self.keyboard:
            return [replace(self, keyboard=None)]
        else:
            return None
        # Merged again, the parts would be refused again.
        return replace(self, series="").in_parts(parts if self.adds_message else parts[-1:])

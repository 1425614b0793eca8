"""What is done with a message: it is a command, a skill, a prompt, an answer to a question, or an edit."""

from collections.abc import Mapping
from dataclasses import replace

from dsh_telegram import wording
from dsh_telegram.commands.request import Handler, Request
from dsh_telegram.conversation.skills import nearest
from dsh_telegram.conversation.work import Prompt, Skill
from dsh_telegram.delivery.order import Rank
from dsh_telegram.intake.reading import Reader
from dsh_telegram.telegram.updates import Command, Message


class Messages:
    def __init__(self, reader: Reader, commands: Mapping[str, Handler]) -> None:
        self._reader, self._commands = reader, commands

    async def handle(self, request: Request, message: Message) -> None:
        command = message.command
        if message.is_edit:
            self._edit(request, message)
        elif command and command.bot not in ("", self._reader.bot_name):
            request.ignore()
        elif command and command.name in self._commands:
            await self._commands[command.name](replace(request, argument=command.argument))
        elif command:
            self._skill(request, message, command)
        else:
            self._prompt(request, message)

    def _prompt(self, request: Request, message: Message) -> None:
        conversation, prompt = request.conversation, self._reader.prompt_of(message)
        is_typed = message.text and not (message.attachment or message.written_by)
        # In a group, only the first part of an album or paste names the bot.
        if not (self._reader.is_for_us(message) or prompt.follows(conversation.queue.last_added)):
            request.ignore()
        elif is_typed and conversation.asks.take_typed(message.id, self._reader.unaddressed(message.text)):
            with request.settling():
                pass
        elif message.text or message.attachment or message.description:
            request.enqueue(prompt)
        else:
            request.reply(wording.commands.not_supported())

    def _skill(self, request: Request, message: Message, command: Command) -> None:
        prompt = self._reader.prompt_of(message)
        work = Skill(
            name=command.name,
            text=command.argument,
            context=prompt.context,
            typed_units=prompt.typed_units,
            nearest_command=nearest(command.name, list(self._commands)),
            is_for_us=bool(command.bot) or self._reader.is_for_us(message),
        )
        request.enqueue(work)

    def _edit(self, request: Request, message: Message) -> None:
        conversation, inbox = request.conversation, request.store.inbox
        with request.store.transaction():
            request.ignore()
            entry_id, work = conversation.queue.by_message(message.id) or (None, None)
            if isinstance(work, Prompt) and work.kind == "prompt" and not message.command:
                text = self._reader.prompt_of(message).text
                conversation.queue.revise(work, lambda now: replace(now, text=text))
                inbox.assign(work.id, conversation.replies.conversation_id, message.id, message.text)
                return
            if entry_id:
                is_news = inbox.notice_edit(entry_id, message.text)
            else:
                is_news = bool(message.text) and self._reader.is_for_us(message)
            if is_news:
                conversation.replies.say(wording.commands.edit_too_late(), message.id, rank=Rank.REPLY)

"""What is done with a message: it is a command, a skill, a stop word or a prompt, or an edit of one."""

from dataclasses import replace

from dsh_telegram import wording
from dsh_telegram.commands import shell, turns
from dsh_telegram.commands.menu import Menu
from dsh_telegram.commands.request import Request
from dsh_telegram.conversation.joining import follows
from dsh_telegram.conversation.skills import nearest
from dsh_telegram.conversation.work import Skill
from dsh_telegram.delivery.order import Rank
from dsh_telegram.intake.reading import Command, Reader
from dsh_telegram.telegram.updates import Message


class Messages:
    def __init__(self, reader: Reader, menu: Menu) -> None:
        self._reader, self._menu = reader, menu

    async def handle(self, request: Request, message: Message) -> None:
        command = self._reader.command_of(message)
        request = replace(request, message=message, prompt=self._reader.prompt_of(message, command))
        if message.is_edit:
            entry_id, request.replaces = request.conversation.queue.by_message(message.id) or (None, None)
            if not request.replaces:
                return self._edited_too_late(request, message, entry_id)
        if command:
            return await self._command(request, message, command)
        if self._reader.asks_to_stop(message):
            if request.conversation.can_interrupt:
                return await turns.interrupt(request)
            if request.conversation.shell.command:
                return await shell.stop(request)
        return self._prompt(request, message)

    async def _command(self, request: Request, message: Message, typed: Command) -> None:
        if typed.bot not in ("", self._reader.bot_name):
            request.ignore()
        elif command := self._menu.find(typed.name, request.conversation.replies.address):
            request.leaves_out = command.leaves_out(request.prompt)
            await command.handler(request)
        else:
            meant = nearest(typed.name, self._menu.names)
            is_for_us = bool(typed.bot) or self._reader.is_for_us(message)
            request.enqueue(
                Skill.of(request.prompt, name=typed.name, nearest_command=meant, is_for_us=is_for_us)
            )

    def _prompt(self, request: Request, message: Message) -> None:
        prompt, queue = request.prompt, request.conversation.queue
        # In a group, only the first part of an album or paste names the bot.
        is_later_part = request.replaces or follows(prompt, queue.last_from(prompt.sender_id))
        if not (is_later_part or self._reader.is_for_us(message)):
            request.ignore()
        elif prompt.has_content:
            request.enqueue(prompt)
        else:
            request.reply(wording.commands.not_supported())

    def _edited_too_late(self, request: Request, message: Message, entry_id: int | None) -> None:
        with request.store.transaction():
            request.ignore()
            if entry_id:
                is_news = request.store.inbox.notice_edit(entry_id, message.essence)
            else:
                is_news = bool(message.text) and self._reader.is_for_us(message)
            if is_news:
                request.conversation.replies.say(
                    wording.commands.edit_too_late(), message.id, rank=Rank.REPLY
                )

"""What is done with a message: it is a command, a skill, a stop word or a prompt, or an edit of one."""

import asyncio
from dataclasses import replace

from dsh_telegram import wording
from dsh_telegram.commands import shell, turns
from dsh_telegram.commands.menu import Menu
from dsh_telegram.commands.request import Request
from dsh_telegram.commands.undo import UndoCommands
from dsh_telegram.conversation import briefing
from dsh_telegram.conversation.joining import WAIT_FOR_MORE_SECONDS, continues_paste, follows
from dsh_telegram.conversation.skills import nearest
from dsh_telegram.conversation.work import Skill
from dsh_telegram.delivery.order import Rank
from dsh_telegram.intake.reading import Command, Reader
from dsh_telegram.telegram.updates import Message


class Messages:
    def __init__(self, reader: Reader, menu: Menu, undo: UndoCommands) -> None:
        self._reader, self.menu, self._undo = reader, menu, undo
        # By entry: a group's files and forwards that do not name the bot, whose instruction may yet come.
        self._unaddressed: dict[int, Request] = {}

    async def handle(self, request: Request, message: Message) -> None:
        conversation, command = request.conversation, self._reader.command_of(message)
        request = replace(request, message=message, prompt=self._reader.prompt_of(message, None))
        if not message.is_edit and self._is_pasted(request, message, command):
            return request.enqueue(request.prompt)
        if command:
            request.prompt = self._reader.prompt_of(message, command)
        if message.is_edit:
            entry_id, request.replaces = conversation.queue.by_message(message.id) or (None, None)
            if not request.replaces:
                return await self._edited_late(request, message, entry_id)
        if command:
            return await self._command(request, message, command)
        if self._reader.asks_to_stop(message) and not conversation.asks.offers(request.prompt.text):
            if conversation.can_interrupt:
                return await turns.interrupt(request)
            if conversation.shell.command:
                return await shell.stop(request)
        return await self._prompt(request, message)

    def is_meant_for_us(self, message: Message) -> bool:
        return self._reader.is_for_us(message) or self._reader.command_of(message) is not None

    def _is_pasted(self, request: Request, message: Message, command: Command | None) -> bool:
        """The rest of a paste is text, whatever it starts with. A bare /stop still stops."""
        is_bare = command and not command.argument and command.name in self.menu.names
        return not is_bare and continues_paste(
            request.prompt, request.conversation.queue.waiting_from(message.sender_id)
        )

    async def _command(self, request: Request, message: Message, typed: Command) -> None:
        if typed.bot not in ("", self._reader.bot_name):
            request.ignore()
        elif command := self.menu.find(typed.name, request.conversation.replies.address):
            if command.takes == "all":
                self._take_up_unaddressed(request)
            request.leaves_out = command.leaves_out(request.prompt)
            await command.handler(request)
        else:
            if is_for_us := bool(typed.bot) or self._reader.is_for_us(message):
                self._take_up_unaddressed(request)
            meant = nearest(typed.name, self.menu.names)
            request.enqueue(
                Skill.of(request.prompt, name=typed.name, nearest_command=meant, is_for_us=is_for_us)
            )

    async def _prompt(self, request: Request, message: Message) -> None:
        prompt = request.prompt
        # In a group, only one part of an album names the bot. Words that do not are for the others there.
        is_material = bool(prompt.own_files or prompt.forwarded)
        is_later_part = is_material and follows(
            prompt, request.conversation.queue.last_from(prompt.sender_id)
        )
        if not (request.replaces or is_later_part or self._reader.is_for_us(message)):
            return await self._await_instruction(request) if is_material else request.ignore()
        if not prompt.has_content:
            return request.reply(wording.commands.not_supported())
        self._take_up_unaddressed(request)
        return request.enqueue(prompt)

    async def _await_instruction(self, request: Request) -> None:
        """Its entry stays unrouted meanwhile, so that a restart would come to the same end."""
        self._unaddressed[request.entry_id] = request
        await asyncio.sleep(2 * WAIT_FOR_MORE_SECONDS)
        if self._unaddressed.pop(request.entry_id, None):
            request.ignore()

    def _take_up_unaddressed(self, request: Request) -> None:
        for earlier in list(self._unaddressed.values()):
            if earlier.conversation is request.conversation and follows(request.prompt, earlier.prompt):
                self._unaddressed.pop(earlier.entry_id).enqueue(earlier.prompt)

    async def _edited_late(self, request: Request, message: Message, entry_id: int | None) -> None:
        conversation, inbox = request.conversation, request.store.inbox
        is_for_us = bool(message.text) and self._reader.is_for_us(message)
        if not (inbox.differs(entry_id, message.essence) if entry_id else is_for_us):
            return request.ignore()
        if request.prompt.has_content and not self._reader.command_of(message):
            if any(work.id == entry_id for work in conversation.queue.of("running")[1:]):
                # The turn is still running, so the correction can follow what it corrects.
                return request.enqueue(replace(request.prompt, text=briefing.edited(request.prompt.text)))
            if (exchange := conversation.last_exchange()) and message.id in exchange.message_ids:
                return await self._undo.offer_edit(request, exchange)
        with request.store.transaction():
            request.ignore()
            if entry_id:
                inbox.ignore_edits(entry_id)
            return conversation.replies.say(wording.commands.edit_too_late(), message.id, rank=Rank.REPLY)

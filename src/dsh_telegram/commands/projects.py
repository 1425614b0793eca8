"""/project."""

import asyncio

from dsh_telegram import wording
from dsh_telegram.commands.paging import page_of
from dsh_telegram.commands.request import Request
from dsh_telegram.config import projects
from dsh_telegram.config.projects import Offer
from dsh_telegram.config.settings import Settings
from dsh_telegram.conversation.work import Switch
from dsh_telegram.view.replies import Button

LIST_ACTION, PICK_ACTION = "projects", "pick_project"
_PROJECTS_A_PAGE = 12


async def choose(settings: Settings, request: Request) -> None:
    if not (typed := request.prompt.text):
        await request.after_switches()
        return _list(request, await asyncio.to_thread(projects.offers, settings), "")
    # With no waiting, so that the next message is already for this project.
    offers = projects.offers(settings)
    offer = projects.named(typed.strip("`\"'“”«»"), offers)
    return _enter(request, offer) if offer else _list(request, offers, typed)


async def pick(settings: Settings, request: Request) -> None:
    offers = projects.offers(settings)
    offer = next((offer for offer in offers if str(offer.path) == request.value), None)
    return _enter(request, offer) if offer else _list(request, offers, "", start=0)


def _enter(request: Request, offer: Offer) -> None:
    conversation = request.conversation
    if offer.unfit:
        request.reply(wording.problems.warning(wording.projects.unfit(offer.name, offer.unfit)))
    elif (
        offer.path == (scope := conversation.scope()).project
        and not scope.own_project
        and not conversation.is_switching
    ):
        request.reply(wording.projects.already_in(offer.name))
    else:
        switch = Switch.of(request.prompt, kind="project", text=offer.name, files=(), project=str(offer.path))
        request.enqueue(switch, wording.asks.answered([offer.name]))


def _list(request: Request, offers: list[Offer], unknown: str, start: int | None = None) -> None:
    current = request.conversation.scope().project
    page = page_of(offers, request.value or 0 if start is None else start, _PROJECTS_A_PAGE, LIST_ACTION)
    rows = [
        [
            Button(
                wording.sessions.chosen(wording.brief(offer.name, 40), offer.path == current),
                PICK_ACTION,
                str(offer.path),
            )
        ]
        for offer in page.items
        if not offer.unfit
    ]
    unfit = [wording.projects.unfit(offer.name, offer.unfit) for offer in page.items if offer.unfit]
    request.show(wording.projects.which(unknown, unfit, len(offers) == 1), [*rows, page.more], "projects")

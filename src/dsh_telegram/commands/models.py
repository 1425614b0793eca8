"""/model."""

from dsh_telegram import wording
from dsh_telegram.commands.paging import page_of
from dsh_telegram.commands.request import Request
from dsh_telegram.conversation.work import ModelChoice
from dsh_telegram.harness.client import Harness
from dsh_telegram.harness.models import Model
from dsh_telegram.view.replies import Button

_MODELS_A_PAGE = 20
_EFFORTS_A_ROW = 4


class ModelCommands:
    def __init__(self, harness: Harness) -> None:
        self._harness = harness

    async def choose(self, request: Request) -> None:
        """By name, it is queued: the messages before it were meant for the old model, and those after for the new."""
        if request.prompt.text:
            request.enqueue(ModelChoice.of(request.prompt, files=()))
        else:
            await self.offer(request)

    async def offer(self, request: Request) -> None:
        await self._harness.started()
        current, models = request.conversation.session.model, await self._harness.models()
        if self._harness.rules.is_pinned:
            return await self._offer_efforts(request, current)
        names = [model.name for model in models]

        def button(model: Model) -> Button:
            label = model.route if names.count(model.name) > 1 else model.name
            label = wording.sessions.chosen(label, model.route == current.route)
            return Button(label, "pick_model", [model.provider, model.name])

        page = page_of(models, request.value or 0, _MODELS_A_PAGE, "model")
        if not models:
            return request.show(wording.sessions.no_models())
        return request.show(
            wording.sessions.which_model(), [*([button(m)] for m in page.items), page.more], "model"
        )

    async def pick(self, request: Request) -> None:
        model = Model(*request.value)
        # Stored before anything is awaited, for a prompt that follows at once. It is checked at each use.
        request.conversation.session.choose_model(model)
        await self._harness.started()
        if not self._harness.rules.allows(model):
            request.show(wording.sessions.model_not_allowed())
        elif model.effort:
            request.show(wording.sessions.model_set(model, is_pinned=False, offers_efforts=False))
        else:
            await self._offer_efforts(request, model)

    async def _offer_efforts(self, request: Request, model: Model) -> None:
        efforts = (await self._harness.model_info(model)).efforts
        buttons = [
            Button(
                wording.sessions.chosen(e, e == model.effort), "pick_model", [model.provider, model.name, e]
            )
            for e in efforts
        ]
        rows = [buttons[at : at + _EFFORTS_A_ROW] for at in range(0, len(buttons), _EFFORTS_A_ROW)]
        request.show(
            wording.sessions.model_set(model, self._harness.rules.is_pinned, bool(efforts)), rows, "model"
        )

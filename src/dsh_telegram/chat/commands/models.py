"""/model."""

from dsh_telegram import wording
from dsh_telegram.chat.replies import Button
from dsh_telegram.chat.request import Request
from dsh_telegram.harness.models import Model

_MODELS_A_PAGE = 20


async def list_models(request: Request) -> None:
    await request.runtime_ready()
    harness, current = request.conversation.services.harness, request.conversation.session.model
    models = await harness.models()
    if harness.rules.is_pinned:
        return await _offer_efforts(request, current)
    names = [model.name for model in models]
    start = request.value or 0
    buttons = [
        [
            Button(
                wording.chosen(m.route if names.count(m.name) > 1 else m.name, m.route == current.route),
                "pick_model",
                [m.provider, m.name],
            )
        ]
        for m in models[start : start + _MODELS_A_PAGE]
    ]
    if len(models) > _MODELS_A_PAGE:
        following = start + _MODELS_A_PAGE
        buttons.append([Button(wording.MORE, "model", following if following < len(models) else 0)])
    return request.show(wording.CHOOSE_MODEL if models else wording.NO_MODELS, buttons)


async def pick_model(request: Request) -> None:
    session, harness = request.conversation.session, request.conversation.services.harness
    model = Model(*request.value)
    # Stored before anything is awaited, for a prompt that follows at once. It is checked at each use.
    session.choose_model(model)
    await request.runtime_ready()
    if not harness.rules.allows(model):
        request.show(wording.MODEL_NOT_ALLOWED)
    elif model.effort:
        request.show(wording.model_set(model, pinned=False, more=False))
    else:
        await _offer_efforts(request, model)


async def _offer_efforts(request: Request, model: Model) -> None:
    harness = request.conversation.services.harness
    efforts = (await harness.model_info(model)).efforts
    buttons = [
        Button(wording.chosen(e, e == model.effort), "pick_model", [model.provider, model.name, e])
        for e in efforts
    ]
    text = wording.model_set(model, pinned=harness.rules.is_pinned, more=bool(efforts))
    request.show(text, [buttons[at : at + 4] for at in range(0, len(buttons), 4)])

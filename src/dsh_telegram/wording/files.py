"""Files, images and voice."""

from dsh_telegram.harness.models import Model
from dsh_telegram.reasons import FileProblem, Reason
from dsh_telegram.render.text import Text, italic
from dsh_telegram.wording.language import _, brief, megabytes, phrase, sentences

without_image_button = phrase("Go on without it")
no_transcriber = phrase(
    "🎙 Voice notes are not turned on. On the computer, install the bridge with its voice extra, "
    "or set transcriptionUrl. Until then, please type."
)
no_speech = phrase("🎙 I heard no words in that.")
caption_not_run = phrase("The agent has not been given the caption either.")


def transcript(text: str) -> Text:
    return Text("🎙 ") + italic(text)


def _filled(form: str, name: str, problem: FileProblem) -> str:
    return form.format(
        name=brief(name, 200),
        detail=brief(problem.detail, 300),
        limit=megabytes(problem.limit),
        megapixels=problem.limit // 10**6,
    )


def not_taken_in(name: str, problem: FileProblem) -> str:
    forms = {
        Reason.NO_TRANSCRIBER: no_transcriber(),
        Reason.NO_SPEECH: no_speech(),
        Reason.TOO_BIG: _("⚠️ {name} is too big: Telegram lets a bot download {limit} at most."),
        Reason.TOO_BIG_FOR_SERVER: _(
            "⚠️ {name} is too big: your Bot API server gives out more than {limit} only if it runs with --local."
        ),
        Reason.OUT_OF_REACH: _(
            "⚠️ I couldn't take in {name}: your Bot API server keeps it in {detail}, which I cannot read. If the server "
            "runs in a container, mount that folder at the same path on the computer, and let your user read it."
        ),
        Reason.NOT_A_FOLDER: _(
            "⚠️ I couldn't take in {name}: {detail} in the workspace is a link or a file, where a folder "
            "belongs. Remove it, then send the file again."
        ),
        Reason.ENDPOINT_REFUSED: _(
            "⚠️ I couldn't take in {name}: the transcription endpoint answered {detail}. Please send it again."
        ),
        Reason.ENDPOINT_FAILED: _(
            "⚠️ I couldn't take in {name}: the transcription endpoint failed ({detail}). Please send it again."
        ),
        Reason.WHISPER_FAILED: _(
            "⚠️ I couldn't take in {name}: Whisper failed ({detail}). Please send it again."
        ),
    }
    other = _("⚠️ I couldn't take in {name} ({detail}). Please send it again.")
    return _filled(forms.get(problem.reason, other), name, problem)


def only_saved(name: str, problem: FileProblem) -> str:
    causes = {
        Reason.DAMAGED_IMAGE: _(
            "🖼 The model can't be shown {name}: it is damaged, or not an image that I know."
        ),
        Reason.TOO_MANY_PIXELS: _("🖼 The model can't be shown {name}: it has over {megapixels} megapixels."),
        Reason.NO_TRANSCRIBER: _("🎙 I did not listen to {name}, since transcription is not turned on."),
        Reason.NO_SPEECH: _("🎙 I heard no words in {name}."),
    }
    cause = causes.get(problem.reason, _("🎙 I couldn't transcribe {name} ({detail})."))
    return sentences(_filled(cause, name, problem), _("The agent gets only the file's path."))


def not_sent(name: str, problem: FileProblem) -> str:
    forms = {
        Reason.MISSING: _("⚠️ I can't send {name}: there is no such file."),
        Reason.OUTSIDE_PROJECT: _(
            "⚠️ I can't send {name}: only regular files inside the workspace can be sent."
        ),
        Reason.FOLDER: _("⚠️ I can't send {name}: it is a folder. Ask the agent for an archive of it."),
        Reason.EMPTY: _("⚠️ I can't send {name}: it is empty, and Telegram takes no empty files."),
        Reason.TOO_BIG: _("⚠️ I can't send {name}: it is over Telegram's limit of {limit}."),
        Reason.TOO_BIG_FOR_SERVER: _(
            "⚠️ I can't send {name}: your Bot API server, or a proxy in front of it, refuses its size. In nginx, raise "
            "client_max_body_size. For more than {limit}, the server must run with --local."
        ),
        Reason.FORBIDDEN_IN_CHAT: _(
            "⚠️ I can't send {name}: this group does not let me send files. An admin can allow it."
        ),
        Reason.KEEPS_FAILING: _("⚠️ I couldn't send {name}: the upload keeps failing ({detail})."),
    }
    return _filled(forms.get(problem.reason, _("⚠️ I can't send {name} ({detail}).")), name, problem)


def model_is_blind(model: Model, can_switch: bool) -> str:
    form = (
        _("🖼 {model} cannot see images. Switch to a model that can?")
        if can_switch
        else _("🖼 {model} cannot see images. The agent gets only the file's path.")
    )
    return form.format(model=model.name)


def image_refused(detail: str) -> str:
    return _("🖼 The model can't be shown an image ({detail}). The agent gets only the file's path.").format(
        detail=brief(detail, 200)
    )


def use_model_button(model: Model) -> str:
    return _("Use {model}").format(model=model.name)

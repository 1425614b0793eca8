"""Speech to text: by an OpenAI-compatible endpoint if one is set, else by Whisper on this machine."""

import asyncio
import importlib.util
import json
import os
import sys
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import Any

import aiohttp

from dsh_telegram import posix
from dsh_telegram.config.settings import Settings
from dsh_telegram.reasons import FileProblem, Reason
from dsh_telegram.telegram.content import Attachment
from dsh_telegram.telegram.proxy import connect, find_proxy

KEY_VARIABLE = "TRANSCRIPTION_API_KEY"
_ENDPOINT_SECONDS = 300
_KEEP_WORKER_SECONDS = 600
_BAD_ANSWER = (ValueError, LookupError, TypeError)


class Transcriber:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._requests: asyncio.Queue[tuple[Path, asyncio.Future[str]]] = asyncio.Queue()

    @property
    def is_available(self) -> bool:
        return bool(self._settings.transcription_url or importlib.util.find_spec("faster_whisper"))

    async def transcribe(self, path: Path, attachment: Attachment) -> str:
        if url := self._settings.transcription_url:
            return await self._ask_endpoint(url, path, attachment)
        result: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        self._requests.put_nowait((path, result))
        return await result

    async def _ask_endpoint(self, url: str, path: Path, attachment: Attachment) -> str:
        url = url.removesuffix("/audio/transcriptions") + "/audio/transcriptions"
        key = os.environ.get(KEY_VARIABLE)
        http, connect_errors = connect(url, find_proxy(url, None))
        failures: tuple[type[Exception], ...] = (
            *connect_errors,
            aiohttp.ClientError,
            TimeoutError,
            *_BAD_ANSWER,
        )
        try:
            async with http, asyncio.timeout(_ENDPOINT_SECONDS):
                with path.open("rb") as file:
                    # An endpoint goes by the suffix, and OpenAI's knows neither .opus nor .oga.
                    suffix = (
                        ".ogg" if file.peek(4).startswith(b"OggS") else Path(attachment.name).suffix.lower()
                    )
                    form = aiohttp.FormData({"model": self._settings.transcription_model})
                    form.add_field("file", file, filename="audio" + suffix)
                    response = await http.post(
                        url, data=form, headers={"Authorization": f"Bearer {key}"} if key else {}
                    )
                    if not response.ok:
                        raise FileProblem(Reason.ENDPOINT_REFUSED, f"HTTP {response.status}")
                    return str((await response.json(content_type=None))["text"]).strip()
        except failures as error:
            raise FileProblem(Reason.ENDPOINT_FAILED, type(error).__name__) from None

    async def run(self) -> None:
        """Whisper runs in a process of its own, which stays for a while and then gives its memory back."""
        while True:
            path, result = await self._requests.get()
            try:
                worker = await self._start_worker()
                try:
                    while await _serve(worker, path, result):
                        path, result = await asyncio.wait_for(self._requests.get(), _KEEP_WORKER_SECONDS)
                finally:
                    posix.kill_process_group(worker.pid)
                    await worker.communicate()
            except Exception as error:
                # Whoever waits must hear of it. After an idle worker's time-out, nobody does.
                if not result.done():
                    result.set_exception(error)

    async def _start_worker(self) -> asyncio.subprocess.Process:
        return await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", str(Path(__file__).with_name("whisper_worker.py")), self._model()),
            stdin=PIPE,
            stdout=PIPE,
            stderr=DEVNULL,
            limit=2**24,
            **posix.OWN_PROCESS_GROUP,
        )

    def _model(self) -> str:
        """A folder, if there is one by that name beside the settings or at that path; else a model's name."""
        name, file = self._settings.voice_model, self._settings.file
        folder = (file.parent if file else Path.home()) / Path(name).expanduser()
        return str(folder) if folder.is_dir() else name


async def _serve(worker: asyncio.subprocess.Process, path: Path, result: asyncio.Future[str]) -> bool:
    """Returns whether the worker is fit for another request."""
    assert worker.stdin and worker.stdout
    worker.stdin.write(json.dumps(str(path)).encode() + b"\n")
    reading = asyncio.ensure_future(worker.stdout.readline())
    either: list[asyncio.Future[Any]] = [reading, result]
    try:
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
    finally:
        reading.cancel()
        await asyncio.wait([reading])
    if result.done():  # the user stopped it
        return False
    reply = json.loads(reading.result() or '{"error": "crashed"}')
    if "error" in reply:
        result.set_exception(FileProblem(Reason.WHISPER_FAILED, reply["error"]))
        return False
    result.set_result(reply["text"])
    return True

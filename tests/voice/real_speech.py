"""Local transcription of real speech. `make test-voice` prepares the model and runs this."""

import os
import subprocess

import av


def voice_note(words, folder):
    """Speech as Telegram's clients record it: Opus in an Ogg file."""
    subprocess.run(["espeak-ng", "-s", "140", "-w", folder / "speech.wav", words], check=True)
    with av.open(str(folder / "speech.wav")) as source, av.open(str(folder / "note.ogg"), "w") as note:
        stream = note.add_stream("libopus", rate=48000)
        for frame in [*source.decode(audio=0), None]:
            note.mux(stream.encode(frame))
    return (folder / "note.ogg").read_bytes()


def test_voice_notes_are_transcribed_on_this_machine(bridge, telegram, model, tmp_path):
    bridge.start(voiceModel=os.environ["WHISPER_MODEL"])
    for words, heard in [
        ("What is the weather like today?", "weather"),
        ("Please open the window.", "window"),
    ]:
        telegram.attach(voice_note(words, tmp_path), kind="voice", mime_type="audio/ogg")
        assert heard in telegram.expect("🎙", seconds=120).text.lower()
        assert heard in telegram.expect("echo: [Voice note").text.lower()
    telegram.attach(b"not sound", kind="voice")
    telegram.expect("Whisper failed")
    telegram.attach(voice_note(" ", tmp_path), kind="voice")
    telegram.expect("heard no words", seconds=120)
    assert len(model.requests) == 2
    assert bridge.stop() == 0

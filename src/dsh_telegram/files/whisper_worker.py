"""Transcribes each file named on stdin, and answers with a line of JSON. It ends with its stdin."""

import json
import sys


def main(model_name: str) -> None:
    replies, sys.stdout = sys.stdout, sys.stderr
    try:
        from faster_whisper import WhisperModel

        model = WhisperModel(model_name, device="cpu", compute_type="int8")
        for line in sys.stdin:
            # Without the filter, Whisper makes up words for silence.
            segments, _ = model.transcribe(json.loads(line), vad_filter=True)
            text = "".join(segment.text for segment in segments).strip()
            print(json.dumps({"text": text}), file=replies, flush=True)
    except Exception as error:
        print(json.dumps({"error": str(error)}), file=replies, flush=True)


if __name__ == "__main__":
    main(sys.argv[1])

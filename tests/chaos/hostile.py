"""File names that Linux allows, and tool arguments that a model may write."""

import json

NAMES = [
    "carriage\rreturn.txt",
    "line\nfeed.txt",
    "header\r\nContent-Type: text.txt",
    'double"quote.txt',
    "single'quote`.txt",
    "back\\slash\\",
    "-rf",
    "--help.txt",
    "report\u202etxt.exe",
    "\u2066isolate\u2069\u200f.txt",
    "👩‍👩‍👧 🎉.txt",
    "n" * 251 + ".txt",
    "é" * 127 + "x",
    "a." + "🎉" * 63,
    "...",
    "   ",
    " . ",
    ".hidden",
    "~nobody",
    "tab\tand\x1b[31mescape\x7f",
    "100%0A; name=$(x) *?.txt",
    "not a picture.png",
]

DEPTH = 1000
# As the text that the model streams, since some of it is not JSON.
ARGUMENTS = [
    '{"pattern": ' + "[" * DEPTH + "]" * DEPTH + "}",
    '{"pattern": "none", "more": ' + '{"a": ' * DEPTH + "1" + "}" * (DEPTH + 1),
    json.dumps({"pattern": "x" * 200_000}),
    json.dumps({"pattern": "none", "k" * 50_000: "v"}),
    json.dumps({"pattern": "half \ud83d of \udc00 a pair", "\ud800": "key"}),
    json.dumps({"pattern": "x" * 999 + "🎉"}),
    json.dumps({"pattern": "nul \0 byte", "files": [{"path": "nul\0"}, {"path": "\ud800"}]}),
    '{"pattern": 1e999, "path": null, "files": [null], "__proto__": {"command": 1}}',
    '["not", "an", "object"]',
    '"text"',
    "null",
    '{"pattern": "never closed',
    "{pattern: none}",
    "",
]

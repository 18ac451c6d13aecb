"""Breaks each rule of model_rules.py in a request that is otherwise accepted.

It fails if a request gets another answer than its case says, or if some rule has no case.
"""

import ast
import copy
import json
import sys
from base64 import b64encode
from pathlib import Path

import model_apis
import model_rules

GONE = object()
OBJECT = {"type": "object", "properties": {}, "additionalProperties": False}
MARK, HOUR = {"type": "ephemeral"}, {"type": "ephemeral", "ttl": "1h"}
USER, SAID = {"role": "user", "content": "hi"}, {"role": "assistant", "content": "yes"}


def having(**keywords):
    return OBJECT | {"properties": {"x": keywords}, "required": ["x"]}


def png(side):
    return b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\1" + side.to_bytes(4, "big")


def image(data, kind="image/png"):
    return {"type": "image", "source": {"media_type": kind, "data": b64encode(data).decode()}}


def linked(url="data:image/png;base64,AA=="):
    return {"type": "image_url", "image_url": {"url": url}}


def text(words="hi", **more):
    return {"type": "text", "text": words} | more


def turn(role, *blocks):
    return {"role": role, "content": list(blocks)}


def content(role, *parts):
    return {"role": role, "parts": list(parts)}


# Each API has a request in which step 1 reasoned and called f. A case is the words of the
# refusal, or None for no refusal, and the changes that lead to it: {PLACE: VALUE}.
THOUGHT = {"type": "thinking", "thinking": "hm", "signature": model_apis.signature(1)}
USE = {"type": "tool_use", "id": "a", "name": "f", "input": {}}
RESULT = {"type": "tool_result", "tool_use_id": "a", "content": "ok"}
TOOL = {"name": "f", "input_schema": OBJECT}
JPEG = b"\xff\xd8\xff\xe0\0\4ab\xff\xc0\0\x0b\x08\x23\x28\0\1"
ANTHROPIC = {
    "model": "m",
    "max_tokens": 2000,
    "tools": [TOOL],
    "messages": [USER, turn("assistant", THOUGHT, USE), turn("user", RESULT)],
}
LAST = "messages.2.content"
ANTHROPIC_CASES = [
    ("header is required", {"HEADERS": {}}),
    ("model: Extra", {"PATH": "/m:streamRawPredict"}),
    ("max_tokens: Field", {"max_tokens": GONE}),
    ("1024", {"thinking": {"budget_tokens": 1023}}),
    ("must be greater than `", {"thinking": {"budget_tokens": 2000}}),
    ("at least one", {"messages": []}),
    ("Unexpected role", {"messages.0.role": "system"}),
    ("non-empty", {"messages.0.content": []}),
    ("non-whitespace", {"messages.0.content": " "}),
    ("without `tool_result`", {LAST: [text(), RESULT]}),
    ("without `tool_result`", {"messages.1.content.2": USE | {"id": "b"}}),
    ("without `tool_result`", {"messages.2": GONE}),
    ("unexpected `tool_use_id`", {LAST: [RESULT, RESULT]}),
    ("is_error", {LAST: [RESULT | {"is_error": True, "content": [image(png(1))]}]}),
    ("tool_use.id", {"messages.1.content.1.id": "f:0"}),
    ("unique", {"messages.3": turn("assistant", USE)}),
    ("dictionary", {"messages.1.content.1.input": []}),
    ("prefill", {"messages.3": SAID}),
    ("`signature`", {"messages.1.content.0.signature": ""}),
    ("bound to", {"messages.1.content.0.thinking": "edited"}),
    ("bound to", {"messages.0.content": "edited"}),
    ("bound to", {"tools": GONE}),
    (None, {"messages.0.content": [text(cache_control=MARK)]}),
    (None, {"messages.0.content": "edited", "messages.1.content.0": GONE}),
    ("names must be unique", {"tools.1": TOOL}),
    ("custom.name", {"tools.0.name": "a.b"}),
    ("should be 'object'", {"tools.0.input_schema": {}}),
    ("top level", {"tools.0.input_schema.anyOf": [OBJECT]}),
    ("2020-12", {"tools.0.input_schema": having(required=True)}),
    ("set to false", {"output_config": {"format": {"schema": having(type="object")}}}),
    ("'minimum'", {"output_config": {"format": {"schema": having(minimum=1)}}}),
    ("'minItems'", {"output_config": {"format": {"schema": having(minItems=2)}}}),
    ("Too much media", {LAST: [RESULT] + [image(png(1))] * 101}),
    ("media_type", {LAST: [RESULT, image(b"BM", "image/bmp")]}),
    ("5 MB", {LAST: [RESULT, image(bytes(4 << 20))]}),
    ("does not match", {LAST: [RESULT, image(b"GIF89a\1\0\1\0")]}),
    ("8000", {LAST: [RESULT | {"content": [image(png(8001))]}]}),
    ("8000", {LAST: [RESULT, image(JPEG, "image/jpeg")]}),
    (None, {LAST: [RESULT] + [image(png(8000))] * 20}),
    ("many-image", {LAST: [RESULT] + [image(png(2001))] * 21}),
    (None, {"cache_control": MARK}),
    ("cache_control: Extra", {"cache_control": MARK, "PATH": "/anthropic/v1/messages"}),
    ("Found 5", {LAST: [RESULT] + [text(cache_control=MARK)] * 5}),
    ("thinking.cache_control", {"messages.1.content.0.cache_control": MARK}),
    ("empty text", {LAST: [RESULT | {"content": [text("", cache_control=MARK)]}]}),
    ("come after", {LAST: [RESULT | {"cache_control": MARK}, text(cache_control=HOUR)]}),
]

RESPONSES = {
    "store": False,
    "tools": [{"type": "function", "name": "f", "parameters": OBJECT}],
    "text": {"format": {"name": "answer", "strict": True, "schema": OBJECT}},
    "input": [
        USER,
        {"type": "reasoning", "id": "rs_1", "encrypted_content": "RQ=="},
        {"type": "function_call", "id": "fc_call_1_0", "call_id": "a", "name": "f"},
        {"type": "function_call_output", "call_id": "a", "output": "ok"},
    ],
}
SHOWN = {"type": "input_image", "image_url": "data:image/png;base64,AA=="}
RESPONSES_CASES = [
    ("only allowed when", {"tools": GONE, "tool_choice": "none"}),
    ("tools.name", {"tools.0.name": "f" * 65}),
    ("top level", {"tools.0.parameters.oneOf": [OBJECT]}),
    ("missing items", {"tools.0.parameters": having(type="array")}),
    ("wrong type", {"tools.0.parameters": having(type="array", items=[])}),
    ("function 'f'", {"tools.0.strict": True, "tools.0.parameters": {"type": "object"}}),
    ("must be a JSON Schema", {"text.format.schema": {"type": "string"}}),
    ("'allOf' is not", {"text.format.schema": having(allOf=[])}),
    ("missing items", {"text.format.schema": having(type="array")}),
    ("every key", {"text.format.schema": having(type="string") | {"required": []}}),
    (">= 16", {"max_output_tokens": 15}),
    ("not persisted", {"input.1.encrypted_content": GONE}),
    ("following item", {"input.2": USER}),
    ("following item", {"input.4": RESPONSES["input"][1]}),
    ("required 'reasoning'", {"input.1": GONE}),
    (None, {"input.2.id": GONE, "input.1": GONE}),
    ("too long", {"input.2.call_id": "a" * 65}),
    ("input.name", {"input.2.name": "a.b"}),
    ("No tool call", {"input.3.call_id": "b"}),
    ("No tool output", {"input.3": USER}),
    ("'input_text'", {"input.4": turn("assistant", {"type": "input_text"})}),
    ("(500)", {"input.3.output": [SHOWN] * 501}),
    ("unsupported image", {"input.3.output": [SHOWN | {"image_url": "data:image/bmp;"}]}),
    ("20 MB", {"input.3.output": [SHOWN | {"image_url": "data:image/png;" + "A" * (27 << 20)}]}),
]

FUNCTION = {"function": {"name": "f", "parameters": OBJECT}}
CHAT_CALL = {"id": "abcdefghi", "function": {"name": "f"}}
CHAT = {
    "tools": [FUNCTION],
    "messages": [
        USER,
        {"role": "assistant", "tool_calls": [CHAT_CALL], "reasoning_content": "hm"},
        {"role": "tool", "tool_call_id": "abcdefghi", "content": "ok"},
    ],
}
MISTRAL, DEEPSEEK = {"model": "devstral"}, {"model": "deepseek"}
CHAT_CASES = [
    ("'messages': empty", {"messages": []}),
    ("'tools': empty", {"tools": []}),
    ("128", {"tools": [FUNCTION] * 129}),
    ("top level", {"tools.0.function.parameters": {}}),
    ("must be a response", {"messages.1": GONE}),
    ("must be followed", {"messages.2": USER}),
    ("must be followed", {"messages.2": GONE}),
    ("only allowed for", {"messages.2.content": [linked()]}),
    ("function.name", {"messages.1.tool_calls.0.function.name": "no.such"}),
    ("tool_calls': empty", {"messages.1.tool_calls": []}),
    ("got null", {"messages.0.content": None}),
    ("Found 5", {"messages.0.content": [text(cache_control=MARK)] * 5}),
    (None, {"messages.3": USER}),
    (None, MISTRAL),
    ("'user' after role 'tool'", MISTRAL | {"messages.3": USER}),
    ("last role", MISTRAL | {"messages.3": SAID}),
    ("but not none", MISTRAL | {"messages.3": SAID | {"content": ""}}),
    ("length of 9", MISTRAL | {"messages.1.tool_calls.0.id": "call_1234"}),
    ("stream_options", MISTRAL | {"stream_options": {}}),
    ("allowed of 8", MISTRAL | {"messages.0.content": [linked()] * 9}),
    (None, DEEPSEEK),
    ("unknown variant", DEEPSEEK | {"messages.0.content": [linked()]}),
    ("unavailable", DEEPSEEK | {"response_format": {"json_schema": {"name": "answer"}}}),
    ("passed back", DEEPSEEK | {"messages.1.reasoning_content": GONE}),
    ("is unsupported", {"PATH": "/groq/chat/completions"}),
]

WORDS, CALL = {"text": "hi"}, {"functionCall": {"name": "f"}, "thoughtSignature": "Uw=="}
GEMINI = {
    "tools": [{"functionDeclarations": [{"name": "f"}]}],
    "contents": [
        content("user", WORDS),
        content("model", CALL),
        content("user", {"functionResponse": {"name": "f"}}),
    ],
}
DECLARED, UNSIGNED = "tools.0.functionDeclarations.0", "contents.1.parts.0.thoughtSignature"
AS_JSON = {"generationConfig": {"responseMimeType": "application/json"}}
OLD = {"PATH": "/models/gemini-2.5-pro:streamGenerateContent"}
BOTH = {"thinkingLevel": "LOW", "thinkingBudget": 1}
GEMINI_CASES = [
    ("not specified", {"contents": []}),
    ("function name", {f"{DECLARED}.name": "1f"}),
    ("additionalProperties", {f"{DECLARED}.parameters": OBJECT}),
    ("missing field", {f"{DECLARED}.parametersJsonSchema": having(type="array")}),
    ("text/plain", {"generationConfig": {"responseJsonSchema": OBJECT}}),
    (None, AS_JSON),
    ("Function calling with", AS_JSON | OLD),
    ("only one of", {"generationConfig": {"thinkingConfig": BOTH}}),
    ("valid role", {"contents.1.role": "assistant"}),
    ("not be empty", {"contents.0.parts": []}),
    ("function response turn comes", {"contents.1": GONE}),
    ("function call turn comes", {"contents.0": GONE}),
    ("number of function", {"contents.1.parts.1": CALL}),
    ("ending with a model", {"contents.2.parts.1": WORDS}),
    ("ending with a model", {"contents.3": content("model", WORDS)}),
    ("thought_signature", {UNSIGNED: GONE}),
    (None, {UNSIGNED: GONE} | OLD),
    (None, {UNSIGNED: GONE, "contents.3": content("user", WORDS)}),
    ("image/gif", {"contents.0.parts.1": {"inlineData": {"mimeType": "image/gif"}}}),
]


def change(body, place, value):
    *outer, last = (int(key) if key.isdigit() else key for key in place.split("."))
    for key in outer:
        body = body[key]
    if value is GONE:
        del body[last]
    elif last == len(body):
        body.append(value)
    else:
        body[last] = value


def answer(path, accepted, changes):
    body = json.loads(json.dumps(accepted))
    opening = {k: v[:1] if k in ("messages", "input", "contents") else v for k, v in body.items()}
    rules = model_rules.Rules()
    rules.remember(path, opening, {"reasoning": "hm", "calls": [["f", {}]]}, 1)
    for place, value in changes.items():
        change(body, place, value if value is GONE else copy.deepcopy(value))
    headers = body.pop("HEADERS", {"anthropic-version": "2023-06-01"})
    return rules.check(body.pop("PATH", path), headers, body)


def main():
    tree = ast.parse(Path(model_rules.__file__).read_text())
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
    unbroken = {
        call.lineno for call in calls if getattr(call.func, "id", "") in ("need", "require")
    }
    need = model_rules.need

    def watch(condition, *rest, **details):
        if not condition:
            unbroken.difference_update(sys._getframe(depth).f_lineno for depth in (2, 3))
        need(condition, *rest, **details)

    model_rules.need = watch
    for path, accepted, cases in (
        ("/messages", ANTHROPIC, ANTHROPIC_CASES),
        ("/responses", RESPONSES, RESPONSES_CASES),
        ("/chat/completions", CHAT, CHAT_CASES),
        ("/models/m:streamGenerateContent", GEMINI, GEMINI_CASES),
    ):
        for words, changes in [(None, {}), *cases]:
            got = answer(path, accepted, changes)
            assert words in str(got) if words else got is None, (path, words, list(changes), got)
    assert not unbroken, f"no case breaks the rules at these lines: {sorted(unbroken)}"


if __name__ == "__main__":
    main()

"""The scripted replies of model_server.py as the streams of the four APIs.

tests/interop/providers.bats holds these to the makers' own SDKs.
"""

import json
from binascii import b2a_base64


def pieces(text):
    size = max(4, len(text) // 8)
    return [text[start : start + size] for start in range(0, len(text), size)]


def signature(step):
    return b2a_base64(f"signed {step}".encode(), newline=False).decode()


class Script:
    def __init__(self, reply, step):
        self.step = step
        self.text, self.reasoning = reply.get("text", ""), reply.get("reasoning")
        self.calls = [
            (f"call_{step}_{index}", name, given if isinstance(given, str) else json.dumps(given))
            for index, (name, given) in enumerate(reply.get("calls", []))
        ]
        self.phase = reply.get("phase", "commentary" if self.calls else "final_answer")
        self.finish = reply.get("finish", "tool_calls" if "calls" in reply else "stop")
        self.usage = reply.get("usage", {"prompt_tokens": 10, "completion_tokens": 5})

    def usage_as(self, convert):
        if "prompt_tokens" not in (self.usage or {}):
            return self.usage
        cache = self.usage.get("prompt_tokens_details", {})
        return convert(
            prompt=self.usage["prompt_tokens"],
            read=cache.get("cached_tokens", 0),
            written=cache.get("cache_write_tokens", 0),
            output=self.usage.get("completion_tokens", 0),
            thought=self.usage.get("completion_tokens_details", {}).get("reasoning_tokens", 0),
        )


def chat(script):
    def chunk(*choices):
        return {"id": f"chat_{script.step}", "choices": choices}

    def delta(**members):
        return chunk({"index": 0, "delta": members})

    yield delta(role="assistant")
    if script.reasoning is not None:
        yield delta(reasoning_content=script.reasoning)
    for piece in pieces(script.text):
        yield delta(content=piece)
    for index, (call_id, name, source) in enumerate(script.calls):
        opening = {"type": "function", "function": {"name": name, "arguments": source[:3]}}
        yield delta(tool_calls=[{"index": index, "id": call_id} | opening])
        yield delta(tool_calls=[{"index": index, "function": {"arguments": source[3:]}}])
    if script.finish:
        yield chunk({"index": 0, "delta": {}, "finish_reason": script.finish})
        if script.usage:
            yield chunk() | {"usage": script.usage}
        yield "[DONE]"


def anthropic_blocks(script):
    if script.reasoning is not None:
        deltas = [{"type": "thinking_delta", "thinking": p} for p in pieces(script.reasoning)]
        deltas.append({"type": "signature_delta", "signature": signature(script.step)})
        yield {"type": "thinking", "thinking": "", "signature": ""}, deltas
    if script.text:
        deltas = [{"type": "text_delta", "text": piece} for piece in pieces(script.text)]
        yield {"type": "text", "text": "", "citations": None}, deltas
    for call_id, name, source in script.calls:
        deltas = [{"type": "input_json_delta", "partial_json": p} for p in pieces(source)]
        call = {"type": "tool_use", "id": call_id, "name": name, "input": {}}
        yield call | {"caller": {"type": "direct"}}, deltas


def anthropic_usage(prompt, read, written, output, thought):
    return {
        "input_tokens": prompt - read - written,
        "cache_read_input_tokens": read,
        "cache_creation_input_tokens": written,
        "output_tokens": output,
        "output_tokens_details": {"thinking_tokens": thought},
    }


def anthropic(script):
    reasons = {
        "stop": "end_turn",
        "tool_calls": "tool_use",
        "length": "max_tokens",
        "content_filter": "refusal",
    }
    usage = script.usage_as(anthropic_usage) or {}
    closing = {name: count for name, count in usage.items() if name.startswith("output")}
    opening = {name: count for name, count in usage.items() if name not in closing}
    message = {"id": f"msg_{script.step}", "type": "message", "role": "assistant", "content": []}
    yield {"type": "message_start", "message": message | {"usage": opening | {"output_tokens": 1}}}
    yield {"type": "ping"}
    for index, (block, deltas) in enumerate(anthropic_blocks(script)):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    if script.finish:
        delta = {"stop_reason": reasons.get(script.finish, script.finish)}
        yield {"type": "message_delta", "delta": delta, "usage": closing}
        yield {"type": "message_stop"}


def responses_items(script):
    """Each item as it opens, the events between, and what the whole item has besides."""
    if script.reasoning is not None:
        part, at = {"type": "summary_text", "text": ""}, {"summary_index": 0}
        yield (
            {"type": "reasoning", "id": f"rs_{script.step}", "summary": []},
            [("reasoning_summary_part.added", at | {"part": part})]
            + [
                ("reasoning_summary_text.delta", at | {"delta": p})
                for p in pieces(script.reasoning)
            ],
            {
                "summary": [part | {"text": script.reasoning}],
                "encrypted_content": signature(script.step),
            },
        )
    if script.text:
        part, at = {"type": "output_text", "text": "", "annotations": []}, {"content_index": 0}
        message = {"type": "message", "id": f"msg_{script.step}", "role": "assistant"}
        yield (
            message | {"status": "in_progress", "phase": script.phase, "content": []},
            [("content_part.added", at | {"part": part})]
            + [("output_text.delta", at | {"delta": piece}) for piece in pieces(script.text)],
            {"status": "completed", "content": [part | {"text": script.text}]},
        )
    for call_id, name, source in script.calls:
        call = {"type": "function_call", "id": f"fc_{call_id}", "call_id": call_id, "name": name}
        yield (
            call | {"status": "in_progress", "arguments": ""},
            [("function_call_arguments.delta", {"delta": piece}) for piece in pieces(source)],
            {"status": "completed", "arguments": source},
        )


def responses_usage(prompt, read, written, output, thought):
    return {
        "input_tokens": prompt,
        "input_tokens_details": {"cached_tokens": read, "cache_write_tokens": written},
        "output_tokens": output,
        "output_tokens_details": {"reasoning_tokens": thought},
        "total_tokens": prompt + output,
    }


def responses(script):
    response = {"id": f"resp_{script.step}", "object": "response", "output": []}
    yield {"type": "response.created", "response": response | {"status": "in_progress"}}
    output = []
    for index, (item, between, rest) in enumerate(responses_items(script)):
        output.append(item | rest)
        at = {"output_index": index}
        yield {"type": "response.output_item.added", "item": item} | at
        for kind, members in between:
            yield {"type": f"response.{kind}", "item_id": item["id"]} | at | members
        yield {"type": "response.output_item.done", "item": output[-1]} | at
    response |= {"output": output, "usage": script.usage_as(responses_usage)}
    if script.finish in ("stop", "tool_calls"):
        yield {"type": "response.completed", "response": response | {"status": "completed"}}
    elif script.finish:
        reason = "max_output_tokens" if script.finish == "length" else script.finish
        response |= {"status": "incomplete", "incomplete_details": {"reason": reason}}
        yield {"type": "response.incomplete", "response": response}


def gemini_usage(prompt, read, written, output, thought):
    return {
        "promptTokenCount": prompt,
        "cachedContentTokenCount": read,
        "candidatesTokenCount": output - thought,
        "thoughtsTokenCount": thought,
    }


def gemini(script):
    def chunk(parts, **members):
        return {"candidates": [{"content": {"role": "model", "parts": parts}} | members]}

    reasons = {
        "stop": "STOP",
        "tool_calls": "STOP",
        "length": "MAX_TOKENS",
        "content_filter": "SAFETY",
    }
    last = [{"functionCall": {"name": n, "args": json.loads(a)}} for _, n, a in script.calls]
    last = last or [{"text": ""}]
    if script.reasoning is not None:
        yield chunk([{"text": script.reasoning, "thought": True}])
    if script.reasoning is not None or script.calls:
        last[0]["thoughtSignature"] = signature(script.step)
    for piece in pieces(script.text):
        yield chunk([{"text": piece}])
    if script.finish:
        usage = script.usage_as(gemini_usage)
        ending = chunk(last, finishReason=reasons.get(script.finish, script.finish))
        yield ending | ({"usageMetadata": usage} if usage else {})


def frame(event):
    if isinstance(event, str):
        return f"data: {event}\n\n"
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"


def name_of(path):
    ends = {
        "/messages": "anthropic",
        ":streamRawPredict": "anthropic",
        "/responses": "responses",
        ":streamGenerateContent": "gemini",
    }
    return next((name for end, name in ends.items() if path.split("?")[0].endswith(end)), "chat")


def stream(reply, step, path):
    api = globals()[name_of(path)]
    return "".join(map(frame, reply["events"] if "events" in reply else api(Script(reply, step))))


# By status: the error's type at Anthropic, at OpenAI and at Google.
ERROR_TYPES = {
    400: ("invalid_request_error", "invalid_request_error", "INVALID_ARGUMENT"),
    401: ("authentication_error", "invalid_request_error", "UNAUTHENTICATED"),
    404: ("not_found_error", "invalid_request_error", "NOT_FOUND"),
    413: ("request_too_large", "invalid_request_error", "INVALID_ARGUMENT"),
    429: ("rate_limit_error", "tokens", "RESOURCE_EXHAUSTED"),
    500: ("api_error", "server_error", "INTERNAL"),
    503: ("overloaded_error", "server_error", "UNAVAILABLE"),
    529: ("overloaded_error", "server_error", "UNAVAILABLE"),
}


def error(path, status, message, code=None):
    """The reply that is this error, in the shape of the path's API."""
    at_anthropic, at_openai, at_google = ERROR_TYPES[status]
    if name_of(path) == "anthropic":
        body = {"type": "error", "error": {"type": at_anthropic, "message": message}}
    elif name_of(path) == "gemini":
        body = {"error": {"code": status, "message": message, "status": at_google}}
    else:
        body = {"error": {"message": message, "type": at_openai, "param": None, "code": code}}
    return {"status": status, "body": body}

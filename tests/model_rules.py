"""What the real servers refuse, as their makers document it or their users report it.

The path names the API. A word in the path or the model's name, such as "mistral" or "gemini-2",
adds the rules of that server. No rule was checked against a hosted API.
tests/model_rules_check.py has a request that breaks each one.
"""

# ruff: noqa: E501 (the servers' messages stay whole, so that a search finds them)

import json
import re
from binascii import a2b_base64, crc32

import model_apis

WEB_IMAGES = ("image/jpeg", "image/png", "image/gif", "image/webp")
COMBINERS = ("oneOf", "allOf", "anyOf")
BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
NOT_IN_STRICT = ("oneOf", "not", "if", "patternProperties", "propertyNames", "prefixItems")
NOT_IN_STRICT += ("uniqueItems", "contains", "dependentRequired", "minProperties", "maxProperties")


class Refusal(Exception):
    def __init__(self, message, status=400, **details):
        super().__init__(message)
        self.status, self.details = status, details


def need(condition, message, *values, **details):
    if not condition:
        raise Refusal(message.format(*values), **details)


def is_name(text, pattern=r"[a-zA-Z0-9_-]{1,64}"):
    return re.fullmatch(pattern, text or "")


def as_parts(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def subschemas(schema):
    if not isinstance(schema, dict):
        return
    yield schema
    below = [schema.get("items"), schema.get("additionalProperties")]
    for key in ("properties", "$defs", "definitions"):
        below += schema.get(key, {}).values()
    for key in (*COMBINERS, "prefixItems"):
        below += schema.get(key, [])
    for each in below:
        yield from subschemas(each)


def is_before_draft_2020(schema):
    flags = ("required", "exclusiveMinimum", "exclusiveMaximum")
    return isinstance(schema.get("items"), list) or any(
        isinstance(schema.get(key), bool) for key in flags
    )


def measure_image(encoded):
    """The media type and the longer side. Tests pass off any bytes as an image: (None, 0)."""
    data = a2b_base64(encoded)

    def longer(at, size, order="big"):
        return max(int.from_bytes(data[i : i + size], order) for i in (at, at + size))

    if data.startswith(b"\x89PNG") and data[12:16] == b"IHDR":
        return "image/png", longer(16, 4)
    if data.startswith(b"GIF8"):
        return "image/gif", longer(6, 2, "little")
    if not data.startswith(b"\xff\xd8"):
        return None, 0
    at = 2
    while at + 4 < len(data) and data[at + 1] not in (0xC0, 0xC1, 0xC2):
        at += 2 + int.from_bytes(data[at + 2 : at + 4], "big")
    return "image/jpeg", longer(at + 5, 2)


class Rules:
    """One server's rules, with its memory of what it has signed."""

    def __init__(self):
        self.contexts, self.accepted_settings = {}, None
        self.has_paused = self.has_left_unsigned = False

    def check(self, path, headers, body):
        """Returns the reply, as model_server.py takes it, that refuses the request; or None."""
        api = model_apis.name_of(path)
        self.path, self.headers = path, headers
        self.label = f"{path} {body.get('model', '')}".lower()
        # Schemas take most of the time, and are the same at each step of a run.
        settings = path, {key: body[key] for key in body.keys() - {"messages", "input", "contents"}}
        self.has_new_schemas = settings != self.accepted_settings
        try:
            getattr(self, api)(body)
            self.accepted_settings = settings
        except Refusal as refusal:
            if api == "chat" and self.is_mistral():
                error = {"object": "error", "message": str(refusal)} | refusal.details
                return {"status": refusal.status, "body": error}
            return model_apis.error(path, refusal.status, str(refusal), **refusal.details)
        return None

    def remember(self, path, body, reply, step):
        """Takes note of the reply to a request that has passed."""
        api = model_apis.name_of(path)
        literal = reply.get("raw") or json.dumps(reply.get("events", reply.get("body", "")))
        self.has_paused |= "pause_turn" in f"{literal} {reply.get('finish')}"
        self.has_left_unsigned |= "functionCall" in literal and "thoughtSignature" not in literal
        if reply.get("reasoning") is None:
            if api == "responses":
                self.bind(f"msg_{step}" if reply.get("text") else f"fc_call_{step}_0", None)
        elif api == "anthropic":
            *_, (_, prefix) = self.anthropic_blocks(body)
            self.bind(model_apis.signature(step), (prefix, reply["reasoning"]))
        elif api == "responses":
            self.bind(f"msg_{step}" if reply.get("text") else f"fc_call_{step}_0", f"rs_{step}")

    def bind(self, name, context):
        self.contexts.setdefault(name, set()).add(context)

    def is_bound(self, name, context):
        """What an earlier server or a raw stream gave out is bound where it is first seen."""
        return context in self.contexts.setdefault(name, {context})

    def is_mistral(self):
        return "stral" in self.label

    # Anthropic's Messages API

    def anthropic(self, body):
        on_vertex = ":streamRawPredict" in self.path
        has_version = "anthropic_version" in body or "anthropic-version" in self.headers
        need(has_version, "anthropic-version: header is required")
        need(not on_vertex or "model" not in body, "model: Extra inputs are not permitted")
        need("max_tokens" in body, "max_tokens: Field required")
        budget = body.get("thinking", {}).get("budget_tokens")
        need(
            budget is None or budget >= 1024,
            "thinking.enabled.budget_tokens: Input should be greater than or equal to 1024",
        )
        need(
            (budget or 0) < body["max_tokens"],
            "`max_tokens` must be greater than `thinking.budget_tokens`",
        )
        if self.has_new_schemas:
            self.anthropic_schemas(body)
        self.anthropic_turns(body["messages"])
        blocks = []
        for block, prefix in self.anthropic_blocks(body):
            if block.get("type") == "thinking":
                need(block.get("signature"), "Invalid `signature` in `thinking` block")
                is_bound = self.is_bound(block["signature"], (prefix, block["thinking"]))
                need(
                    is_bound,
                    "Invalid `signature` in `thinking` block. The block is bound to a different conversation.",
                )
            blocks.append(block)
            if isinstance(block.get("content"), list):
                blocks += block["content"]
        self.anthropic_images([each["source"] for each in blocks if each.get("type") == "image"])
        on_cloud = on_vertex or "/anthropic/" in self.path
        need(
            not on_cloud or "cache_control" not in body,
            "cache_control: Extra inputs are not permitted",
        )
        self.cache_marks([*blocks, body])

    @staticmethod
    def anthropic_blocks(body):
        """Each block with a checksum of all before it, and at last {} with that of the whole."""
        prefix = 0
        turns = [body.get("tools"), body.get("system"), *(m["content"] for m in body["messages"])]
        for block in (block for turn in turns for block in as_parts(turn)):
            yield block, prefix
            signed = [field for field in block.items() if field[0] != "cache_control"]
            prefix = crc32(ascii(signed).encode(), prefix)
        yield {}, prefix

    def anthropic_turns(self, messages):
        need(messages, "messages: at least one message is required")
        seen, waiting = set(), []
        unanswered = "messages.{}: `tool_use` ids were found without `tool_result` blocks immediately after: {}"
        for at, message in enumerate(messages):
            need(
                message["role"] in ("user", "assistant"),
                'messages: Unexpected role "{}"',
                message["role"],
            )
            need(message["content"], "messages.{}: all messages must have non-empty content", at)
            blocks = as_parts(message["content"])
            for block in blocks:
                if block["type"] != "tool_result":
                    need(not waiting, unanswered, at - 1, waiting)
                    continue
                name = block["tool_use_id"]
                need(
                    name in waiting,
                    "messages.{}: unexpected `tool_use_id` found in `tool_result` blocks: {}",
                    at,
                    name,
                )
                waiting.remove(name)
                is_text = all(part["type"] == "text" for part in as_parts(block.get("content")))
                need(
                    is_text or not block.get("is_error"),
                    "messages.{}.content.tool_result: all content must be type `text` if `is_error` is true",
                    at,
                )
            need(not waiting, unanswered, at - 1, waiting)
            for block in blocks:
                if block["type"] == "text":
                    need(
                        block["text"].strip(),
                        "messages: text content blocks must contain non-whitespace text",
                    )
                elif block["type"] == "tool_use":
                    need(
                        is_name(block["id"], r"[a-zA-Z0-9_-]+"),
                        "messages.{}.content.tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'",
                        at,
                    )
                    need(block["id"] not in seen, "messages.{}: `tool_use` ids must be unique", at)
                    need(
                        isinstance(block["input"], dict),
                        "messages.{}.content.tool_use.input: Input should be a valid dictionary",
                        at,
                    )
                    seen.add(block["id"])
                    waiting.append(block["id"])
        need(not waiting, unanswered, len(messages) - 1, waiting)
        need(
            messages[-1]["role"] == "user" or self.has_paused,
            "This model does not support assistant message prefill. The conversation must end with a user message.",
        )

    @staticmethod
    def anthropic_schemas(body):
        tools = [tool for tool in body.get("tools", []) if "input_schema" in tool]
        need(
            len({tool["name"] for tool in tools}) == len(tools), "tools: Tool names must be unique."
        )
        for at, tool in enumerate(tools):
            schema, place = tool["input_schema"], f"tools.{at}.custom"
            need(
                is_name(tool["name"], r"[a-zA-Z0-9_-]{1,128}"),
                "{}.name: String should match pattern '^[a-zA-Z0-9_-]{{1,128}}$'",
                place,
            )
            need(
                schema.get("type") == "object",
                "{}.input_schema.type: Input should be 'object'",
                place,
            )
            need(
                schema.keys().isdisjoint(COMBINERS),
                "{}.input_schema: input_schema does not support oneOf, allOf, or anyOf at the top level",
                place,
            )
            need(
                not any(map(is_before_draft_2020, subschemas(schema))),
                "{}.input_schema: JSON schema is invalid. It must match JSON Schema draft 2020-12",
                place,
            )
        for schema in subschemas(body.get("output_config", {}).get("format", {}).get("schema")):
            is_closed = (
                schema.get("type") != "object" or schema.get("additionalProperties") is False
            )
            need(
                is_closed,
                "output_config.format.schema: For 'object' type, 'additionalProperties' must be explicitly set to false",
            )
            for key in (*NOT_IN_STRICT, *BOUNDS, "minLength", "maxLength", "maxItems"):
                need(
                    key not in schema,
                    "output_config.format.schema: property '{}' is not supported",
                    key,
                )
            need(
                schema.get("minItems", 0) <= 1,
                "output_config.format.schema: 'minItems' values other than 0 or 1 are not supported",
            )

    @staticmethod
    def anthropic_images(sources):
        need(
            len(sources) <= 100, "Too much media: 0 document pages + {} images > 100", len(sources)
        )
        for source in sources:
            stated, size = source["media_type"], len(source["data"])
            need(
                stated in WEB_IMAGES,
                "image.source.base64.media_type: Input should be 'image/jpeg', 'image/png', 'image/gif' or 'image/webp'",
            )
            need(
                size <= 5 << 20,
                "image.source.base64: image exceeds 5 MB maximum: {} bytes > 5242880 bytes",
                size,
            )
            kind, side = measure_image(source["data"])
            need(
                kind in (None, stated),
                "image.source.base64.data: Image does not match the provided media type {}",
                stated,
            )
            need(
                side <= 8000,
                "image.source.base64.data: At least one of the image dimensions exceed max allowed size: 8000 pixels",
            )
            need(
                side <= 2000 or len(sources) <= 20,
                "image.source.base64.data: At least one of the image dimensions exceed max allowed size for many-image requests: 2000 pixels",
            )

    @staticmethod
    def cache_marks(blocks):
        marked = [block for block in blocks if block.get("cache_control")]
        need(
            len(marked) <= 4,
            "A maximum of 4 blocks with cache_control may be provided. Found {}.",
            len(marked),
        )
        for block in marked:
            need(
                "thinking" not in block.get("type", ""),
                "thinking.cache_control: Extra inputs are not permitted",
            )
            need(block.get("text") != "", "cache_control cannot be set for empty text blocks")
        lives = [block["cache_control"].get("ttl", "5m") for block in marked]
        need(
            lives == sorted(lives),
            "cache_control.ttl: a ttl='1h' cache_control block must not come after a ttl='5m' cache_control block",
        )

    # OpenAI's two APIs, and the servers that copy Chat Completions

    @staticmethod
    def openai_schemas(body, functions, output):
        need(
            body.get("tools") or "tool_choice" not in body,
            "Invalid value for 'tool_choice': 'tool_choice' is only allowed when 'tools' are specified.",
        )
        for function in functions:
            name, schema = function["name"], function.get("parameters", {"type": "object"})
            need(
                is_name(name),
                "Invalid 'tools.name': string does not match pattern '^[a-zA-Z0-9_-]{{1,64}}$'.",
            )
            faults = {
                'schema must have type "object" and not have oneOf/anyOf/allOf/enum/not at the top level': schema.get(
                    "type"
                )
                != "object"
                or not schema.keys().isdisjoint((*COMBINERS, "enum", "not")),
                "array schema missing items": any(
                    s.get("type") == "array" and "items" not in s for s in subschemas(schema)
                ),
                "a keyword has a value of the wrong type": any(
                    map(is_before_draft_2020, subschemas(schema))
                ),
            }
            for fault, is_found in faults.items():
                need(
                    not is_found,
                    "Invalid schema for function '{}': {}.",
                    name,
                    fault,
                    code="invalid_function_parameters",
                )
            if function.get("strict"):
                Rules.openai_strict(schema, f"function '{name}'")
        if output.get("strict"):
            Rules.openai_strict(output["schema"], f"response_format '{output['name']}'")

    @staticmethod
    def openai_strict(root, place):
        def require(condition, fault):
            need(condition, "Invalid schema for {}: {}.", place, fault, code="invalid_json_schema")

        require(
            root.get("type") == "object" and "anyOf" not in root,
            "schema must be a JSON Schema of 'type: \"object\"'",
        )
        for schema in subschemas(root):
            for key in (*NOT_IN_STRICT, "allOf"):
                require(key not in schema, f"'{key}' is not permitted")
            require(
                schema.get("type") != "array" or "items" in schema, "array schema missing items"
            )
            if schema.get("type") == "object":
                require(
                    schema.get("additionalProperties") is False,
                    "'additionalProperties' is required to be supplied and to be false",
                )
                require(
                    set(schema.get("required", [])) == set(schema.get("properties", {})),
                    "'required' is required to be supplied and to be an array including every key in properties",
                )

    @staticmethod
    def openai_images(urls):
        need(len(urls) <= 500, "Exceeded maximum number of images (500) allowed in the request.")
        for url in (url for url in urls if url.startswith("data:")):
            need(
                url[5 : url.index(";")] in WEB_IMAGES,
                "You uploaded an unsupported image. Please make sure your image has one of the following formats: ['png', 'jpeg', 'gif', 'webp'].",
                code="invalid_image_format",
            )
            need(
                len(url) * 3 // 4 <= 20 << 20,
                "Your image is too large. Please make sure it is below 20 MB in size.",
                code="image_too_large",
            )

    def responses(self, body):
        functions = [tool for tool in body.get("tools", []) if tool["type"] == "function"]
        if self.has_new_schemas:
            self.openai_schemas(body, functions, body.get("text", {}).get("format", {}))
        need(
            body.get("max_output_tokens", 16) >= 16,
            "Invalid 'max_output_tokens': integer below minimum value. Expected a value >= 16.",
        )
        items = body["input"] if isinstance(body["input"], list) else []
        waiting, urls, thought = [], [], None
        for item in items:
            kind, name = item.get("type", "message"), item.get("id")
            if kind == "reasoning":
                need(
                    item.get("encrypted_content") or body.get("store", True),
                    "Item with id '{}' not found. Items are not persisted when `store` is set to false.",
                    name,
                    status=404,
                )
                thought = name
                continue
            need(
                not thought or name or kind == "function_call",
                "Item '{}' of type 'reasoning' was provided without its required following item.",
                thought,
            )
            need(
                not name or self.is_bound(name, thought),
                "Item '{}' of type '{}' was provided without its required 'reasoning' item.",
                name,
                kind,
            )
            thought = None
            if kind == "function_call":
                need(
                    len(item["call_id"]) <= 64,
                    "Invalid 'input.call_id': string too long. Expected a string with maximum length 64.",
                )
                need(
                    is_name(item["name"]),
                    "Invalid 'input.name': string does not match pattern '^[a-zA-Z0-9_-]+$'.",
                )
                waiting.append(item["call_id"])
            elif kind == "function_call_output":
                need(
                    item["call_id"] in waiting,
                    "No tool call found for function call output with call_id {}.",
                    item["call_id"],
                )
                waiting.remove(item["call_id"])
            parts = item.get("content") or item.get("output")
            for part in parts if isinstance(parts, list) else []:
                is_output = part["type"] in ("output_text", "refusal")
                need(
                    is_output == (item.get("role") == "assistant"),
                    "Invalid value: '{}'. This type of content does not suit the role.",
                    part["type"],
                    code="invalid_value",
                )
                urls += [part["image_url"]] if part["type"] == "input_image" else []
        need(
            not thought,
            "Item '{}' of type 'reasoning' was provided without its required following item.",
            thought,
        )
        need(not waiting, "No tool output found for function call {}.", ", ".join(waiting))
        self.openai_images(urls)

    def chat(self, body):
        messages, tools = body["messages"], body.get("tools", [])
        output = body.get("response_format", {}).get("json_schema", {})
        need(messages, "Invalid 'messages': empty array.", code="empty_array")
        need(body.get("tools") != [], "Invalid 'tools': empty array.", code="empty_array")
        need(
            len(tools) <= 128,
            "Invalid 'tools': array too long. Expected an array with maximum length 128.",
            code="array_above_max_length",
        )
        if self.has_new_schemas:
            self.openai_schemas(body, [tool["function"] for tool in tools], output)
        parts = [p for m in messages if isinstance(m.get("content"), list) for p in m["content"]]
        urls = [part["image_url"]["url"] for part in parts if part["type"] == "image_url"]
        replies = [message for message in messages if message["role"] == "assistant"]
        if self.is_mistral():
            self.mistral(body, urls)
        if "deepseek" in self.label:
            need(
                not urls,
                "Failed to deserialize the JSON body into the target type: unknown variant `image_url`, expected `text`",
            )
            need(not output, "This response_format type is unavailable now")
            need(
                not tools or all("reasoning_content" in reply for reply in replies),
                "The `reasoning_content` in the thinking mode must be passed back to the API.",
            )
        if "groq" in self.label:
            need(
                not any("reasoning_content" in reply for reply in replies),
                "'messages': for 'role:assistant', property 'reasoning_content' is unsupported",
            )
        for call in (call for reply in replies for call in reply.get("tool_calls") or []):
            need(
                is_name(call["function"]["name"]),
                "Invalid 'messages.tool_calls.function.name': string does not match pattern '^[a-zA-Z0-9_-]+$'.",
            )
        self.chat_turns(messages)
        self.openai_images(urls)
        self.cache_marks(parts)

    @staticmethod
    def chat_turns(messages):
        waiting = []
        unanswered = "An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'. These have none: {}"
        for message in messages:
            if message["role"] == "tool":
                need(
                    message["tool_call_id"] in waiting,
                    "Invalid parameter: messages with role 'tool' must be a response to a preceding message with 'tool_calls'.",
                )
                need(
                    all(part["type"] == "text" for part in as_parts(message["content"])),
                    "Invalid 'messages': Image URLs are only allowed for messages with role 'user'.",
                )
                waiting.remove(message["tool_call_id"])
                continue
            need(not waiting, unanswered, waiting)
            need(
                message.get("tool_calls") != [],
                "Invalid 'messages.tool_calls': empty array.",
                code="empty_array",
            )
            need(
                message.get("content") is not None or message.get("tool_calls"),
                "Invalid value for 'content': expected a string, got null.",
            )
            waiting = [call["id"] for call in message.get("tool_calls") or []]
        need(not waiting, unanswered, waiting)

    @staticmethod
    def mistral(body, urls):
        need(
            "stream_options" not in body,
            "body.stream_options: Extra inputs are not permitted",
            status=422,
            type="invalid_request_error",
        )
        need(
            len(urls) <= 8,
            "Total number of images exceeds the maximum allowed of 8.",
            type="invalid_request_error",
        )
        order, previous = {"type": "invalid_request_message_order", "code": "3230"}, None
        for message in body["messages"]:
            role = message["role"]
            is_misplaced = (previous, role) in (
                ("tool", "user"),
                ("tool", "system"),
                ("assistant", "system"),
            )
            need(not is_misplaced, "Unexpected role '{}' after role '{}'", role, previous, **order)
            need(
                role != "assistant" or message.get("content") or message.get("tool_calls"),
                "Assistant message must have either content or tool_calls, but not none.",
                type="invalid_request_assistant_message",
                code="3240",
            )
            for call in message.get("tool_calls") or []:
                need(
                    is_name(call["id"], "[a-zA-Z0-9]{9}"),
                    "Tool call id was {} but must be a-z, A-Z, 0-9, with a length of 9.",
                    call["id"],
                    type="invalid_function_call",
                    code="3280",
                )
            previous = role
        need(
            previous in ("user", "tool"),
            "Expected last role User or Tool (or Assistant with prefix True) for serving but got {}",
            previous,
            **order,
        )

    # Google's generateContent API

    def gemini(self, body):
        contents, is_old = body.get("contents"), "gemini-2" in self.label
        need(contents, "* GenerateContentRequest.contents: contents is not specified")
        functions = [
            f for tool in body.get("tools", []) for f in tool.get("functionDeclarations", [])
        ]
        for function in functions if self.has_new_schemas else []:
            need(
                is_name(function["name"], r"[a-zA-Z_][a-zA-Z0-9_.:-]{0,127}"),
                "* GenerateContentRequest.tools[0].function_declarations.name: Invalid function name. Must start with a letter or an underscore.",
            )
            for schema in subschemas(function.get("parameters")):
                for key in ("$schema", "$ref", "additionalProperties", "const"):
                    need(
                        key not in schema,
                        "Invalid JSON payload received. Unknown name \"{}\" at 'tools[0].function_declarations.parameters': Cannot find field.",
                        key,
                    )
            for schema in subschemas(
                function.get("parameters") or function.get("parametersJsonSchema")
            ):
                need(
                    schema.get("type") != "array" or "items" in schema,
                    "* GenerateContentRequest.tools[0].function_declarations.parameters.items: missing field.",
                )
        config = body.get("generationConfig", {})
        is_json = config.get("responseMimeType") == "application/json"
        need(
            is_json or "responseJsonSchema" not in config,
            "Response_json_schema with a response mime type 'text/plain' is unsupported.",
        )
        need(
            not (is_old and is_json and functions),
            "Function calling with a response mime type: 'application/json' is unsupported",
        )
        need(
            not {"thinkingLevel", "thinkingBudget"} <= config.get("thinkingConfig", {}).keys(),
            "You can only set only one of thinking budget and thinking level.",
        )
        self.gemini_turns(contents, needs_signatures=not is_old and not self.has_left_unsigned)

    @staticmethod
    def gemini_turns(contents, needs_signatures):
        previous, calls, unsigned = None, [], None
        unanswered = "Please ensure that the number of function response parts is equal to the number of function call parts of the function call turn."
        ends_badly = "Requests ending with a model turn are not supported."
        for content in contents:
            role, parts = content.get("role", "user"), content.get("parts")
            need(role in ("user", "model"), "Please use a valid role: user, model.")
            need(
                parts, "* GenerateContentRequest.contents.parts: contents.parts must not be empty."
            )
            results = [part["functionResponse"] for part in parts if "functionResponse" in part]
            need(
                calls or not results,
                "Please ensure that function response turn comes immediately after a function call turn.",
            )
            need(len(results) == len(calls), unanswered)
            need(len(results) in (0, len(parts)), ends_badly)
            calls = [part for part in parts if "functionCall" in part]
            need(
                not calls or previous == "user",
                "Please ensure that function call turn comes immediately after a user turn or after a function response turn.",
            )
            # Only the calls since the user last spoke are checked, and only the first of each step.
            if role == "user" and not results:
                unsigned = None
            if calls and not calls[0].get("thoughtSignature"):
                unsigned = calls[0]["functionCall"]["name"]
            for part in parts + [part for result in results for part in result.get("parts", [])]:
                kind = part.get("inlineData", {}).get("mimeType")
                need(
                    kind not in ("image/gif", "image/bmp", "image/tiff", "image/svg+xml"),
                    "Unsupported MIME type: {}",
                    kind,
                )
            previous = role
        need(previous == "user", ends_badly)
        need(
            not (unsigned and needs_signatures),
            "Function call `default_api:{}` is missing a thought_signature in functionCall parts.",
            unsigned,
        )

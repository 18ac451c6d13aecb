// Usage: node read.js PROVIDER
// Has the maker's SDK ask the server at AGENT_BASE_URL, and prints what it makes of the reply.
const baseURL = process.env.AGENT_BASE_URL;
const apiKey = process.env.AGENT_API_KEY;
const model = "m";
const messages = [{ role: "user", content: "hi" }];
const joined = (items, key) => items.map((item) => item[key] ?? "").join("");
const ofType = (items, type) => items.filter((item) => item.type === type);

const readers = {
  async compat() {
    const { default: OpenAI } = await import("openai");
    const stream = new OpenAI({ baseURL, apiKey }).chat.completions.stream({ model, messages });
    const { choices, usage } = await stream.finalChatCompletion();
    const { content, reasoning_content, tool_calls = [] } = choices[0].message;
    return {
      text: content,
      reasoning: reasoning_content,
      calls: tool_calls.map(({ function: call }) => [call.name, JSON.parse(call.arguments)]),
      tokens: [
        usage.prompt_tokens,
        usage.prompt_tokens_details.cached_tokens,
        usage.completion_tokens,
        usage.completion_tokens_details.reasoning_tokens,
      ],
    };
  },

  async openai() {
    const { default: OpenAI } = await import("openai");
    const stream = new OpenAI({ baseURL, apiKey }).responses.stream({ model, input: "hi" });
    const { output, usage } = await stream.finalResponse();
    const reasoning = ofType(output, "reasoning");
    return {
      text: joined(ofType(output, "message")[0].content, "text"),
      reasoning: joined(reasoning[0].summary, "text"),
      calls: ofType(output, "function_call").map((call) => [call.name, JSON.parse(call.arguments)]),
      tokens: [
        usage.input_tokens,
        usage.input_tokens_details.cached_tokens,
        usage.output_tokens,
        usage.output_tokens_details.reasoning_tokens,
      ],
      state: reasoning,
    };
  },

  async anthropic() {
    const { default: Anthropic } = await import("@anthropic-ai/sdk");
    const client = new Anthropic({ baseURL: new URL(baseURL).origin, apiKey });
    const stream = client.messages.stream({ model, messages, max_tokens: 100 });
    const { content, usage } = await stream.finalMessage();
    return {
      text: joined(content, "text"),
      reasoning: joined(content, "thinking"),
      calls: ofType(content, "tool_use").map((call) => [call.name, call.input]),
      tokens: [
        usage.input_tokens + usage.cache_read_input_tokens + usage.cache_creation_input_tokens,
        usage.cache_read_input_tokens,
        usage.output_tokens,
        usage.output_tokens_details.thinking_tokens,
      ],
      state: ofType(content, "thinking"),
    };
  },

  async gemini() {
    const { GoogleGenAI } = await import("@google/genai");
    const client = new GoogleGenAI({ apiKey, httpOptions: { baseUrl: new URL(baseURL).origin } });
    const chunks = [];
    for await (const chunk of await client.models.generateContentStream({ model, contents: "hi" }))
      chunks.push(chunk);
    const parts = chunks.flatMap((chunk) => chunk.candidates[0].content.parts);
    const usage = chunks.at(-1).usageMetadata;
    return {
      text: joined(parts.filter((part) => !part.thought), "text"),
      reasoning: joined(parts.filter((part) => part.thought), "text"),
      calls: chunks.flatMap((chunk) => chunk.functionCalls ?? []).map((call) => [call.name, call.args]),
      tokens: [
        usage.promptTokenCount,
        usage.cachedContentTokenCount,
        usage.candidatesTokenCount + usage.thoughtsTokenCount,
        usage.thoughtsTokenCount,
      ],
      state: parts.filter((part) => part.thoughtSignature),
    };
  },
};

console.log(JSON.stringify(await readers[process.argv[2]]()));

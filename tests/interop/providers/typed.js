// Usage: node typed.js <REQUESTS >FILE.ts
// Writes each logged request as a constant of its SDK's type, for the compiler to judge.
import { readFileSync } from "node:fs";

const types = [
  ["/chat/completions", "OpenAI.ChatCompletionCreateParamsStreaming"],
  ["/responses", "OpenAI.Responses.ResponseCreateParamsStreaming"],
  ["/messages", "Anthropic.MessageCreateParamsStreaming"],
  [":streamGenerateContent", "GeminiRequest"],
];

// Google's SDK has a type for each member of the body, though none for the whole.
console.log(`import type OpenAI from "openai";
import type Anthropic from "@anthropic-ai/sdk";
import * as Google from "@google/genai";
interface GeminiRequest {
  contents: Google.Content[];
  systemInstruction?: Google.Content;
  tools?: Google.Tool[];
  toolConfig?: Google.ToolConfig;
  generationConfig?: Google.GenerationConfig;
}`);

for (const [n, line] of readFileSync(0, "utf8").trim().split("\n").entries()) {
  const { path, body } = JSON.parse(line);
  const [, type] = types.find(([end]) => path.includes(end));
  const literal = JSON.stringify(body)
    .replace(/"thinkingLevel":"(\w+)"/, '"thinkingLevel":Google.ThinkingLevel.$1')
    .replace(/"mode":"(\w+)"/, '"mode":Google.FunctionCallingConfigMode.$1');
  console.log(`export const request${n}: ${type} = ${literal};`);
}

// Usage: editor.js LOG
// The official SDK's client takes agent-acp through a session's life. LOG and LOG.sent get both
// sides. The scripted model is set up in acp.bats.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync } from "node:fs";
import { Readable, Writable } from "node:stream";
import * as acp from "@agentclientprotocol/sdk/unstable";

const log = process.argv[2];
const { agent: serves, client: calls } = acp.methods;
const place = { cwd: process.cwd(), mcpServers: [] };
const child = spawn("agent-acp", [], { stdio: ["pipe", "pipe", "inherit"] });
const updates = [];
let onPermission = () => ({ outcome: { outcome: "selected", optionId: "once" } });

function recorded(path) {
  return new TransformStream({
    transform(bytes, next) {
      appendFileSync(path, bytes);
      next.enqueue(bytes);
    },
  });
}

function textOf(kind) {
  return updates.filter((update) => update.sessionUpdate === kind).map((update) => update.content.text).join("");
}

function messagesOf(kind) {
  const messages = Map.groupBy(updates.filter((update) => update.sessionUpdate === kind), (update) => update.messageId);
  return [...messages.values()].map((chunks) => chunks.map((chunk) => chunk.content.text).join(""));
}

async function live(editor) {
  const greeting = await editor.request(serves.initialize, {
    protocolVersion: acp.PROTOCOL_VERSION,
    clientCapabilities: { elicitation: { form: {} }, auth: { terminal: true } },
  });
  assert.equal(greeting.authMethods[0].type, "terminal");
  const { sessionId } = await editor.request(serves.session.new, place);
  const say = async (text) =>
    (await editor.request(serves.session.prompt, { sessionId, prompt: [{ type: "text", text }] })).stopReason;

  assert.equal(await say("Write a file"), "end_turn");
  // The model answers again once it has been asked to test its edit.
  assert.deepEqual(messagesOf("agent_message_chunk"), ["Written.", "Written."]);
  assert.equal(updates.find((update) => update.kind === "edit").content[0].newText, "hello");

  onPermission = async () => {
    await editor.notify(serves.session.cancel, { sessionId });
    return { outcome: { outcome: "cancelled" } };
  };
  assert.equal(await say("Run something"), "cancelled");

  await editor.request(serves.session.setMode, { sessionId, modeId: "plan" });
  const { configOptions } = await editor.request(serves.session.setConfigOption, {
    sessionId,
    configId: "effort",
    value: "low",
  });
  assert.deepEqual(configOptions.map((option) => option.currentValue), ["plan", "ask", "compat/scripted", "low"]);
  assert.deepEqual(await editor.request("_agentpipe/queue/list", { sessionId }), { queue: [] });

  const fork = await editor.request(serves.session.fork, { sessionId, ...place });
  const { sessions } = await editor.request(serves.session.list, { cwd: place.cwd });
  assert.deepEqual(sessions.map((session) => session.sessionId).sort(), [sessionId, fork.sessionId].sort());
  await editor.request(serves.session.close, { sessionId });
  await assert.rejects(say("Anyone there?"), { code: -32002 });

  await editor.request(serves.session.load, { sessionId, ...place });
  await editor.request(serves.session.resume, { sessionId, ...place });
  assert.equal(textOf("user_message_chunk"), "Write a fileRun something");
  await editor.request(serves.session.delete, { sessionId: fork.sessionId });
}

const sent = recorded(`${log}.sent`);
sent.readable.pipeTo(Writable.toWeb(child.stdin)).catch(() => {});
await acp
  .client({ name: "editor" })
  .onNotification(calls.session.update, ({ params }) => void updates.push(params.update))
  .onRequest(calls.session.requestPermission, () => onPermission())
  .onRequest(calls.elicitation.create, () => ({ action: "accept", content: { answer1: "443" } }))
  .connectWith(acp.ndJsonStream(sent.writable, Readable.toWeb(child.stdout).pipeThrough(recorded(log))), live);
child.stdin.end();
await once(child, "exit");

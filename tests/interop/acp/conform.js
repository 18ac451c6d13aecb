// Usage: conform.js LOG...
// Holds each message in a LOG of agent-acp's output to the SDK's stable JSON Schema, as the
// definition for its method. LOG.sent has the client's side, which says what a result answers.
// Prints each kind of message that it saw, and on stderr each fault.
import { readFileSync } from "node:fs";
import Ajv from "ajv/dist/2020.js";

const ajv = new Ajv({ strict: false, validateFormats: false });
const definitions = new Map();
const seen = new Set();

for (const file of ["schema.unstable.json", "schema.json"]) {
  const url = new URL(`node_modules/@agentclientprotocol/sdk/schema/v1/${file}`, import.meta.url);
  const schema = JSON.parse(readFileSync(url));
  ajv.addSchema(schema, file);
  for (const [name, { "x-method": method }] of Object.entries(schema.$defs)) {
    // The one method that is not stable yet.
    if (method && (file === "schema.json" || method === "session/fork"))
      definitions.set(`${method} ${name.endsWith("Response") ? "result" : "params"}`, `${file}#/$defs/${name}`);
  }
}

function read(path) {
  return readFileSync(path, "utf8").split("\n").filter(Boolean).map((line) => JSON.parse(line));
}

// The protocol's own have a leading underscore, and mcode's do not.
function isExtension(method) {
  return method.startsWith("_") || method.startsWith("mcode/");
}

function hold(definition, value, place) {
  if (definition && ajv.validate(definition, value)) return;
  console.error(`${place}: ${definition ? ajv.errorsText().slice(0, 400) : "no such method"}`);
  process.exitCode = 1;
}

for (const log of process.argv.slice(2)) {
  const asked = new Map(read(`${log}.sent`).filter((sent) => sent.method).map((sent) => [sent.id, sent.method]));
  for (const [index, message] of read(log).entries()) {
    const place = `${log}:${index + 1}`;
    const method = message.method ?? asked.get(message.id);
    const member = message.method ? "params" : "result";
    hold("schema.json", message, place);
    if (message.error) hold("schema.json#/$defs/Error", message.error, place);
    else if (method && !isExtension(method)) hold(definitions.get(`${method} ${member}`), message[member], place);
    seen.add(message.error ? "error" : (message.params?.update?.sessionUpdate ?? method));
  }
}
console.log([...seen].filter(Boolean).sort().join("\n"));

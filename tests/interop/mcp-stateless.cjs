// A server on the official SDK that takes only the stateless revision. Usage: ... stdio|http
const { createServer } = require("node:http");
const { McpServer, createMcpHandler, fromJsonSchema } = require("@modelcontextprotocol/server");
const { serveStdio } = require("@modelcontextprotocol/server/stdio");

function make() {
  const server = new McpServer({ name: "stateless", version: "1" });
  const inputSchema = fromJsonSchema({
    type: "object",
    properties: { place: { type: "string", "x-mcp-header": "Place" } },
  });
  server.registerTool("greet", { inputSchema }, ({ place }) => ({
    content: [{ type: "text", text: `Hello, ${place}` }],
  }));
  return server;
}

if (process.argv[2] === "stdio") {
  serveStdio(make, { legacy: "reject" });
} else {
  const handler = createMcpHandler(make, { legacy: "reject" });
  createServer(async (request, response) => {
    const { method, headers, url } = request;
    const body = method === "POST" ? Buffer.concat(await request.toArray()) : undefined;
    const reply = await handler.fetch(
      new Request(`http://${headers.host}${url}`, { method, headers, body }),
    );
    response.writeHead(reply.status, Object.fromEntries(reply.headers));
    response.end(await reply.text());
  }).listen(0);
}

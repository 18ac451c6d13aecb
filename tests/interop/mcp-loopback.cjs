// Preloaded into servers that would listen on every interface. It binds them to loopback, and
// writes the port to the file that PORT_FILE names.
const fs = require("node:fs");
const net = require("node:net");
const { listen } = net.Server.prototype;

net.Server.prototype.listen = function (port, ...rest) {
  const file = process.env.PORT_FILE;
  if (file) this.once("listening", () => fs.writeFileSync(file, `${this.address().port}`));
  // With a host, listen() would bind only after a lookup, too late for callers that ask at once.
  const handle = net._createServerHandle("127.0.0.1", Number(port), 4);
  return listen.call(this, handle, rest.find((argument) => typeof argument === "function"));
};

// Follows changes as the guide does, through a relay that can cut its connections.
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { pipeline } from "node:stream";
import { answer, asWorker, create, eventually, given, update } from "./given.js";
import * as transports from "./live.js";

const open = new Set();
let isDown = false;
const relay = createServer((socket) => {
  if (isDown) return socket.destroy();
  open.add(socket);
  pipeline(socket, connect(new URL(given.url).port, "127.0.0.1"), socket, () => open.delete(socket));
}).listen(0, "127.0.0.1");
await once(relay, "listening");

let { token } = given;
const url = `http://127.0.0.1:${relay.address().port}/graphql`;
const live = transports[given.transport](url, async () => ({ Authorization: `Bearer ${token}` }));
const query = "subscription($after: String) { taskChanges(after: $after) { cursor taskId task { status } } }";
const { taskChangeCursor } = await asWorker("{ taskChangeCursor }");

const seen = [];
const leaving = new AbortController();
async function watch() {
  for await (const { taskId, task } of transports.follow(live, query, taskChangeCursor, leaving.signal)) {
    seen.push(`${taskId} ${task.status}`);
  }
}
const hasSeen = (change) => eventually(() => seen.includes(change));

await create({ id: "early", userId: "u1" });
const watching = watch();
await create({ id: "live", userId: "u1" });
await hasSeen("live PENDING");

isDown = true;
open.forEach((socket) => socket.destroy());
await update({ id: "live", status: "COMPLETED" });
await create({ id: "another's", userId: "u2" });
await create({ id: "missed", userId: "u1" });
isDown = false;
await hasSeen("missed PENDING");

// The test's server skips past the first token's end when it sees this task.
token = given.longerToken;
await create({ id: "expire", userId: "u2" });
await asWorker('{ waitForTask(id: "expire") { id } }');
await create({ id: "renewed", userId: "u1" });
await hasSeen("renewed PENDING");

leaving.abort();
await watching;
const refusal = await transports.follow(live, query, "x").next().catch((error) => error.code);
answer({ seen, refusal });

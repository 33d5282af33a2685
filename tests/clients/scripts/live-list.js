// Changes tasks under the guide's live list of pending tasks, and records the list after each step.
import { apolloClient } from "./apollo.js";
import { answer, asWorker, create, eventually, given, headers, update } from "./given.js";
import { liveList } from "./list.js";
import { overSocket } from "./live.js";

let shown;
const list = await liveList(apolloClient(given.url, headers), overSocket(given.url, headers), {
  status: ["PENDING"],
  show: (tasks) => (shown = tasks.map((task) => task.id)),
});
const lists = {};

/** Changes come in order, so once a later task has come and gone, the step has had all its effect. */
async function step(name, act) {
  await act();
  await create({ id: name, userId: "u1" });
  await eventually(() => shown.includes(name));
  await update({ id: name, status: "COMPLETED" });
  await eventually(() => !shown.includes(name));
  lists[name] = shown;
}

await step("start", () => {});
await step("created", () => Promise.all([create({ id: "new", userId: "u1" }), create({ id: "other", userId: "u2" })]));
await step("changed", () => update({ id: "t10", stage: "queued" }));
await step("left", () => update({ id: "t9", status: "PROCESSING" }));
await step("returned", () => update({ id: "t9", status: "PENDING" }));
await step("unloaded", () => update({ id: "t0", stage: "queued" }));
await step("deleted", () => asWorker('mutation { deleteTasks(ids: ["t3"]) { deletedIds } }'));
await step("paged", () => Promise.all([list.more(), list.more()]));
answer(lists);

// What a test hands to a script, and the way back.
import { json } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";

export const given = await json(process.stdin);

export function answer(value) {
  process.stdout.write(JSON.stringify(value), () => process.exit());
}

/** Calls the server with the test's key, as a worker does. */
export async function asWorker(query, variables) {
  const headers = { Authorization: `Bearer ${given.key}`, "Content-Type": "application/json" };
  const response = await fetch(given.url, { method: "POST", headers, body: JSON.stringify({ query, variables }) });
  const { data, errors } = await response.json();
  if (errors) throw new Error(JSON.stringify(errors));
  return data;
}

export const create = (input) =>
  asWorker("mutation($input: CreateTaskInput!) { createTask(input: $input) { changed } }", { input });

export const update = (input) =>
  asWorker("mutation($input: UpdateTaskInput!) { updateTask(input: $input) { changed } }", { input });

/** As the guide's clients take them. */
export const headers = async () => ({ Authorization: `Bearer ${given.token}` });

export async function eventually(probe) {
  const end = Date.now() + 15_000;
  while (!probe()) {
    if (Date.now() > end) throw new Error(`It did not happen in time: ${probe}`);
    await setTimeout(5);
  }
}

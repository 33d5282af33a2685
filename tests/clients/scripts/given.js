// What a test hands to a script, and the way back.
import { json } from "node:stream/consumers";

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

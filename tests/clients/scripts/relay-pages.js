// Runs what relay-compiler generated from the guide's fragments.
import { registerHooks } from "node:module";
import Relay from "relay-runtime";
import { answer, given, headers, update } from "./given.js";
import { relayEnvironment } from "./relay.js";

// The generated files import each other without an extension, as bundlers allow.
registerHooks({ resolve: (name, context, next) => next(name.replace(/\.graphql$/, "$&.js"), context) });
const generated = async (name) => (await import(`./src/__generated__/${name}.graphql`)).default;

const environment = relayEnvironment(given.url, headers);
const read = (fragment, reference) => environment.lookup(Relay.getSelector(fragment, reference)).data;

function load(query, variables) {
  environment.retain(Relay.createOperationDescriptor(query, variables));
  return Relay.fetchQuery(environment, query, variables).toPromise();
}

async function walk(query, fragment, variables) {
  const lists = [];
  let tasks;
  do {
    const data = await load(query, { ...variables, first: 2, after: tasks?.pageInfo.endCursor });
    ({ tasks } = read(fragment, data.node ?? data));
    lists.push(tasks.edges.map((edge) => edge.node.__id));
  } while (tasks.pageInfo.hasNextPage);
  return { lists, first: tasks.edges[0].node };
}

const all = await walk(await generated("TasksListQuery"), await generated("Tasks_list"), {});
const members = await walk(await generated("TasksBatchQuery"), await generated("Tasks_batch"), { id: given.batch });
const taskFragment = await generated("Tasks_task");
const id = all.first.__id;
await update({ id, status: "PROCESSING" });
const statuses = [read(taskFragment, all.first).status];
await load(await generated("TasksTaskQuery"), { id });
statuses.push(read(taskFragment, all.first).status);
answer({ all: all.lists, members: members.lists, statuses });

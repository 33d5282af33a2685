// Pages and caches with the guide's Apollo Client.
import { gql } from "@apollo/client";
import { apolloClient } from "./apollo.js";
import { answer, eventually, given, headers, update } from "./given.js";

const client = apolloClient(given.url, headers);
const query = gql`
  query ($filter: TaskFilter, $orderBy: TaskOrder, $first: Int, $after: String, $last: Int, $before: String) {
    tasks(filter: $filter, orderBy: $orderBy, first: $first, after: $after, last: $last, before: $before) {
      edges { cursor node { id } }
      pageInfo { hasNextPage hasPreviousPage startCursor endCursor }
    }
  }
`;
const cached = (variables) => client.readQuery({ query, variables }).tasks;
const ids = (variables) => cached(variables).edges.map((edge) => edge.node.id);

async function walk(variables, next) {
  await client.query({ query, variables });
  const watched = client.watchQuery({ query, variables });
  watched.subscribe(() => {});
  const lists = [ids(variables)];
  for (let more; (more = next(cached(variables).pageInfo)); lists.push(ids(variables))) {
    await watched.fetchMore({ variables: more });
  }
  return lists;
}

const newestFirst = { first: 2 };
const oldestFirst = { last: 2, orderBy: "CREATED_AT_ASC" };
const filtered = { first: 2, filter: { ids: ["t2"] } };
const forward = await walk(newestFirst, (page) => page.hasNextPage && { after: page.endCursor });
const backward = await walk(oldestFirst, (page) => page.hasPreviousPage && { before: page.startCursor });
await client.query({ query, variables: filtered });

const variables = { id: given.batch };
const whole = gql`query ($id: ID!) { batch(id: $id) { id metrics { total completed } } }`;
await client.query({ query: whole, variables });
const part = gql`subscription ($id: ID!) { batch(id: $id) { id metrics { completed } } }`;
let completed;
client.subscribe({ query: part, variables }).subscribe(({ data }) => ({ completed } = data.batch.metrics));
await eventually(() => completed === 0);
await update({ id: "t0", status: "COMPLETED" });
await eventually(() => completed === 1);

answer({
  forward,
  backward,
  together: [newestFirst, oldestFirst, filtered].map(ids),
  metrics: client.readQuery({ query: whole, variables })?.batch.metrics,
});

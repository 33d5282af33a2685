// A subgraph that owns users and organizations. It stands for the one that you already have.
import { readFileSync } from "node:fs";
import { ApolloServer } from "@apollo/server";
import { startStandaloneServer } from "@apollo/server/standalone";
import { buildSubgraphSchema } from "@apollo/subgraph";
import { parse } from "graphql";

const CENTS_PER_CREDIT = 4;
const users = [
  { __typename: "User", id: "u1", name: "User One" },
  { __typename: "User", id: "u2", name: "User Two" },
  { __typename: "User", id: "ü3", name: "User Three" },
];
const members = { nodes: users, pageInfo: { hasNextPage: false, hasPreviousPage: false } };
const organization = { __typename: "Organization", id: "o1", name: "Acme", members };
const userWith = (id) => users.find((user) => user.id === id);

function node(id) {
  // A type and an id are enough: the gateway asks tasktrail for the rest.
  if (id.startsWith("task_")) return { __typename: "Task", id };
  if (id.startsWith("batch_")) return { __typename: "Batch", id };
  return id === organization.id ? organization : userWith(id);
}

const resolvers = {
  Query: {
    me: (_, __, { user }) => user,
    viewer: (_, __, { user }) => user && { user, organization },
    node: (_, { id }, { user }) => user && node(id),
  },
  User: { __resolveReference: ({ id }) => userWith(id) },
  Task: { priceCents: ({ credits }) => (credits === null ? null : Math.round(credits * CENTS_PER_CREDIT)) },
};

const typeDefs = parse(readFileSync(new URL("accounts.graphql", import.meta.url), "utf8"));
const { url } = await startStandaloneServer(new ApolloServer({ schema: buildSubgraphSchema({ typeDefs, resolvers }) }), {
  listen: { host: "127.0.0.1", port: process.env.PORT ?? 4001 },
  context: ({ req }) => ({ user: userWith(decodeURIComponent(req.headers["user-id"] ?? "")) }),
});
console.log(`Accounts at ${url}`);

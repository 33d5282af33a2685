// A gateway over the accounts subgraph and tasktrail. It holds the key, and narrows it to the signed-in user.
import { ApolloGateway, IntrospectAndCompose, RemoteGraphQLDataSource } from "@apollo/gateway";
import { ApolloServer } from "@apollo/server";
import { startStandaloneServer } from "@apollo/server/standalone";

const {
  TASKTRAIL_KEY,
  TASKTRAIL_URL = "http://127.0.0.1:8000/graphql",
  ACCOUNTS_URL = "http://127.0.0.1:4001/",
  PORT = 4000,
} = process.env;
if (!TASKTRAIL_KEY) throw new Error("Set TASKTRAIL_KEY to a key from `tasktrail key create`.");
process.env.APOLLO_TELEMETRY_DISABLED ??= "true";

// Put your own sign-in here.
const sessions = new Map([
  ["Bearer session-1", "u1"],
  ["Bearer session-2", "u2"],
  ["Bearer session-3", "ü3"],
]);
const signedIn = (request) => sessions.get(request.headers.authorization);

class Tasktrail extends RemoteGraphQLDataSource {
  willSendRequest({ request, context }) {
    // The key never goes without a user: alone, it sees and writes everything in the organization.
    // Nor with an id that has white space at an end, which HTTP would trim to another user's.
    if (!context.userId || context.userId !== context.userId.trim()) return;
    request.http.headers.set("Authorization", `Bearer ${TASKTRAIL_KEY}`);
    // Tasktrail reads UTF-8, and Node.js sends each character of a header as one byte.
    request.http.headers.set("Tasktrail-User", Buffer.from(context.userId).toString("latin1"));
  }
}

class Accounts extends RemoteGraphQLDataSource {
  willSendRequest({ request, context }) {
    if (context.userId) request.http.headers.set("User-Id", encodeURIComponent(context.userId));
  }
}

const subgraphs = [
  { name: "accounts", url: ACCOUNTS_URL },
  { name: "tasktrail", url: TASKTRAIL_URL },
];
const gateway = new ApolloGateway({
  supergraphSdl: new IntrospectAndCompose({ subgraphs }),
  buildService: ({ name, url }) => (name === "tasktrail" ? new Tasktrail({ url, apq: true }) : new Accounts({ url })),
});

const { url } = await startStandaloneServer(new ApolloServer({ gateway, includeStacktraceInErrorResponses: false }), {
  listen: { host: "127.0.0.1", port: PORT },
  context: ({ req }) => ({ userId: signedIn(req) }),
});
console.log(`Gateway at ${url}`);

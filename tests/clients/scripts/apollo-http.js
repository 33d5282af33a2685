// Records what the guide's clients send from a page, with the preflight that a browser would make for each request.
import { gql } from "@apollo/client";
import { apolloClient } from "./apollo.js";
import { answer, given, headers } from "./given.js";
import { overEvents } from "./live.js";

const { fetch } = globalThis;
let exchanges;
globalThis.fetch = async (url, init) => {
  const sent = Object.fromEntries(new Headers(init.headers));
  const names = Object.keys(sent).filter((name) => name !== "accept");
  const asked = { "access-control-request-method": init.method, "access-control-request-headers": names.join() };
  const preflight = await fetch(url, { method: "OPTIONS", headers: { origin: given.origin, ...asked } });
  const response = await fetch(url, { ...init, headers: { origin: given.origin, ...sent } });
  exchanges.push({
    method: init.method,
    hasText: init.body ? "query" in JSON.parse(init.body) : new URL(url).searchParams.has("query"),
    status: response.status,
    names,
    headers: Object.fromEntries(response.headers),
    preflight: { status: preflight.status, ...Object.fromEntries(preflight.headers) },
  });
  return response;
};

async function recorded(request) {
  exchanges = [];
  const outcome = await request().catch((error) => ({ code: error.errors[0].extensions.code }));
  return { ...outcome, exchanges };
}

const client = apolloClient(given.url, headers);
const stranger = apolloClient(given.url, async () => ({ Authorization: "Bearer unknown" }));
const ask = (asking, text) => () => asking.query({ query: gql(text), fetchPolicy: "no-cache" });
const mutation = gql`mutation { cancelTask(id: "long") { task { status } } }`;
const events = overEvents(given.url, headers);

answer({
  first: await recorded(ask(client, '{ task(id: "long") { text } }')),
  again: await recorded(ask(client, '{ task(id: "long") { text } }')),
  stranger: await recorded(ask(stranger, '{ task(id: "long") { text } }')),
  overLimit: await recorded(ask(client, "{ tasks(first: 1001) { totalCount } }")),
  mutation: await recorded(() => client.mutate({ mutation })),
  events: await recorded(async () => ({
    replies: await Array.fromAsync(events.iterate({ query: 'subscription { task(id: "long") { status } }' })),
  })),
});

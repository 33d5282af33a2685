// Inlined into graphiql.html ahead of every other file, so the key leaves the address bar even if none of them loads.
"use strict";

const endpoint = location.origin + location.pathname;
// Several servers can share an origin, each behind its own path prefix.
const namespace = `tasktrail:${location.pathname}`;
const PATIENCE_MS = 10_000;
const element = (id) => document.getElementById(id);

// The key

function takeKeyFromLink() {
  const key = new URLSearchParams(location.hash.slice(1)).get("key");
  if (key === null) return false;
  history.replaceState(null, "", endpoint + location.search);
  sessionStorage.setItem(namespace, key.trim());
  return true;
}

function askForKey(reason) {
  element("reason").textContent = reason;
  element("no-key").hidden = false;
}

takeKeyFromLink();
// A link that differs only in its fragment loads no page. Reloading drops all that was done with the earlier key.
addEventListener("hashchange", () => takeKeyFromLink() && location.reload());
element("no-key").addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.setItem(namespace, event.target.elements.key.value.trim());
  location.reload();
});

// Requests

/** The key is added here and not shown in the Headers editor. What is typed there takes precedence. */
function withKey(typed) {
  const headers = new Headers(typed);
  const key = sessionStorage.getItem(namespace);
  if (key && !headers.has("authorization")) headers.set("authorization", `Bearer ${key}`);
  return Object.fromEntries(headers);
}

/** JSON values may hold integers that a JavaScript number would round. */
const keepDigits = (_name, value, parsed) =>
  Number.isInteger(value) && !Number.isSafeInteger(value) && parsed ? JSON.rawJSON(parsed.source) : value;

async function post(request, typed) {
  const headers = { "content-type": "application/json", ...withKey(typed) };
  const response = await fetch(endpoint, { method: "POST", headers, body: JSON.stringify(request) });
  const reply = JSON.parse(await response.text(), keepDigits);
  const refusal = reply.errors?.find((error) => error.extensions?.code === "UNAUTHENTICATED");
  if (refusal && headers.authorization) askForKey(refusal.message);
  return reply;
}

/** A socket takes its headers once, so each subscription has its own, which closes with it. */
function subscription(request, typed) {
  const client = graphqlWs.createClient({
    url: endpoint.replace(/^http/, "ws"),
    connectionParams: withKey(typed),
    jsonMessageReviver: keepDigits,
    // Subscribing again in silence would hide a gap in the changes.
    retryAttempts: 0,
  });
  const explained = (error) =>
    error instanceof Event ? [{ message: error.reason || "The connection to the server was lost." }] : error;
  return {
    subscribe: (sink) => ({
      unsubscribe: client.subscribe(request, { ...sink, error: (error) => sink.error(explained(error)) }),
    }),
  };
}

function fetcher(request, { headers, documentAST } = {}) {
  const operation = documentAST && GraphiQL.GraphQL.getOperationAST(documentAST, request.operationName);
  return (operation?.operation === "subscription" ? subscription : post)(request, headers);
}

async function organizationName() {
  if (!sessionStorage.getItem(namespace)) return askForKey("Data needs a key.");
  try {
    return (await post({ query: "{ taskViewer { organization { name } } }" })).data?.taskViewer.organization?.name;
  } catch (error) {
    askForKey(`The key could not be checked: ${error.message}.`);
  }
}

// The page

/** Tabs and past queries outlive the browser tab. Headers must not, since they may hold a key. */
function storageWithoutHeaders(firstQuery) {
  const storage = GraphiQL.createLocalStorage({ namespace });
  // GraphiQL stores the open query only once it is edited, and without it adds an empty tab at each load.
  if (!storage.getItem("graphiql:tabState")) storage.setItem("graphiql:query", firstQuery);
  const stripped = (json) =>
    JSON.stringify(JSON.parse(json, (name, value) => (name === "headers" ? undefined : value)));
  const setItem = (name, value) => storage.setItem(name, /:(queries|favorites)$/.test(name) ? stripped(value) : value);
  return Object.create(storage, { setItem: { value: setItem } });
}

async function showGraphiQL() {
  const examples = element("graphiql").dataset.examples.split(/(?<=^}\n)\n/m);
  const options = {
    fetcher,
    defaultTabs: examples.map((query) => ({ query })),
    defaultQuery: "",
    storage: storageWithoutHeaders(examples[0]),
    shouldPersistHeaders: false,
  };
  // The dialogs add a style element, and look here for the nonce that lets it pass.
  window.__webpack_nonce__ = document.querySelector("script").nonce;
  const title = ["tasktrail", await organizationName()].filter(Boolean).join(" · ");
  document.title = title;
  const logo = React.createElement(GraphiQL.Logo, null, title);
  ReactDOM.createRoot(element("graphiql")).render(React.createElement(GraphiQL, options, logo));
}

const loaded = new Set();
const missingAssets = () => [...document.querySelectorAll("[integrity]")].filter((tag) => !loaded.has(tag));

function explainMissingAssets() {
  const item = (tag) => Object.assign(document.createElement("li"), { textContent: tag.src ?? tag.href });
  element("missing").replaceChildren(...missingAssets().map(item));
  element("loading").hidden = true;
  element("no-assets").hidden = false;
}

// A network that drops packets reports no error for minutes.
const patience = setTimeout(explainMissingAssets, PATIENCE_MS);
document.addEventListener("load", (event) => loaded.add(event.target), { capture: true });
addEventListener("load", () => {
  clearTimeout(patience);
  if (missingAssets().length) explainMissingAssets();
  else showGraphiQL();
});

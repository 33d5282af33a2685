// Apollo Gateway in front of one subgraph: node gateway.mjs SUBGRAPH_URL AUTHORIZATION PORT
import { ApolloGateway, IntrospectAndCompose, RemoteGraphQLDataSource } from "@apollo/gateway";
import { ApolloServer } from "@apollo/server";
import { startStandaloneServer } from "@apollo/server/standalone";

const [url, authorization, port] = process.argv.slice(2);
const willSendRequest = ({ request }) => request.http.headers.set("authorization", authorization);
const gateway = new ApolloGateway({
  supergraphSdl: new IntrospectAndCompose({ subgraphs: [{ name: "tasks", url }] }),
  buildService: () => new RemoteGraphQLDataSource({ url, willSendRequest }),
});
await startStandaloneServer(new ApolloServer({ gateway }), { listen: { host: "127.0.0.1", port: Number(port) } });

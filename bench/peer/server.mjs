// PostGraphile over tasktrail's tables: node server.mjs DATABASE_URL PORT
import { createServer } from "node:http";
import { postgraphile } from "postgraphile";
import { makePgService } from "postgraphile/adaptors/pg";
import { grafserv } from "postgraphile/grafserv/node";
import { PostGraphileAmberPreset } from "postgraphile/presets/amber";
import { PostGraphileConnectionFilterPreset } from "postgraphile-plugin-connection-filter";

const [connectionString, port] = process.argv.slice(2);
const served = postgraphile({
  extends: [PostGraphileAmberPreset, PostGraphileConnectionFilterPreset],
  // It would offer only each index's first column for filters and orders, and that is always the organization.
  disablePlugins: ["PgIndexBehaviorsPlugin"],
  // As many connections as tasktrail has for reads and writes together.
  pgServices: [makePgService({ connectionString, schemas: ["public"], pubsub: false, poolConfig: { max: 20 } })],
  schema: { connectionFilterRelations: true },
  grafserv: { graphiql: false, watch: false, maxRequestLength: 16 * 1024 * 1024 },
}).createServ(grafserv);
const server = createServer();
await served.addTo(server);
server.listen(Number(port), "127.0.0.1");

import { auditServer } from "graphql-http";
import { answer, given } from "./given.js";

const results = await auditServer({ url: given.url });
answer(results.map(({ name, status, reason }) => ({ name, status, reason })));

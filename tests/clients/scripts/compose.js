import { composeServices } from "@apollo/composition";
import { parse } from "graphql";
import { answer, given } from "./given.js";

function compose(subgraphs) {
  const services = Object.entries(subgraphs).map(([name, sdl]) => ({ name, url: name, typeDefs: parse(sdl) }));
  const { errors, schema } = composeServices(services);
  if (errors) return { errors: errors.map((error) => error.message) };
  const types = schema.toAPISchema().objectTypes();
  return { fields: types.flatMap((type) => type.fields().map((field) => field.coordinate)) };
}

answer(Object.fromEntries(Object.entries(given).map(([name, subgraphs]) => [name, compose(subgraphs)])));

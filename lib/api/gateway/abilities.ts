import { Refusal } from '../../contract/refusal.ts';
import { abilityQuerySchema } from '../../contract/request.ts';
import { answer, json } from '../http.ts';
import { readQuery } from '../input.ts';
import type { Route } from './route.ts';
import { findTools } from './tools.ts';

export const abilities: Route = async (runtime, { event, identity }) => {
  const query = readQuery(event, abilityQuerySchema);
  if (query instanceof Refusal) return answer(query);
  const { format } = query;
  return json(await (format ? findTools(runtime, identity, query, format) : runtime.discovery.find(identity, query)));
};

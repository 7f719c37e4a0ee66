import { Refusal } from '../../contract/refusal.ts';
import { abilityQuerySchema } from '../../contract/request.ts';
import { answer, json } from '../http.ts';
import { readQuery } from '../input.ts';
import type { Route } from './route.ts';

export const abilities: Route = async ({ discovery }, { event, identity }) => {
  const query = readQuery(event, abilityQuerySchema);
  if (query instanceof Refusal) return answer(query);
  return json(await discovery.find(identity, query));
};

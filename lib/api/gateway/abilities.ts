import { Refusal } from '../../contract/refusal.ts';
import { abilityQuerySchema } from '../../contract/request.ts';
import { answer, json } from '../http.ts';
import { readQuery } from '../input.ts';
import type { Route } from './route.ts';
import { findTools } from './tools.ts';

export const abilities: Route = async (runtime, { event, identity }) => {
  const query = readQuery(event, abilityQuerySchema);
  if (query instanceof Refusal) return answer(query);
  if (query.q?.trim() && !/^\d{0,9}$/.test(query.cursor ?? '')) {
    const next = 'Send the next_cursor of the same search, or leave it out.';
    return answer(new Refusal('malformed_request', 'The cursor is not one that a search gave.', next));
  }
  const { format } = query;
  return json(await (format ? findTools(runtime, identity, query, format) : runtime.discovery.find(identity, query)));
};

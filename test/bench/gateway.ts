import type { HttpEvent } from '../../lib/api/http.ts';
import { formatProblem } from '../../lib/catalog/problem.ts';
import { readCatalogText } from '../../lib/catalog/read.ts';
import { publishCatalog } from '../../lib/cli/publish.ts';
import { createClient } from '../../lib/client/client.ts';
import { httpEvent } from '../../lib/local/http-event.ts';
import { SECRET, systemAt } from './catalog.ts';
import type { Contender } from './load.ts';
import { type System, TOKEN, wrongReply } from './system.ts';
import { openWire, request } from './wire.ts';

/** `key` is an agent's. */
export type Gateway = { url: string; key: string };

export type Calls = {
  ability: string | (() => string);
  /** Members of `params` beside order_id, as JSON with a leading comma. */
  params?: string | (() => string);
  keyed?: boolean;
  select?: string;
  /** The status of a call that is only accepted. */
  accepted?: 'queued' | 'awaiting_approval';
  /** What else must be true of a reply. */
  check?(reply: { output: Record<string, unknown>; truncated?: true }): boolean;
};

export const LOG_READ: Calls = { ability: 'read.log' };
export const RECORDED_READ: Calls = { ability: 'read.recorded' };
export const KEYED_WRITE: Calls = { ability: 'write.sync', params: ',"cents":2000', keyed: true };
export const QUEUED_WRITE: Calls = { ...KEYED_WRITE, ability: 'write.async', accepted: 'queued' };

/** Publishes the abilities and their system, sets its credential, and makes an agent's key. */
export async function furnish(
  url: string,
  adminKey: string,
  system: Pick<System, 'url'>,
  abilities: object[],
): Promise<Gateway> {
  const admin = createClient({ url, key: adminKey });
  const reading = await readCatalogText(JSON.stringify([systemAt(system.url), ...abilities]), 'bench.json');
  const { problems } = await publishCatalog(admin, reading);
  if (problems.length > 0) throw new Error(problems.map(formatProblem).join('\n'));
  await admin.setSecret(SECRET, { value: TOKEN });
  const agent = { name: 'bench', grants: ['ability:*'], writes: true, calls_per_minute: 10_000_000 };
  return { url, key: (await admin.createKey(agent)).key };
}

/** A call as API Gateway hands it to the function. */
export function callEvent({ key }: Gateway, call: object): HttpEvent {
  const rawHeaders = ['authorization', `Bearer ${key}`, 'content-type', 'application/json'];
  return httpEvent({ method: 'POST', url: '/v1/reach', rawHeaders }, Buffer.from(JSON.stringify(call)));
}

const textOf = (text: string | (() => string)): string => (typeof text === 'string' ? text : text());

export function through(
  { url, key }: Gateway,
  { ability, params = '', keyed, select, accepted, check }: Calls,
): Contender {
  const headers = `authorization: Bearer ${key}\r\n`;
  const selecting = select ? `"select":${JSON.stringify(select)},` : '';
  return async () => {
    const { send, close } = await openWire(Number(new URL(url).port));
    const call = async (id: string): Promise<void> => {
      const once = keyed ? `"idempotency_key":"${id}",` : '';
      const asked = `{"ability_id":"${textOf(ability)}",${once}${selecting}"params":{"order_id":"${id}"${textOf(params)}}}`;
      const { status, body } = await send(request('POST', '/v1/reach', headers, asked));
      const reply = JSON.parse(body);
      const right = accepted
        ? status === 202 && reply.status === accepted
        : status === 200 && reply.status === 'succeeded' && reply.output?.order_id === id;
      // A read that the ledger failed to record succeeds with a warning, and must not count as a recorded one.
      if (!right || reply.replayed || reply.warnings || check?.(reply) === false) throw wrongReply('The gateway', body);
    };
    return { call, close };
  };
}

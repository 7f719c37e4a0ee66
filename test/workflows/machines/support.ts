import { expect } from 'vitest';
import type { TestGateway } from '../../support/gateway.ts';

/** A system with `shop.do`, which `shop.undo` undoes. Both post their params. */
export function shop(url: string): object[] {
  const write = (name, rest) => ({
    ability_id: `shop.${name}`,
    description: `Does ${name}.`,
    effect: 'write',
    input_schema: { type: 'object' },
    action_template: { system: 'shop', method: 'POST', path: `/${name}`, body: '${params}' },
    ...rest,
  });
  return [
    { system: 'shop', base_url: url, private_network: true },
    write('do', { undo: { ability_id: 'shop.undo', params: { what: '${params.what}' } } }),
    write('undo', { irreversible: true }),
  ];
}

export const step = (id: string, rest = {}) => ({ id, ability_id: 'shop.do', params: { what: id }, ...rest });

export const workflow = (ability_id: string, steps: object[]) => ({
  ability_id,
  description: 'Takes several steps.',
  effect: 'write',
  input_schema: { type: 'object' },
  steps,
});

export async function start(gateway: TestGateway, ability_id: string, params = {}): Promise<string> {
  const reply = await gateway.client.reach({ ability_id, params, idempotency_key: crypto.randomUUID() });
  expect(reply.action_id, reply.summary).toBeDefined();
  return reply.action_id as string;
}

export const reaches = (gateway: Pick<TestGateway, 'client'>, id: string, status: string) =>
  expect.poll(() => gateway.client.getAction(id), { interval: 100 }).toMatchObject({ status });

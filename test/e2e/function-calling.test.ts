import { expect, test } from 'vitest';
import { createClient } from '../../lib/client/client.ts';
import { useGateway } from './support.ts';

const world = useGateway();

const input_schema = {
  type: 'object',
  properties: { 'order id': { type: 'string', minLength: 3 }, note: { type: 'string' }, id: { type: 'integer' } },
  required: ['order id'],
};

test("each format gives its provider's tool, and the model's call comes back as the ability's params", async () => {
  const s = await world.scene({ refund: { description: 'Gives money back.', input_schema }, other: {} });
  const client = createClient({ url: world.gateway.url, key: s.key });
  const tool = `${s.name}_refund`;
  const named = { name: tool, description: 'Gives money back.' };
  for (const [format, shape] of Object.entries({
    openai: {
      type: 'function',
      function: { ...named, strict: true, parameters: { required: ['order id', 'note', 'id'] } },
    },
    'openai-responses': { type: 'function', ...named, strict: true },
    anthropic: { ...named, input_schema: { required: ['order_id'] } },
    bedrock: { toolSpec: { ...named, inputSchema: { json: { required: ['order_id'] } } } },
    gemini: { ...named, parameters: { required: ['order_id'] } },
  })) {
    const page = await client.listTools({ format, q: 'money', limit: 1 });
    expect(page).toMatchObject({ abilities: [shape], ability_ids: { [tool]: s.id('refund') } });
  }
  expect((await s.get('/v1/abilities?format=other')).status).toBe(400);

  await client.callTool({ tool, arguments: '{"order id":"SO-1","note":null,"id":9007199254740993}' });
  const { action_id } = await client.callTool({ tool, arguments: { order_id: 'SO-2' }, idempotency_key: 'k' });
  expect((await s.call('refund', { 'order id': 'SO-2' }, { idempotency_key: 'k' })).body).toMatchObject({ action_id });

  const codeOf = async (call) => (await client.callTool({ tool, ...call })).error.code;
  expect(await codeOf({ arguments: { order_id: 'S' } })).toBe('invalid_params');
  expect(await client.callTool({ tool, arguments: '{"order_id":' })).toMatchObject({
    summary: expect.stringMatching(/^arguments is not (valid JSON|a JSON object)/),
    error: { code: 'malformed_request' },
  });
  expect(await codeOf({ ability_id: s.id('other') })).toBe('malformed_request');
  expect(await codeOf({ tool: 'made_up' })).toBe('unknown_ability');
  expect(s.sent('refund').map(({ text }) => text)).toEqual([
    '{"order id":"SO-1","id":9007199254740993}',
    '{"order id":"SO-2"}',
  ]);
});

test('tool names are portable and unique, and never change hands', async () => {
  const { gateway } = world;
  const { system } = await world.scene({});
  const publish = (ids, namespace) =>
    gateway.apply(
      [
        { system: 'named', base_url: system.url, private_network: true },
        ...ids.map((ability_id) => ({
          ability_id,
          description: 'Reads.',
          effect: 'read',
          scenes: ['named'],
          action_template: { system: 'named', method: 'GET', path: `/${ability_id}` },
        })),
      ],
      { prune: true, namespace },
    );
  async function names(key = gateway.adminKey) {
    const { body } = await gateway.request('GET', '/v1/abilities?format=anthropic&scene=named', { key });
    return Object.fromEntries(Object.entries(body.ability_ids).map(([name, id]) => [id, name]));
  }
  const long = 'x'.repeat(150);
  const first = [
    'refund.create',
    'a.b',
    'a_b',
    'a-b',
    `${long}.1`,
    `${long}.2`,
    'reach.call',
    'reach_more',
    '3d.print',
    '_x',
  ];
  await publish(first, 'one');
  const before = await names();
  expect(before).toMatchObject({ 'refund.create': 'refund_create', a_b: 'a_b' });

  await publish(['refund_create', before['a.b']], 'two');
  const after = await names();
  expect(after).toMatchObject(before);
  expect(Object.keys(after)).toHaveLength(first.length + 2);
  expect(await names(await gateway.key({ grants: ['ability:refund_create'] }))).toEqual({
    refund_create: after.refund_create,
  });
  for (const [id, tool] of Object.entries(after)) {
    expect(tool).toMatch(/^(?!reach_)[a-zA-Z][a-zA-Z0-9_]{0,63}$/);
    await gateway.client.callTool({ tool });
    expect(system.requests.at(-1).path).toBe(`/${id}`);
  }

  await publish(['refund-create'], 'one');
  expect((await gateway.client.callTool({ tool: 'refund_create' })).error.code).toBe('unknown_ability');
  await publish(first, 'one');
  expect(await names()).toEqual(after);
});

test('a tool that was listed before tells of a pause, and of its end', async () => {
  const s = await world.scene({ refund: { description: 'Gives money back.' } });
  const client = createClient({ url: world.gateway.url, key: s.key });
  const described = async () => (await client.listTools({ format: 'anthropic' })).abilities[0].description;
  expect(await described()).toBe('Gives money back.');
  await world.gateway.client.pause({ ability: s.id('refund') });
  expect(await described()).toBe('Gives money back.\nIt is down for now.');
  await world.gateway.client.resume({ ability: s.id('refund') });
  expect(await described()).toBe('Gives money back.');
});

import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { META } from '../../../lib/contract/tools/mcp.ts';
import { insideOneMinute, useGateway } from '../../e2e/support.ts';
import { NEW, OLD, post } from './support.ts';

const world = useGateway();
const BIG = 9007199254740993n;
const nest = (levels) => (levels === 0 ? 1 : { a: nest(levels - 1) });

describe.each([
  { version: OLD, by: 'the gateway', extra: {} },
  { version: NEW, by: 'the gateway', extra: {} },
  { version: OLD, by: 'the SDK', extra: { unusual: true } },
  { version: NEW, by: 'the SDK', extra: { unusual: true } },
])('a call on $version, answered by $by,', ({ version, extra }) => {
  const caller =
    (s) =>
    async (given, { _meta = {}, headers = {}, key = s.key } = {}) => {
      const params = { name: `${s.name}_do`, arguments: given, _meta, ...extra };
      const answer = await post(world.gateway, key, 'tools/call', params, { version, headers });
      return { ...answer.body.result.structuredContent, result: answer.body.result };
    };

  test('keeps every digit and every key, and has the reply of REST', async () => {
    const s = await world.scene({ do: {} }, (_request, response) => {
      response.writeHead(200, { 'content-type': 'application/json' }).end(`{"id":${BIG}}`);
    });
    const { result } = await caller(s)({ id: BIG }, { _meta: { idempotency_key: 'k' } });
    expect(s.sent('do')[0].text).toBe(`{"id":${BIG}}`);
    expect(result.structuredContent.output).toEqual({ id: BIG });
    expect(result.content[0].text).toContain(`"id":${BIG}`);
    expect(result.resultType).toBe(version === NEW ? 'complete' : undefined);
    const { body } = await s.call('do', { id: BIG }, { idempotency_key: 'k' });
    expect(body).toEqual({ ...result.structuredContent, replayed: true });

    await caller(s)(JSON.parse('{"__proto__":{"a":1}}'));
    expect(s.sent('do')[1].text).toBe('{"__proto__":{"a":1}}');
  });

  test('carries a user, a task and a key, and is never matched by its JSON-RPC id', async () => {
    const s = await world.scene({ do: { idempotent: true } });
    const call = caller(s);
    const headers = { 'reach-user': 'ada', 'reach-task-id': 't1', 'idempotency-key': 'k' };
    const first = await call({}, { headers });
    expect(await call({}, { headers })).toMatchObject({ action_id: first.action_id, replayed: true });
    expect((await s.get(`/v1/actions/${first.action_id}`)).body).toMatchObject({
      task_id: 't1',
      caller: { user: 'ada' },
    });
    expect((await call({}, { headers, _meta: { idempotency_key: 'other' } })).error.code).toBe('malformed_request');
    await call({});
    const { action_id } = await call({}, { _meta: { task_id: 't2' } });
    expect((await s.get(`/v1/actions/${action_id}`)).body.task_id).toBe('t2');
    expect(s.sent('do')).toHaveLength(3);
    expect((await call({}, { key: await world.gateway.key() })).error.code).toBe('forbidden');
  });

  test.each([
    ['工单 7', Buffer.from('工单 7').toString('latin1')],
    [' 工单', `=?base64?${Buffer.from(' 工单').toString('base64')}?=`],
    ['a%2Fb é', 'a%2Fb é'],
  ])('reads the task "%s" from its header', async (task_id, header) => {
    const s = await world.scene({ do: {} });
    const { action_id } = await caller(s)({}, { headers: { 'reach-task-id': header } });
    expect((await s.get(`/v1/actions/${action_id}`)).body).toMatchObject({ task_id });
  });

  test('takes an empty text for no arguments, and says what is wrong with any other that is no object', async () => {
    const s = await world.scene({ do: {} });
    expect((await caller(s)('')).status).toBe('succeeded');
    for (const [given, cause] of [
      ['{"a":', 'arguments is not valid JSON: it ends too early.'],
      [[1], 'arguments is not a JSON object.'],
    ]) {
      const params = { name: `${s.name}_do`, arguments: given, ...extra };
      const { body } = await post(world.gateway, s.key, 'tools/call', params, { version });
      expect(body.error).toEqual({ code: -32602, message: expect.stringContaining(cause) });
    }
  });

  test('has the nesting limit of REST', async () => {
    const s = await world.scene({ do: {} });
    expect((await caller(s)(nest(64))).status).toBe('succeeded');
    expect((await caller(s)(nest(65))).error.code).toBe('too_large');
  });
});

test('a call that breaks a rule of the protocol gets its error, and nothing is sent', async () => {
  const s = await world.scene({ do: {} });
  const later = { _meta: { [META.version]: '2099-01-01' } };
  for (const [status, code, options, more] of [
    [400, -32020, { headers: { 'mcp-name': 'reach_read' } }],
    [400, -32020, { headers: { 'mcp-name': undefined } }],
    [400, -32020, { headers: { 'mcp-method': 'tools/list' } }],
    [400, -32020, { headers: { 'mcp-method': undefined } }],
    [400, -32020, { headers: { 'mcp-protocol-version': undefined } }],
    [400, -32020, { headers: { 'mcp-protocol-version': OLD } }],
    [400, -32022, { headers: { 'mcp-protocol-version': '2099-01-01' } }, later],
    [400, -32602, {}, { _meta: { [META.capabilities]: undefined } }],
    [400, -32602, { version: OLD, headers: { 'mcp-protocol-version': NEW } }],
    [400, -32000, { version: '1999-01-01' }],
    [200, -32602, {}, { arguments: [] }],
    [415, -32000, { headers: { 'content-type': 'text/plain' } }],
    [403, -32000, { headers: { origin: 'https://elsewhere.example' } }],
    [403, -32000, { headers: { origin: 'http://rebound.example', host: 'rebound.example' } }],
    [403, -32000, { headers: { origin: 'null' } }],
    [413, -32000, {}, { arguments: { text: 'x'.repeat(1024 * 1024) } }],
    [413, -32000, {}, { arguments: nest(300) }],
  ]) {
    const answer = await post(world.gateway, s.key, 'tools/call', { name: `${s.name}_do`, ...more }, options);
    expect([answer.status, answer.body.error?.code], JSON.stringify(options)).toEqual([status, code]);
  }
  const raw = async (body) => (await world.gateway.request('POST', '/mcp', { body })).body.error.code;
  expect([await raw('{'), await raw('[]'), await raw('{}')]).toEqual([-32700, -32600, -32600]);
  expect((await post(world.gateway, null, 'tools/list', {})).headers['www-authenticate']).toBe('Bearer');
  expect((await world.gateway.request('GET', '/mcp')).status).toBe(405);
  expect((await post(world.gateway, s.key, 'tools/list', { cursor: 'made up' })).body.error.code).toBe(-32602);
  expect((await post(world.gateway, s.key, 'tasks/get', { taskId: 'act_1' })).body.error.code).toBe(-32021);
  expect(s.sent('do')).toEqual([]);
});

test('a listed schema keeps its digits, and asks for no headers', async () => {
  const id = { type: 'integer', maximum: 'BIG', 'x-mcp-header': 'Id' };
  const s = await world.scene({});
  const ability = {
    ability_id: s.id('do'),
    description: 'Does.',
    effect: 'write',
    input_schema: { properties: { id, any: true } },
  };
  const action_template = { system: s.name, method: 'POST', path: '/', body: '${params}' };
  await world.gateway.apply(JSON.stringify({ ...ability, action_template }).replace('"BIG"', String(BIG)));
  for (const version of [OLD, NEW]) {
    const { tools } = (await post(world.gateway, s.key, 'tools/list', {}, { version })).body.result;
    expect(tools.at(-1).inputSchema.properties).toEqual({
      id: { type: 'integer', description: `maximum: ${BIG}` },
      any: {},
    });
  }
});

test("calls share the key's limit with REST, and looking uses none of it", async () => {
  const s = await world.scene({ do: { effect: 'read' } });
  const key = await s.newKey({ calls_per_minute: 2 });
  const call = async (name) => (await post(world.gateway, key, 'tools/call', { name })).body.result;
  await insideOneMinute();
  await Promise.all([call('reach_search'), post(world.gateway, key, 'tools/list', {}), s.call('do', {}, { key })]);
  expect((await call(`${s.name}_do`)).isError).toBe(false);
  expect((await call(`${s.name}_do`)).structuredContent.error.code).toBe('rate_limited');
});

test('what is thrown goes to the log, and not to the caller', async () => {
  const broken = await world.gateway.instance({
    env: { REACH_LEDGER_TABLE: 'no-such-table' },
    worker: false,
    sweeper: false,
  });
  const { action_id } = (await (await world.scene({ do: {} })).call('do')).body;
  const _meta = { [META.capabilities]: { extensions: { 'io.modelcontextprotocol/tasks': {} } } };
  const status = await post(broken, broken.adminKey, 'tools/call', { name: 'reach_status', arguments: { action_id } });
  const task = await post(broken, broken.adminKey, 'tasks/get', { taskId: action_id, _meta });
  expect(status.body.result).toMatchObject({ isError: true, structuredContent: { error: { code: 'interrupted' } } });
  expect(task.body.error).toEqual({ code: -32603, message: expect.stringMatching(/^The gateway failed while/) });
  expect(status.text + task.text).not.toMatch(/not found/i);
  expect(broken.logs.join()).toMatch(/gateway_error.*not found/i);
});

test('the gateway loads the SDK only when it needs it', () => {
  const loaded = new Set([join(import.meta.dirname, '../../../dist/functions/gateway/index.mjs')]);
  let code = '';
  for (const file of loaded) {
    const text = readFileSync(file, 'utf8');
    for (const [, path] of text.matchAll(/(?:from|^import) "(\.[^"]+)"/gm)) loaded.add(join(dirname(file), path));
    code += text;
  }
  expect(code.includes('function plainCall(')).toBe(true);
  expect(code.includes('node_modules/@modelcontextprotocol')).toBe(false);
});

test('a subscription ends at once, since a function cannot hold a stream', async () => {
  const { gateway } = world;
  const _meta = { [META.capabilities]: { extensions: { 'io.modelcontextprotocol/tasks': {} } } };
  const notifications = { toolsListChanged: true, resourceSubscriptions: ['a://b'], taskIds: ['act_1'] };
  const { status, text } = await post(gateway, gateway.adminKey, 'subscriptions/listen', { notifications, _meta });
  expect([status, text]).toEqual([200, expect.stringContaining('"resultType":"complete"')]);
});

import { afterAll, beforeAll, expect, test } from 'vitest';
import { ability, folderWith, system, write } from '../catalog/support.ts';
import { startGateway, type TestGateway } from '../support/gateway.ts';
import { startSystem } from '../support/system.ts';
import { cli, cliAt } from './support.ts';

const HOSTILE = 'ok\u001b[2J\u009b1A\u202e\nrequest GET /harmless';
const typed = { id: { type: 'string' }, n: { type: 'integer' }, on: { type: 'boolean' }, tags: { type: 'array' } };

let gateway: TestGateway;
let orders: Awaited<ReturnType<typeof startSystem>>;
let agent: string;
let isDown = true;
const reach = cliAt(() => gateway);
const ask = (ability_id, params, more = {}) =>
  gateway.request('POST', '/v1/reach', { key: agent, body: { ability_id, params, ...more } }).then(({ body }) => body);
const sent = (path) => orders.requests.filter((request) => request.path === path);

beforeAll(async () => {
  gateway = await startGateway();
  orders = await startSystem(({ path, body }, response) => {
    if (path === '/orders/hostile') return { note: HOSTILE };
    if (path === '/orders/long') return { items: Array.from({ length: 5000 }, (_, at) => at) };
    const status = { '/orders/no': 422, '/orders/lost': 500, '/flaky': isDown && 422 }[path];
    if (!status) return { got: body ?? null };
    response.writeHead(status).end();
  });
  const undo = { ability_id: 'refund.create', params: { id: 'undone' } };
  await gateway.apply([
    system({ base_url: orders.url, private_network: true, circuit_breaker: false }),
    ability({ summary: 'Note: ${response.body}', scenes: ['support'] }),
    write(),
    write({ ability_id: 'echo', input: typed, idempotent: true }, { path: '/echo', body: '${params}' }),
    write({ ability_id: 'later', delivery: 'async', undo }),
    write({ ability_id: 'large', approval: true }, { body: { amount: '${params.amount}' } }),
    write({ ability_id: 'flaky', on_failure: ['escalate'] }, { path: '/flaky' }),
  ]);
  agent = await gateway.key({ name: 'bot', grants: ['*'], writes: true });
});
afterAll(() => Promise.all([gateway.stop(), orders.stop()]));

test('abilities lists what the key may run', async () => {
  expect((await reach('abilities')).out).toMatch(/^order\.get +read +available +id \[amount\] +Looks an order up\.$/m);
  expect((await reach('abilities --scene support --json')).json.abilities).toMatchObject([{ ability_id: 'order.get' }]);
});

test("each --param is typed by the ability's schema, and large integers keep every digit", async () => {
  const { json } = await reach(
    'call echo --param id=12 --param n=12345678901234567890 --param on=true --param tags=["a=b"] --json',
  );
  expect(json.output.got).toEqual({ id: '12', n: 12345678901234567890n, on: true, tags: ['a=b'] });
});

test('an amount is never rounded on its way', async () => {
  const amount = '123456789012345.678';
  for (const option of [`--params {"tags":[${amount}]}`, `--param tags=[${amount}]`]) {
    expect((await reach(`call echo ${option}`)).out).toContain(`[${amount}]`);
  }
});

test('--params comes inline, from a file or from standard input, and --param overrides it', async () => {
  const text = '\uFEFF{"id":"甲","n":1}\r\n';
  const options = { cwd: folderWith({ 'p.json': text }), input: text };
  for (const source of [text.trim(), '@p.json', '-']) {
    const { json } = await reach(`call echo --params ${source} --param n=2 --json`, options);
    expect(json.output.got).toEqual({ id: '甲', n: 2 });
  }
  expect(await reach('call echo --params [1]')).toMatchObject({ code: 2, err: expect.stringContaining('JSON object') });
});

test.each([
  ['order.get --param id=1', 0, 'succeeded: '],
  ['refund.create --param id=dry --dry-run', 0, '/orders/dry'],
  ['order.gte', 1, 'similar  order.get'],
  ['order.get --param id=1 --param amount=much', 1, 'amount must be'],
  ['refund.create --param id=no', 1, 'failed: '],
  ['refund.create --param id=lost', 1, 'unknown: '],
  ['later --param id=1', 0, 'queued: '],
  ['later --param id=2 --wait', 0, 'succeeded: '],
  ['later --param id=no --wait 60', 1, 'failed: '],
])('call %s exits with %i', async (line, code, shown) => {
  expect(await reach(`call ${line}`)).toMatchObject({ code, out: expect.stringContaining(shown) });
  expect(sent('/orders/dry')).toEqual([]);
});

test('a call with a key is made once, and its labels are recorded', async () => {
  const line = 'call refund.create --param id=once --idempotency-key k1 --intent why --task t1 --user ann --json';
  const { action_id } = (await reach(line)).json;
  expect((await reach(line)).json).toMatchObject({ action_id, replayed: true });
  expect(sent('/orders/once')).toHaveLength(1);
  const shown = (await reach(`actions show ${action_id} --json`)).json;
  expect(shown).toMatchObject({ intent: 'why', task_id: 't1', caller: { user: 'ann' } });
  expect((await reach('actions --user ann --since 1h')).out).toMatch(new RegExp(`^ACTION.*\\n${action_id} .*\\n$`));
});

test('output that was cut is read by path and page', async () => {
  const { action_id } = await ask('order.get', { id: 'long' });
  expect(await reach(`actions output ${action_id} --path items --offset 4000 --limit 2`)).toMatchObject({
    out: '[4000,4001]\n',
    err: expect.stringContaining('--offset 4002'),
  });
});

test('text from agents and systems cannot control the terminal or forge a line', async () => {
  const { action_id } = await ask('large', { id: 'x' }, { intent: HOSTILE });
  const outputs = [await reach('call order.get --param id=hostile'), await reach('approvals'), await reach('actions')];
  const asJson = await reach(`actions show ${action_id} --json`);
  for (const { out } of [...outputs, asJson]) expect(out.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u202e]/u);
  expect(outputs[1].out).toContain('ok\\u001b[2J\\u009b1A\\u202e\\nrequest GET /harmless');
  expect(asJson.json.intent).toBe(HOSTILE);
  expect((await reach(`actions cancel ${action_id}`)).out).toMatch(/^cancelled: /);
});

test('an approver sees who asked, why and what will be sent, and decides', async () => {
  const first = await ask('large', { id: 'yes', amount: 900 }, { intent: 'The parcel was lost' });
  const second = await ask('large', { id: 'never', amount: 901 });
  const { out } = await reach('approvals');
  for (const text of [
    'bot (tenant default)',
    'The parcel was lost',
    `POST ${orders.url}/orders/yes`,
    '{"amount":900}',
  ]) {
    expect(out).toContain(text);
  }
  expect((await reach(`approvals approve ${first.action_id}`, { key: agent })).code).toBe(1);
  expect((await reach(`approvals approve ${first.action_id} --comment fine --wait --json`)).json).toMatchObject({
    status: 'succeeded',
    decisions: [{ comment: 'fine' }],
  });
  expect((await reach(`approvals reject ${second.action_id}`)).code).toBe(0);
  expect((await reach(`approvals approve ${second.action_id}`)).code).toBe(1);
  expect([sent('/orders/yes').length, sent('/orders/never').length]).toEqual([1, 0]);
});

test('hundreds of actions are resolved by filter, after a preview that changes nothing', async () => {
  const since = new Date().toISOString();
  for (let batch = 0; batch < 21; batch++) {
    await Promise.all(
      Array.from({ length: 10 }, (_, at) => ask('refund.create', { id: 'lost', amount: batch * 10 + at })),
    );
  }
  const line = `actions resolve --outcome failed --agent bot --since ${since}`;
  expect((await reach(line)).out).toContain('210 actions would be resolved as failed. Add --yes');
  expect(await reach(`${line} --yes --json`)).toMatchObject({ code: 0, json: { count: 210, done: 210 } });
  expect((await reach(`${line} --json`)).json).toMatchObject({ preview: true, count: 0 });
});

test('escalated actions are retried by filter, and one that cannot be fails the command', async () => {
  const ids = [(await ask('flaky', { id: '1' })).action_id, (await ask('flaky', { id: '2' })).action_id];
  isDown = false;
  expect((await reach('actions retry --ability flaky --yes')).out).toContain('2 of 2 actions retried.');
  for (const id of ids) expect((await reach(`actions show ${id} --wait`)).out).toMatch(/^succeeded: /);
  expect(await reach(`actions cancel ${ids.join(' ')} --json`)).toMatchObject({ code: 1, json: { count: 2, done: 0 } });
});

test('an action is undone once', async () => {
  const { action_id } = (await reach('call later --param id=3 --wait --json')).json;
  for (const _ of [1, 2]) expect((await reach(`actions undo ${action_id}`)).code).toBe(0);
  expect(sent('/orders/undone')).toHaveLength(1);
});

test('an id alone does not retry what a person closed, and --status says what was seen', async () => {
  isDown = true;
  const { action_id } = await ask('flaky', { id: 'closed' });
  isDown = false;
  expect((await reach(`actions resolve ${action_id} --outcome failed --status unknown`)).out).toContain('not unknown');
  expect((await reach(`actions resolve ${action_id} --outcome failed`)).code).toBe(0);
  expect(await reach(`actions retry ${action_id}`)).toMatchObject({
    code: 1,
    out: expect.stringContaining('add --status failed'),
  });
  expect((await reach(`actions retry ${action_id} --status failed`)).out).toMatch(/^succeeded: /);
});

test('a list takes --status more than once', async () => {
  const task_id = 'several';
  for (const id of ['1', 'no', 'lost']) await ask('refund.create', { id, amount: 9001 }, { task_id });
  const { json } = await reach(`actions --task ${task_id} --status failed --status unknown --json`);
  expect(json.actions.map(({ status }) => status)).toEqual(['unknown', 'failed']);
});

test.each(['revisions', 'actions', 'graph absent'])(
  '%s loads neither fetch nor the schemas of a catalog',
  async (line) => {
    const report = `process.on('exit', () => console.log(JSON.stringify({
    fetch: process.moduleLoadList.some((name) => name.includes('undici')),
    zod: '__zod_globalRegistry' in globalThis,
  })))`;
    const NODE_OPTIONS = `--import=data:text/javascript,${encodeURIComponent(report)}`;
    const { out, err } = await cli(line, {
      env: { REACH_URL: gateway.url, REACH_KEY: gateway.adminKey, NODE_OPTIONS },
    });
    expect(err).not.toContain('gateway');
    expect(JSON.parse(out.trim().split('\n').at(-1))).toEqual({ fetch: false, zod: false });
  },
);

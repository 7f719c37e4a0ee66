import { beforeAll, expect, test } from 'vitest';
import { readNumber } from '../../lib/base/numbers.ts';
import { useGateway } from './support.ts';

const world = useGateway();
const ROWS = Array.from({ length: 2000 }, (_, id) => ({
  id,
  state: id % 50 === 0 ? 'stale' : 'open',
  total: 0.1,
  email: `u${id}@example.com`,
  salary: 7,
  ...(id === 1999 && { note: null }),
}));
const STALE = "output.items.filter(i, i.state == 'stale').map(i, i.id)";
const READ = { effect: 'read' };

let scene: Awaited<ReturnType<typeof world.scene>>;

beforeAll(async () => {
  scene = await world.scene(
    {
      list: READ,
      logged: { ...READ, audit: 'log' },
      queued: { ...READ, delivery: 'async' },
      flow: { ...READ, steps: [{ id: 'all', ability_id: '@list' }], output: '${steps.all.output}' },
      part: READ,
      one: READ,
      masked: { ...READ, redact: { fields: ['email'] }, visible_to: { salary: 'hr:salary' } },
      write: {},
    },
    ({ path }) => (path === '/one' ? { id: 9007199254740993n } : { items: ROWS, has_more: path === '/part' }),
  );
});

const select = async (short, text, more = {}) => (await scene.call(short, {}, { select: text, ...more })).body;
const stored = (id, text?, query = '', key?) =>
  scene.get(`/v1/actions/${id}/output?${text ? `select=${encodeURIComponent(text)}` : ''}${query}`, key);

test.each([
  ['list', 'output.items.map(i, i.total).sum()', 200],
  ['logged', `${STALE}.size()`, 40],
  ['list', 'output.items.sortBy(i, -i.id).slice(0, 2).map(i, i.id)', [1999, 1998]],
  ['list', "{'states': output.items.map(i, i.state).distinct()}", { states: ['stale', 'open'] }],
  ['list', "now > timestamp('2020-01-01T00:00:00Z')", true],
  ['one', 'output.id + 2', readNumber('9007199254740995')],
])('%s with the select %s gives its value', async (short, text, value) => {
  const reply = await select(short, text);
  expect(reply).toMatchObject({ status: 'succeeded', output: value });
  for (const key of ['truncated', 'omitted', 'shape', 'next', 'warnings']) expect(reply).not.toHaveProperty(key);
});

test.each(['queued', 'flow'])('the select of %s applies when it has ended, for its caller alone', async (short) => {
  const { action_id } = await select(short, `${STALE}.size()`);
  expect(await scene.reaches(action_id, 'succeeded')).toMatchObject({ truncated: true });
  expect((await scene.get(`/v1/actions/${action_id}`)).body.output).toBe(40);
});

test('a cut reply shows its shape, and the stored output takes a select without another call', async () => {
  const reply = (await scene.call('list')).body;
  expect(reply.shape).toBe(
    '{items: [{id: number, state: string, total: number, email: string, salary: number, note?: null}], has_more: boolean}',
  );
  expect(reply.next).toContain('select');
  const sent = scene.system.requests.length;
  expect((await stored(reply.action_id, STALE, '&offset=38')).body).toMatchObject({ value: [1900, 1950], total: 40 });
  expect(scene.system.requests).toHaveLength(sent);
});

test('a large selected value is cut and paged, and a further select starts from the whole', async () => {
  const { action_id, omitted } = await select('list', 'output.items.map(i, i.email)');
  expect(omitted).toMatchObject([{ path: '', total: 2000 }]);
  expect((await stored(action_id, undefined, '&offset=1999')).body.value).toEqual(['u1999@example.com']);
  expect((await stored(action_id, 'output.has_more')).body.value).toBe(false);
});

test('a total of a partial list says so', async () => {
  const reply = await select('part', 'output.items.size()');
  expect(reply).toMatchObject({ output: 2000, more: {}, warnings: [expect.stringContaining('only a part')] });
  expect((await stored(reply.action_id, `${STALE}.sum()`)).body.warnings).toEqual(reply.warnings);
});

test('a select sees only what its caller may, and cannot test a guess', async () => {
  for (const guess of ['u1@example.com', 'nobody@example.com']) {
    const reply = await select('masked', `output.items.filter(i, i.email == '${guess}').size()`);
    expect(reply).toMatchObject({ output: 0, warnings: [expect.stringContaining('masked')] });
  }
  const salaries = 'output.items.filter(i, has(i.salary)).map(i, i.salary).sum()';
  expect((await select('masked', salaries)).output).toBe(0);
  const key = await scene.newKey({ grants: [`ability:${scene.name}.*`, 'hr:salary'] });
  const { output, action_id } = await select('masked', salaries, { key });
  expect(output).toBe(14_000);
  const overseer = await scene.newKey({ role: 'approver' });
  expect((await stored(action_id, salaries, '', overseer)).body.value).toBe(0);
});

test('a select goes on past a masked value that it reads inside && or ||', async () => {
  const reply = await select('masked', "output.items.filter(i, i.email != '' && i.id < 3).size()");
  expect(reply).toMatchObject({ output: 3, warnings: [expect.stringContaining('masked')] });
});

test('a select sees the mask of a policy that came after the read', async () => {
  const own = await world.scene({ list: READ }, () => ROWS);
  const { action_id } = (await own.call('list', {}, { select: 'output[1].email' })).body;
  await world.gateway.apply([
    { policy: own.name, applies_to: `ability.system == '${own.name}'`, redact: { fields: ['email'] } },
  ]);
  for (const rest of ['', '/output', '/output?select=output[2].email']) {
    const { status, text } = await own.get(`/v1/actions/${action_id}${rest}`);
    expect([status, text.includes('@example.com')]).toEqual([200, false]);
  }
});

test.each([
  ['output.items.filter(i, i.id = 3)', 'syntax error'],
  ['${output.items}', 'takes no ${…}'],
  ['items.size()', 'did you mean output.items?'],
  ['caller.claims', 'has only output and now'],
  ['output.items.summ()', 'did you mean sum?'],
  [`${'('.repeat(1900)}1${')'.repeat(1900)}.x(`, 'not a valid expression'],
])('a faulty select is refused before the read: %.40s', async (text, cause) => {
  const sent = scene.system.requests.length;
  const { status, body } = await scene.call('list', {}, { select: text });
  expect([status, body.error.code, body.summary]).toEqual([400, 'invalid_params', expect.stringContaining(cause)]);
  expect(scene.system.requests).toHaveLength(sent);
});

test.each([
  ['output.rows.size()', 'output.rows is absent'],
  ['output.items.map(i, i.amount).sum()', 'has no entry "amount"'],
  ['output.items.map(a, output.items.map(b, a.id + b.id))', 'too much work'],
  ['output.items.map(a, output)', 'too much work'],
])('a select that fails on the output names the cause and the shape: %s', async (text, cause) => {
  const { status, body } = await scene.call('list', {}, { select: text });
  expect([status, body.summary]).toEqual([400, expect.stringContaining(cause)]);
  expect(body.error.next).toContain('{items: [{id: number');
  expect((await stored(body.action_id, 'output.items.size()')).body.value).toBe(2000);
});

test('a write takes no select, but its stored output does', async () => {
  expect(await select('write', 'output.has_more')).toMatchObject({ summary: 'select is only for reads.' });
  expect(scene.sent('write')).toEqual([]);
  expect((await stored((await scene.call('write')).body.action_id, `${STALE}.max()`)).body.value).toBe(1950);
});

test('other selects of one read are no loop, and no repeat of its key', async () => {
  for (let at = 0; at < 6; at++) {
    expect(await select('list', `output.items[${at}].id`, { task_id: 't' })).toMatchObject({ output: at });
  }
  const keyed = (text) => select('list', text, { idempotency_key: 'k' });
  await keyed('output.has_more');
  expect(await keyed('output.has_more')).toMatchObject({ output: false, replayed: true });
  const other = await keyed(STALE);
  expect(other.error.code).toBe('idempotency_mismatch');
  expect(other.summary).toContain('params or select');
});

test("MCP's tools take a select", async () => {
  const tool = async (name, args) => {
    const body = { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name, arguments: args } };
    const headers = { accept: 'application/json, text/event-stream' };
    return (await world.gateway.request('POST', '/mcp', { key: scene.key, body, headers })).body.result;
  };
  const read = await tool('reach_read', { ability_id: scene.id('list'), select: `${STALE}.size()` });
  const { output, action_id } = read.structuredContent;
  expect(output).toBe(40);
  expect((await tool('reach_output', { action_id, select: `${STALE}.min()` })).structuredContent.value).toBe(0);
  expect((await tool('reach_output', { action_id, select: 'output.x' })).isError).toBe(true);
});

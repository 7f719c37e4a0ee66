import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { ADMIN_ROUTES } from '../../../lib/api/admin/api.ts';
import { ability, OUTAGE, refusal, system, useAdmin } from './harness.ts';

const admin = useAdmin();

const IN_NAMESPACE = {
  'GET /v1/admin/catalog': {},
  'POST /v1/admin/catalog/documents': { keys: [] },
  'POST /v1/admin/catalog/clashes': { ability_ids: [] },
  'POST /v1/admin/catalog/batches': { documents: [system()] },
  'POST /v1/admin/catalog/commit': { base: 0 },
  'POST /v1/admin/catalog/rollback': { revision: 0 },
  'POST /v1/admin/catalog/embeddings': {},
  'GET /v1/admin/catalog/revisions': {},
  'PUT /v1/admin/secrets/{name}': { value: 'v' },
  'GET /v1/admin/secrets': {},
  'GET /v1/admin/proposals': {},
  'POST /v1/admin/pause': { writes: true },
  'POST /v1/admin/resume': { writes: true },
  'GET /v1/admin/pauses': {},
};
const FOR_KEYS = ['POST /v1/admin/keys', 'GET /v1/admin/keys', 'DELETE /v1/admin/keys/{name}'];
const FOR_PROPOSALS = [
  'GET /v1/admin/proposals/{system}',
  ...['', '/parts', '/accept', '/reject'].map((verb) => `POST /v1/admin/proposals/{system}${verb}`),
];
const ROUTES = [...Object.keys(IN_NAMESPACE), ...FOR_PROPOSALS, ...FOR_KEYS];

async function send(route: string, key: string, fields: object | string = {}) {
  const [method, path] = route.replace(/\{\w+\}/, 'x').split(' ');
  const body = typeof fields === 'string' ? fields : JSON.stringify(fields);
  const headers = { authorization: `Bearer ${key}` };
  const response = await (method === 'GET'
    ? fetch(`${admin.url}${path}?${new URLSearchParams(fields)}`, { headers })
    : fetch(admin.url + path, { method, headers, body }));
  return { status: response.status, text: await response.text() };
}

const keyOf = async (role: string, namespace?: string) =>
  (await admin.client.createKey({ name: admin.unique(role), role, namespace })).key;

test('the manual lists every route', () => {
  const manual = readFileSync(new URL('../../../docs/reference/admin-api.md', import.meta.url), 'utf8');
  for (const route of Object.keys(ADMIN_ROUTES)) expect(manual).toContain(`\`${route}\``);
});

test('strangers, agents and approvers may use no route, and publishers none for keys', async () => {
  const [agent, approver, publisher] = [await keyOf('agent'), await keyOf('approver'), await keyOf('publisher')];
  for (const route of ROUTES) {
    const answers = await Promise.all(['', 'wrong', agent, approver].map((key) => send(route, key)));
    expect(answers.map(({ status }) => status)).toEqual([401, 401, 403, 403]);
  }
  for (const route of FOR_KEYS) expect((await send(route, publisher)).status).toBe(403);
});

test.each(['publisher', 'admin'])('the role %s works in its own namespace and no other', async (role) => {
  const key = await keyOf(role, role);
  for (const [route, fields] of Object.entries(IN_NAMESPACE)) {
    expect([route, (await send(route, key, fields)).status]).toEqual([route, 200]);
    expect([route, (await send(route, key, { ...fields, namespace: 'default' })).status]).toEqual([route, 403]);
  }
});

test("a publisher's catalog goes to its own namespace, and it cannot read another's documents", async () => {
  await admin.apply([system(), ability('private')], { namespace: 'theirs' });
  const client = await admin.clientWith({ role: 'publisher', namespace: 'ours' });
  expect(await admin.apply([system()], {}, client)).toMatchObject({ namespace: 'ours', published: true });
  const { documents } = await client.getDocuments({ keys: ['ability:private', 'system:orders'] });
  expect(documents).toMatchObject([null, { system: 'orders' }]);
});

test('a namespace in the query of a change is refused, not ignored', async () => {
  expect((await send('POST /v1/admin/catalog/rollback?namespace=theirs', admin.adminKey)).status).toBe(400);
});

test.each([
  ['a name with a slash', 'a/b', 'v'],
  ['an empty value', 'token', ''],
  ['a value past 64 KB', 'token', '退'.repeat(22_000)],
])('a secret with %s is refused', async (_, name, value) => {
  expect(await refusal(admin.client.setSecret(name, { value }))).toMatchObject({ code: 'malformed_request' });
});

test("each change is one log line, and a secret's value is in no line and no answer", async () => {
  const start = admin.logs.length;
  const namespace = 'logged';
  const answers = [
    await admin.apply([system()], { namespace }),
    await admin.apply([system()], { namespace }),
    await admin.client.setSecret('token', { namespace, value: 'hunter2' }),
    await send('PUT /v1/admin/secrets/token', admin.adminKey, '{"value": hunter2}'),
    await send('PUT /v1/admin/secrets/token', admin.adminKey, { value: ['hunter2'] }),
    await admin.client.listSecrets({ namespace }),
    await admin.client.pause({ namespace, system: 'orders' }),
    await admin.client.resume({ namespace, system: 'orders' }),
    await admin.client.rollback({ namespace, revision: 0 }),
    await admin.client.createKey({ name: 'brief' }),
    await admin.client.revokeKey('brief'),
  ];
  const changes = ['publish', 'secret_set', 'pause', 'resume', 'rollback', 'key_created', 'key_revoked'];
  expect(admin.logs.slice(start).map((line) => JSON.parse(line))).toMatchObject(
    changes.map((change) => ({ event: 'admin_change', change, by: 'admin' })),
  );
  expect(JSON.stringify([answers, admin.logs])).not.toContain('hunter2');
});

test.each([
  ['an error from AWS', OUTAGE, 503, 'unavailable'],
  ['no answer from AWS', undefined, 503, 'unavailable'],
  ['a damaged item', { status: 200, body: { Item: { state: { S: '{' } } } }, 500, 'internal_error'],
])('%s gives a JSON answer and a log line', async (_, answer, status, code) => {
  admin.aws.meddle = async ({ operation }, forward) => (operation === 'GetItem' ? answer : forward());
  const failed = await refusal(admin.client.getOutlines());
  const line = JSON.parse(admin.logs.at(-1));
  expect(line).toMatchObject({ event: 'admin_error', path: '/v1/admin/catalog' });
  await expect(admin.client.getOutlines()).rejects.toMatchObject({ reply: { status: 'unknown', error: { code } } });
  expect(failed).toMatchObject({ status, code, next: expect.stringContaining(line.request_id) });
});

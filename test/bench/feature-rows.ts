import { randomUUID } from 'node:crypto';
import { range, rowsOf, type Scene, step } from './feature-scene.ts';

/** What is timed, and before it what it needs: `once` for all calls, or `each` for one. It is given what they made. */
export type Row = [
  name: string,
  run: (scene: Scene, made: string) => Promise<unknown>,
  needs?: { once?: (scene: Scene) => Promise<string>; each?: (scene: Scene) => Promise<string> },
];

const OK = '"succeeded"';
const unkeyed = { idempotency_key: undefined };
const items = ({ n }: Scene) => ({ at: randomUUID(), items: range(n, (at) => at) });
const fields = ({ n }: Scene) => Object.fromEntries(range(10 * n, (at) => [`k${at}`, `value ${at}`]));
const counted = (id: string) => (s: Scene) => s.reach(id, unkeyed, `"count":${100 * s.n}`);
const hourAgo = () => new Date(Date.now() - 3_600_000).toISOString();
const later = (s: Scene) => s.reach('write', { run_at: new Date(Date.now() + 3_600_000).toISOString() }, '"queued"');
const hold = (s: Scene) => s.reach('held', {}, '"awaiting_approval"');
const written = (s: Scene) => s.reach('write');
const listed = (s: Scene) => s.reach('rows');
const upload = async (s: Scene) => JSON.parse(await s.send('POST /v1/files', 'file_id', rowsOf(100 * s.n))).file_id;
const steps = (s: Scene) => range(s.n / 2, (at) => step(`s${at}`));
const loop = (s: Scene) => [
  step('each', { for_each: JSON.stringify(range(s.n, () => randomUUID())), params: { at: '${item}' } }),
];

/** Starts a workflow or a plan, and gives its id once it has succeeded. */
async function ended(s: Scene, start: () => Promise<string>): Promise<string> {
  const [, answer] = await Promise.all([s.hears('ended'), start()]);
  const [id] = /act_\w+/.exec(answer) as string[];
  await s.send(`GET /v1/actions/${id}`, `{"status":${OK}`);
  return id;
}
const workflow = (id: string) => (s: Scene) => ended(s, () => s.reach(id, { params: items(s) }, 'act_'));
const plan = (make: typeof steps) => (s: Scene) => ended(s, () => s.send('POST /v1/plans', 'act_', { steps: make(s) }));

/** A task of n calls. */
const task = (id: string, expected?: string) => async (s: Scene) => {
  const task_id = randomUUID();
  for (let at = 0; at < s.n; at++) await s.reach(id, { task_id }, expected);
  return task_id;
};
const context = async (s: Scene) => s.send('PUT /v1/tasks/known/context', 'k0', fields(s));

async function publish(s: Scene, document: object): Promise<void> {
  const { revision } = await s.admin.getOutlines();
  const { batch } = await s.admin.uploadBatch({ documents: [document] });
  await s.admin.commit({ base: revision, batches: [batch] });
}
const changed = () => ({
  ability_id: 'f.changed',
  description: `Looks up ${randomUUID()}.`,
  effect: 'read',
  action_template: { system: 'orders', method: 'GET', path: '/one' },
});

export const PLAIN_READ: Row = ['audit: log read', (s) => s.reach('log')];

// biome-ignore format: one line for each row
export const ROWS: Row[] = [
  ['keyed write', written],
  ['read with a JWT', (s) => s.reach('log', {}, OK, 'token')],
  ['read with a JWT of n groups', (s) => s.reach('log', {}, OK, 'member')],
  ['write under n/5 policies', (s) => s.reach('ruled')],
  ["write under n/10 policies' quotas", (s) => s.reach('metered')],
  ['write under five quotas', (s) => s.reach('quota')],
  ['tagged read in a task of n', (s, task_id) => s.reach('tagged', { task_id }), { once: task('tagged') }],
  ['write under a history rule', (s, task_id) => s.reach('outbound', { task_id }), { once: task('tagged') }],
  ['write with n/10 checks', (s) => s.reach('checked')],
  ['write with a fact of n lookups', (s) => s.reach('looped', { params: items(s) })],
  ['storing a context of 10 n values', context],
  ['read that takes one of them', (s) => s.reach('context', { task_id: 'known', params: { other: randomUUID() } }), { once: context }],
  ['dry run', (s) => s.reach('write', { dry_run: true }, '"dry_run"')],
  ['replayed write', (s) => s.reach('write', { params: { at: 1 }, idempotency_key: 'again' })],
  ['refusal by a policy', (s) => s.reach('ruled', { params: { cents: 5000 } }, '"refused"')],
  ['refusal without a grant', (s) => s.reach('read', {}, '"refused"', 'narrow')],
  ['unknown ability', (s) => s.reach(`reed_order_${randomUUID().slice(0, 4)}`, {}, 'unknown_ability')],
  ['unknown tool, MCP', (s) => s.tool(`reed_order_${randomUUID().slice(0, 4)}`, {}, 'reed_order')],
  ['write that waits for approval', hold],
  ['approving', (s, id) => s.send(`POST /v1/actions/${id}/approve`, 'act_', {}, 'admin'), { each: hold }],
  ['rejecting', (s, id) => s.send(`POST /v1/actions/${id}/reject`, '"rejected"', {}, 'admin'), { each: hold }],
  ['list of n approvals', (s) => s.send(`GET /v1/actions?status=awaiting_approval&limit=${s.n}`, 'may_decide', undefined, 'admin'), { once: task('held', 'awaiting') }],
  ['undo', (s, id) => s.send(`POST /v1/actions/${id}/undo`, OK, {}), { each: written }],
  ['run_at', later],
  ['cancelling', (s, id) => s.send(`POST /v1/actions/${id}/cancel`, '"cancelled"', {}), { each: later }],
  ['async write and ?wait', async (s) => s.send(`GET /v1/actions/${await s.reach('async', {}, 'act_')}?wait=20`, OK)],
  ['async write and its callback', (s) => Promise.all([s.hears('/called'), s.reach('async', { callback: s.callback }, 'act_')])],
  ['event of n rows, to its effect', (s) => Promise.all([s.hears('/one'), s.event({ at: randomUUID(), rows: rowsOf(s.n) })])],
  ['read of n pages', (s) => s.reach('pages', { ...unkeyed, params: {} })],
  ['JSON reply of 100 n rows', counted('plain')],
  ['  as gzip', counted('gzip')],
  ['  as GraphQL', counted('graphql')],
  ['  as XML', counted('xml')],
  ['  as a file', (s) => s.reach('download')],
  ['JSON body of 10 n fields', (s) => s.reach('back', { params: fields(s) })],
  ['  as a form', (s) => s.reach('form', { params: fields(s) })],
  ['  as multipart', (s) => s.reach('multipart', { params: fields(s) })],
  ['XML body of 10 n rows', (s) => s.reach('soap', { params: { rows: rowsOf(10 * s.n) } })],
  ['storing a file of 100 n rows', upload],
  ['  reading it', (s, id) => s.send(`GET /v1/files/${id}`, 'Crate'), { once: upload }],
  ['  sending it', (s, file) => s.reach('upload', { params: { file } }), { each: upload }],
  ['workflow of n/2 steps', workflow('steps')],
  ['workflow with a loop of n', workflow('each')],
  ['  reading it', (s, id) => s.send(`GET /v1/actions/${id}`, OK), { once: workflow('each') }],
  ['  its trail', (s, id) => s.send(`GET /v1/actions/${id}/trail`, OK, undefined, 'admin'), { once: workflow('each') }],
  ['plan of n/2 steps', plan(steps)],
  ['  its dry run', (s) => s.send('POST /v1/plans', '"dry_run"', { steps: steps(s), dry_run: true })],
  ['  reading it', (s, id) => s.send(`GET /v1/actions/${id}`, OK), { once: plan(steps) }],
  ['plan with a loop of n', plan(loop)],
  ['reading an action', (s, id) => s.send(`GET /v1/actions/${id}`, OK), { once: written }],
  ['  by reach_status', (s, action_id) => s.tool('reach_status', { action_id }, 'succeeded'), { once: written }],
  ['  its trail', (s, id) => s.send(`GET /v1/actions/${id}/trail`, OK, undefined, 'admin'), { once: written }],
  ['page of an output of 100 n rows', (s, id) => s.send(`GET /v1/actions/${id}/output?path=/rows&offset=500&limit=20`, 'Crate 500'), { once: listed }],
  ['  by reach_output', (s, action_id) => s.tool('reach_output', { action_id, path: '/rows', offset: 500, limit: 20 }, 'Crate 500'), { once: listed }],
  ['timeline of a task of n', (s, id) => s.send(`GET /v1/tasks/${id}`, OK, undefined, 'admin'), { once: task('write') }],
  ['list of n actions', (s) => s.send(`GET /v1/actions?limit=${s.n}`, 'act_')],
  ['  of one ability', (s) => s.send(`GET /v1/actions?limit=${s.n}&ability=f.tagged`, 'actions')],
  ['overview', (s) => s.send('GET /v1/overview', 'totals', undefined, 'admin')],
  ['card', (s) => s.send('GET /v1/abilities/f.ruled/card', 'f.ruled', undefined, 'admin')],
  ['page of a replay', (s) => s.send('POST /v1/replay', 'requests', { since: hourAgo() }, 'admin')],
  ['page of abilities', (s) => s.send('GET /v1/abilities?limit=10', 'f.async')],
  ['  for a key with one grant', (s) => s.send('GET /v1/abilities', 'f.log', undefined, 'narrow')],
  ['  for a JWT of n groups', (s) => s.send('GET /v1/abilities?limit=10', 'f.log', undefined, 'member')],
  ['reach_search', (s) => s.tool('reach_search', { query: `order in region ${Math.floor(Math.random() * 1e4)}` }, 'read.n')],
  ['/v1/me with n groups', (s) => s.send('GET /v1/me', 'li', undefined, 'member')],
  ['/openapi.json', (s) => s.send('GET /openapi.json', 'openapi')],
  ['list of n keys', (s) => s.send('GET /v1/admin/keys', 'team-0', undefined, 'admin')],
  ['who can run an ability', (s) => s.send('GET /v1/admin/access?ability=f.log', 'narrow', undefined, 'admin')],
  ['what a key can run', (s) => s.send('GET /v1/admin/access?key=narrow', 'f.log', undefined, 'admin')],
  ['making a key', (s) => s.admin.createKey({ name: `k${randomUUID()}`, grants: ['ability:f.*'] })],
  ['publishing one ability', (s) => publish(s, changed())],
  ['publishing one group', (s) => publish(s, { group: 'changed', grants: [`ability:f.${randomUUID()}`], members: { keys: ['narrow'] } })],
  ['first read after a publication', (s) => s.reach('log', {}, OK, 'member'), { each: (s) => publish(s, changed()).then(String) }],
];

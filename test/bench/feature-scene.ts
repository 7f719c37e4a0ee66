import { createHmac, randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { createClient } from '../../lib/client/client.ts';
import { startHost } from '../../lib/local/host.ts';
import { listen } from '../../lib/local/listen.ts';
import { startIssuer } from '../support/tokens.ts';
import { manyAbilities } from './catalog.ts';
import { furnish } from './gateway.ts';
import { atSectionEnd } from './processes.ts';
import { startServices } from './stack.ts';
import { wrongReply } from './system.ts';
import { openWire, request, type Wire } from './wire.ts';

/** `n` is the size of each job: its items, pages, steps, policies or lookups. */
export type Size = { n: number; abilities: number; groups: number };
export type Scene = Awaited<ReturnType<typeof startScene>>;

export const range = <Item>(count: number, make: (at: number) => Item): Item[] =>
  Array.from({ length: count }, (_, at) => make(at));
export const rowsOf = (count: number) =>
  range(count, (at) => ({ id: at, sku: `SKU-${(at * 7919) % 10_007}`, note: `Crate ${at} of dock ${at % 7}` }));

const HOOK_SECRET = 'the-webhook-secret-of-the-bench';
const UNLIMITED = { calls_per_minute: 10_000_000, calls_per_task: 10_000_000 };

const ability = (id: string, effect: string, template: object | undefined, more: object) => ({
  ability_id: `f.${id}`,
  description: `Does ${id}.`,
  effect,
  input_schema: { type: 'object' },
  action_template: template && { system: 'orders', path: '/one', ...template },
  ...more,
});
const read = (id: string, more = {}, template = {}) => ability(id, 'read', { method: 'GET', ...template }, more);
const write = (id: string, more = {}, template = {}) =>
  ability(id, 'write', { method: 'POST', body: '${params}', ...template }, more);
const flow = (id: string, steps: object[]) => ability(id, 'write', undefined, { steps });
export const step = (id: string, more = {}) => ({ id, ability_id: 'f.write', params: { at: randomUUID() }, ...more });

function catalogOf({ n, abilities, groups }: Size, url: string): object[] {
  const logged = { audit: 'log' };
  const counted = { ...logged, output: { count: '${response.body.rows.size()}' } };
  const lookup = { ability_id: 'f.log', params: { at: '${item}' } };
  const signature = { type: 'hmac', secret: 'hook', header: 'X-Signature' };
  const paginate = { items: 'response.body.rows', next_params: { at: '${response.body.next}' }, max_pages: n };
  return [
    ...manyAbilities(abilities),
    ...range(groups - 1, (at) => ({
      group: `g${at}`,
      grants: [`ability:read.n${at}`, `ability:team${at}.*`, ...(at === 0 ? ['ability:f.log'] : [])],
      members: { claims: { groups: `g${at}` } },
    })),
    ...range(n / 5, (at) => ({
      policy: `p${at}`,
      applies_to: "'ruled' in ability.tags",
      deny: [{ when: `has(params.cents) && params.cents > ${1000 + at}` }],
    })),
    ...range(n / 10, (at) => ({
      policy: `q${at}`,
      applies_to: "'metered' in ability.tags",
      quota: [{ max: 1e9, per: 'day' }],
    })),
    { policy: 'outside', applies_to: "'outbound' in ability.tags", approval: { when: "'secret' in history.tags" } },
    { system: 'graph', protocol: 'graphql', base_url: `${url}/graphql`, private_network: true },
    read('log', logged),
    read('read'),
    read('tagged', { tags: ['untrusted'] }),
    read('rows', {}, { path: '/rows' }),
    read('plain', counted, { path: '/rows' }),
    read('gzip', counted, { path: '/gzip' }),
    read(
      'xml',
      { ...logged, output: { count: '${response.body.all.row.size()}' } },
      { path: '/xml', xml: { lists: ['all/row'] } },
    ),
    ability(
      'graphql',
      'read',
      { system: 'graph', path: undefined, graphql: { query: '{ rows { id } }' } },
      { ...logged, output: { count: '${response.body.data.rows.size()}' } },
    ),
    read(
      'pages',
      { ...logged, input_schema: undefined, input: { at: { type: 'integer' } }, paginate },
      { path: '/page', query: { at: '${params.at}' } },
    ),
    read('download', {}, { path: '/rows', response: 'file' }),
    read('context', {
      input_schema: undefined,
      input: { at: { type: 'string', from: 'context.k0' }, other: { type: 'string' } },
    }),
    write('write', { undo: { ability_id: 'f.back', params: { at: '${params.at}' } } }),
    write('back', { irreversible: true }),
    write('ruled', { tags: ['ruled'] }),
    write('metered', { tags: ['metered'] }),
    write('outbound', { tags: ['outbound'] }),
    write('quota', { quota: range(5, (at) => ({ max: 1e9 + at, per: 'day', by: `params.at + '${at}'` })) }),
    write('checked', { checks: range(n / 10, (at) => ({ ...lookup, params: { at }, require: "output.id == 'A'" })) }),
    write('looped', {
      checks: [
        { id: 'all', for_each: 'params.items', ...lookup },
        { require: "checks.all.output.all(one, one.id == 'A')" },
      ],
    }),
    write('held', { approval: true }),
    write('async', { delivery: 'async' }),
    ...['form', 'multipart'].map((encoding) => write(encoding, {}, { encoding })),
    write('soap', {}, { encoding: 'xml', body: { all: { row: '${params.rows}' } } }),
    write(
      'upload',
      { input_schema: undefined, input: { file: { type: 'file', required: true } } },
      { encoding: 'binary', body: '${params.file}' },
    ),
    write('event', {
      event: { as: 'hooks', signature, id: '${event.body.at}', params: { rows: '${event.body.rows}' } },
    }),
    flow(
      'steps',
      range(n / 2, (at) => step(`s${at}`, { params: { at: `\${params.at}-${at}` } })),
    ),
    flow('each', [step('each', { for_each: 'params.items', concurrency: 10, params: { at: '${params.at}-${item}' } })]),
  ];
}

/** A system with a list of 100 n rows in each form. It tells `heard` of each path. */
async function startLists(n: number, heard: EventEmitter) {
  const rows = rowsOf(100 * n);
  const json = JSON.stringify({ rows });
  const xml = rows.map(({ id, sku, note }) => `<row><id>${id}</id><sku>${sku}</sku><note>${note}</note></row>`);
  const replies = {
    '/rows': [json],
    '/gzip': [gzipSync(json), { 'content-encoding': 'gzip' }],
    '/xml': [`<all>${xml.join('')}</all>`, { 'content-type': 'application/xml' }],
    '/graphql': [`{"data":${json}}`],
  };
  const system = await listen(
    createServer(async (incoming, response) => {
      if (incoming.method !== 'GET') await text(incoming);
      const [path, at = 0] = (incoming.url as string).split('?at=');
      const next = Number(at) + 1 < n ? Number(at) + 1 : null;
      const page =
        path === '/page' && JSON.stringify({ rows: rows.slice(20 * Number(at), 20 * Number(at) + 20), next });
      const [body, headers] = replies[path] ?? [page || '{"id":"A"}'];
      response.writeHead(200, { 'content-type': 'application/json', ...headers }).end(body);
      heard.emit(path);
    }),
  );
  atSectionEnd(system.stop);
  return system;
}

/** A deployment in this process with every feature in its catalog, and short ways to call it. */
export async function startScene(size: Size) {
  const heard = new EventEmitter();
  const [system, issuer, services] = await Promise.all([startLists(size.n, heard), startIssuer(), startServices()]);
  const tell = (line: string) => line.includes('"execution_ended"') && heard.emit('ended');
  const env = { ...services.env, ...issuer.env(UNLIMITED) };
  const host = await startHost(env, tell, { sweeper: false, stepFunctions: services.stepFunctions });
  let wire: Wire;
  atSectionEnd(() => Promise.all([wire?.close(), host.stop(), issuer.stop()]));

  const admin = createClient({ url: host.url, key: services.adminKey });
  await furnish(host.url, services.adminKey, system, catalogOf(size, system.url));
  await admin.setSecret('hook', { value: HOOK_SECRET });
  const keyOf = async (name: string, grants: string[]) =>
    (await admin.createKey({ name, grants, writes: true, callback_origins: [system.url], ...UNLIMITED })).key;
  const keys = {
    // The first admin has the default rate limit.
    admin: (await admin.createKey({ name: 'overseer', role: 'admin', grants: ['*'], writes: true, ...UNLIMITED })).key,
    agent: await keyOf('agent', ['ability:*']),
    narrow: await keyOf('narrow', ['ability:f.log']),
    token: await issuer.sign({ sub: 'mei', reach_grants: ['ability:f.log'] }),
    member: await issuer.sign({ sub: 'li', groups: range(size.n, (at) => `g${at}`) }),
  };
  await keyOf('hooks', ['ability:f.event', 'event:f.event']);
  for (let at = 0; at < size.n; at++) await keyOf(`team-${at}`, [`ability:read.n${at % 10}*`]);

  /** The answer's body, which must have the text `expected`. `line` is a method and a path. */
  async function send(line: string, expected: string, body?: object, as: keyof typeof keys = 'agent', headers = '') {
    const [method, path] = line.split(' ');
    const all = `authorization: Bearer ${keys[as]}\r\n${headers}`;
    const answer = await wire.send(request(method, path, all, body && JSON.stringify(body)));
    if (!answer.body.includes(expected)) throw wrongReply(line, answer.body);
    return answer.body;
  }
  const MCP = 'accept: application/json, text/event-stream\r\nmcp-protocol-version: 2025-11-25\r\n';

  return {
    ...size,
    env,
    admin,
    send,
    /** Before each row, since the gateway closes a connection that is idle. */
    async connect() {
      wire?.close();
      wire = await openWire(Number(new URL(host.url).port));
    },
    callback: `${system.url}/called`,
    hears: (what: string) => once(heard, what, { signal: AbortSignal.timeout(60_000) }),
    /** A call with params and a key of its own, unless `fields` has others. It gives the action's id. */
    async reach(id: string, fields = {}, expected = '"succeeded"', as?: keyof typeof keys): Promise<string> {
      const at = randomUUID();
      const body = { ability_id: `f.${id}`, params: { at }, idempotency_key: id === 'log' ? undefined : at, ...fields };
      return /act_\w+/.exec(await send('POST /v1/reach', expected, body, as))?.[0] as string;
    },
    tool: (name: string, given: object, expected: string) =>
      send(
        'POST /mcp',
        expected,
        { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name, arguments: given } },
        'agent',
        MCP,
      ),
    event(body: object) {
      const signature = createHmac('sha256', HOOK_SECRET).update(JSON.stringify(body)).digest('hex');
      return send('POST /v1/events/f.event', 'act_', body, 'agent', `x-signature: ${signature}\r\n`);
    },
  };
}

import type { Exchange, Outgoing } from '../../../lib/connectors/network.ts';
import { type Invocation, invocations } from './time.ts';
import type { World } from './world.ts';

export const WINDOW_MS = 60_000;
export const LARGE = 420_000;

const reply = (status: number, body = {}, headers = {}): Exchange => ({
  kind: 'reply',
  status,
  headers: { 'content-type': 'application/json', ...headers },
  body: Buffer.from(JSON.stringify(body)),
});
const TIMEOUT: Exchange = { kind: 'broken', code: 'upstream_timeout', message: 'No reply came.' };
const RESET: Exchange = { kind: 'broken', code: 'upstream_error', message: 'The connection broke.' };

/** What a system may do with a write: whether it takes effect, and what the sender then sees. */
export const CONDUCT = {
  accepts: { lands: true },
  'says no': { answer: reply(400) },
  'says no inside a 200': { answer: reply(200, { ok: false }) },
  throttles: { answer: reply(429, {}, { 'retry-after': '2' }) },
  'is unreachable': { answer: { kind: 'unsent', code: 'upstream_unreachable', message: 'No connection.' } },
  'fails before the effect': { answer: reply(500) },
  'fails after the effect': { lands: true, answer: reply(503) },
  'answers 408 after the effect': { lands: true, answer: reply(408) },
  'redirects after the effect': { lands: true, answer: reply(303, {}, { location: '/elsewhere' }) },
  'hangs up after the effect': { lands: true, answer: RESET },
  'times out without an effect': { answer: TIMEOUT },
  'times out after the effect': { lands: true, answer: TIMEOUT },
  'times out before the effect': { lands: true, late: true, answer: TIMEOUT },
};

/** A write that left the gateway. `effect` is set once it has had one of its own. */
export type Sent = { at: number; by: Invocation; action: string; url: string; body; effect?: string };

/**
 * The company's systems. Only the hosts named `keyed…` de-duplicate, each by itself and only inside its window. A
 * job says what they do with each of its writes in turn, and after that they accept.
 */
export function openSystems(world: World) {
  const { time, chance, history } = world;
  const remembered = new Map<string, { effect: string; until: number }>();
  const turns = new Map<number, number>();

  function write({ origin, path, headers, body }: Outgoing, by: Invocation): Exchange {
    const sent: Sent = { at: Date.now(), by, action: headers['x-action'], url: origin + path, body: JSON.parse(body) };
    const { job } = sent.body;
    turns.set(job, (turns.get(job) ?? -1) + 1);
    const name = world.scenario.jobs[job].conduct[turns.get(job)] ?? 'accepts';
    const { lands, late, answer } = CONDUCT[name];
    world.saw(`the system ${name}`);
    if (answer?.kind === 'unsent') return answer;
    history.sending(sent);

    const key = origin.includes('keyed') && `${origin} ${headers['idempotency-key']}`;
    const known = key && Date.now() < remembered.get(key)?.until ? remembered.get(key).effect : undefined;
    const effect = known ?? `E${history.sent.length}`;
    const land = () => history.landed(sent, effect);
    if (known) world.saw('a repeat was de-duplicated');
    else if (lands && late && !key) time.after(chance.between(1000, 90_000), land);
    else if (lands) land();
    if (key && lands && !known) remembered.set(key, { effect, until: Date.now() + WINDOW_MS });

    // A long job is accepted first, and says no only when it is asked about.
    if (path === '/long' && name === 'says no inside a 200') return reply(202, { ok: true, id: 'doomed' });
    const filler = world.scenario.jobs[job].large === 'output' && path !== '/long' ? 'o'.repeat(LARGE) : undefined;
    return answer ?? reply(200, { ok: true, id: effect, filler });
  }

  function read({ path }: Outgoing): Exchange {
    const query = new URL(path, 'http://system').searchParams;
    const found = history.sent.find(({ action, effect }) => effect && action === query.get('action'));
    if (path.startsWith('/find')) return reply(200, { found: found !== undefined, id: found?.effect });
    return reply(200, { state: query.get('id') === 'doomed' ? 'failed' : chance.pick(['busy', 'done']) });
  }

  async function exchange(request: Outgoing): Promise<Exchange> {
    const by = invocations.getStore();
    const result = request.write || request.path === '/report' ? write(request, by) : read(request);
    if (chance.strikes('crash after sending')) await world.crash(by.instance);
    const waitMs = result === TIMEOUT ? request.deadline - Date.now() : chance.between(2, 300);
    // The reply is there in time, and its process is too slow to look at it.
    const stallMs = chance.strikes('sender stalls') ? chance.pick([4000, 9000, 20_000, 45_000, 100_000]) : 0;
    await time.sleep(waitMs + stallMs, by.instance);
    return result;
  }

  return { network: { exchange, refusalOf: () => undefined } };
}

import { ENV } from '../../../lib/aws/settings.ts';
import { watchStorage } from '../../support/round-trips.ts';
import { assertSucceeded, eventOf, type Kind, PAUSE_MS, WITH_LIMITED } from '../agent-calls.ts';
import { ASSUMED } from '../bill.ts';
import { KEYED_WRITE, LOG_READ, RECORDED_READ, through } from '../gateway.ts';
import { measure } from '../load.ts';
import type { Section } from '../main.ts';
import { atSectionEnd, helper } from '../processes.ts';
import { atMost, figure, median, show, whole } from '../report.ts';
import { countRequests, type Stack, startStack } from '../stack.ts';
import type { System } from '../system.ts';

const KEYED = { ability_id: 'write.sync', keyed: true };
const READ = { ability_id: 'read.limited', inTask: true };
const CHECKED = { ability_id: 'write.checked', inTask: true };

const CALLS: (Kind & { name: string; target: number; isFirst?: true })[] = [
  { name: 'keyed write', ...KEYED, target: 2 },
  { name: '  after a pause of 6 s', ...KEYED, pauseMs: PAUSE_MS, target: 3 },
  { name: '  after a pause of 10 minutes', ...KEYED, pauseMs: 600_000, target: 3 },
  { name: 'keyless write', ability_id: 'write.sync', target: 3 },
  { name: '  after a pause of 6 s', ability_id: 'write.sync', pauseMs: PAUSE_MS, target: 4 },
  { name: 'recorded read in a task, with two limits', ...READ, target: 2 },
  { name: '  after a pause of 6 s', ...READ, pauseMs: PAUSE_MS, target: 3 },
  { name: 'keyless write in a task, with those, a quota and a check', ...CHECKED, target: 4 },
  { name: '  after a pause of 6 s', ...CHECKED, pauseMs: PAUSE_MS, target: 5 },
  { name: "an instance's first write", ...KEYED, isFirst: true, target: 5 },
];
/** Longer than a new instance computes between two requests that do not depend on each other. */
const QUIET_MS = 100;

export const trips: Section = async ({ system, quick }) => {
  const stack = await startStack(system, WITH_LIMITED);
  await countTrips(stack, quick);
  await countWhenBusy(stack, system, quick);
};

/** The shipped bundle, one call at a time as on Lambda. A pause is a jump of its clock. */
async function countTrips(stack: Stack, quick: boolean): Promise<void> {
  const storage = await watchStorage(stack.env);
  atSectionEnd(storage.stop);
  async function startInstance() {
    const { ask } = helper('billed.mjs', ['--no-warnings'], { ...stack.env, ...storage.env, FUNCTION: 'gateway' });
    await ask('pauseFor', 0);
    async function call(kind: Kind): Promise<number> {
      const start = performance.now();
      assertSucceeded((await ask<{ results: [] }>('invoke', [eventOf(stack.gateway, kind)])).results);
      return performance.now() - start;
    }
    return { ask, call };
  }

  const warm = await startInstance();
  const rows: string[][] = [];
  for (const { name, target, isFirst, ...kind } of CALLS) {
    const instance = async () => (isFirst ? startInstance() : warm);
    await warm.ask('pauseFor', PAUSE_MS);
    for (let calls = isFirst ? 0 : quick ? 1 : 100; calls > 0; calls--) await warm.call(kind);
    await warm.ask('startMinute');
    await warm.ask('pauseFor', kind.pauseMs ?? 0);
    await warm.call(kind);

    const counted = await instance();
    const rounds = await storage.roundsOf(QUIET_MS, () => counted.call(kind));
    const times: number[] = [];
    while (times.length < (quick ? 1 : isFirst ? 7 : 31)) {
      const timed = await instance();
      times.push(await storage.slowed(ASSUMED.dynamoDbMs, () => timed.call(kind)));
    }
    const { length } = rounds;
    rows.push([name, figure(median(times)), whole(rounds.flat().length), whole(length), ...atMost(length, target)]);
  }
  const title = `Round trips to DynamoDB and Secrets Manager, and a call's time with ${ASSUMED.dynamoDbMs} ms added to each.`;
  show(title, ['', 'p50 ms', 'requests', 'in a row'], rows);
}

const KINDS = [
  { name: 'audit: log read', kind: LOG_READ, target: 0 },
  { name: 'recorded read', kind: RECORDED_READ, target: 1 },
  { name: 'keyed write', kind: KEYED_WRITE, target: 2 },
];
/** Above this, a request to the other tables is a cost of each call and no longer amortised. */
const AMORTISED = 0.05;

/** What a warm gateway asks of DynamoDB, as a proxy between the two sees it. */
async function countWhenBusy(stack: Stack, system: System, quick: boolean): Promise<void> {
  const counter = await countRequests(stack);
  const gateway = await stack.instance(counter.env);
  const rows: string[][] = [];
  for (const { name, kind, target } of KINDS) {
    await measure(system, through(gateway, kind), { calls: 200 });
    counter.take();
    // The full run outlasts the caches, so that it sees their refreshes.
    const { calls } = await measure(system, through(gateway, kind), { ms: quick ? 1000 : 4000 });
    const tables = counter.take();
    const [limits, registry] = [ENV.limitsTable, ENV.registryTable].map(
      (setting) => tables.filter((table) => table === stack.env[setting]).length,
    );
    const row = (label: string, count: number, most: number): string[] => [
      label,
      whole(calls),
      whole(count),
      figure(count / calls, 4),
      ...atMost(count / calls, most),
    ];
    rows.push(
      row(name, tables.length - limits - registry, target),
      row('  limits and breaker', limits, AMORTISED),
      row('  registry refreshes', registry, AMORTISED),
    );
  }
  show('DynamoDB requests of warm calls, counted on the wire.', ['', 'calls', 'requests', 'per call'], rows);
}

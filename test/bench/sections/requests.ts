import { ENV } from '../../../lib/aws/settings.ts';
import { KEYED_WRITE, LOG_READ, RECORDED_READ, through } from '../gateway.ts';
import { measure } from '../load.ts';
import type { Section } from '../main.ts';
import { atMost, figure, show, whole } from '../report.ts';
import { countRequests, startStack } from '../stack.ts';

const KINDS = [
  { name: 'audit: log read', kind: LOG_READ, target: 0 },
  { name: 'recorded read', kind: RECORDED_READ, target: 1 },
  { name: 'keyed write', kind: KEYED_WRITE, target: 2 },
];
/** Above this, a request to the other tables is a cost of each call and no longer amortised. */
const AMORTISED = 0.05;

/** What a warm gateway asks of DynamoDB, as a proxy between the two sees it. */
export const requests: Section = async ({ system, quick }) => {
  const stack = await startStack(system);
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
};

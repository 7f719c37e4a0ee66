import { randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import { ENV } from '../../../lib/aws/settings.ts';
import { listen } from '../../../lib/local/listen.ts';
import { watchStorage } from '../../support/round-trips.ts';
import { assertSucceeded, eventOf, type Kind, PAUSE_MS, WITH_LIMITED } from '../agent-calls.ts';
import {
  ASSUMED,
  bytesOfLines,
  PRICES,
  priceOfLongPoll,
  priceOfUnits,
  pricesOfWorkflow,
  readTemplate,
} from '../bill.ts';
import type { Section } from '../main.ts';
import { atSectionEnd, helper } from '../processes.ts';
import { atMost, figure, NO_TARGET, show } from '../report.ts';
import { countRequests, startStack } from '../stack.ts';
import { bytesOf, openMeter } from '../units.ts';

const SYSTEM_MS = 30;
const MINUTES_A_MONTH = 730 * 60;
const KEPT_MONTHS = 3;
/** What DynamoDB adds to each item and index entry that it stores, and the keys in such an entry. */
const [ITEM_OVERHEAD, ENTRY_BYTES] = [100, 110];

const TYPICAL = { inTask: true, pauseMs: PAUSE_MS };

/** A pause moves the clock past what the sweeper rolls up, so such a kind takes that part from column `rolledUpAs`. */
const KINDS: (Kind & { name: string; target?: number; rolledUpAs?: number })[] = [
  { name: 'audit: log read', ability_id: 'read.log', target: 2 },
  { name: 'recorded read', ability_id: 'read.recorded', target: 3.5 },
  { name: 'keyed write', ability_id: 'write.sync', target: 6.5, keyed: true },
  { name: "a model's read", ability_id: 'read.limited', ...TYPICAL, rolledUpAs: 1 },
  { name: "a model's write", ability_id: 'write.limited', ...TYPICAL, rolledUpAs: 2 },
];

type Invoked = { results: { body: string }[]; lines: string[]; cpuMs: number };

/** Dollars per million calls and for an idle month, from what the shipped bundles do and the template says. */
export const cost: Section = async ({ quick }) => {
  const [warming, calls] = quick ? [20, 30] : [400, 250];
  let delayMs = 0;
  const system = await listen(
    createServer((request, response) => {
      const headers = { 'content-type': 'application/json', 'x-request-id': randomUUID() };
      const body = JSON.stringify({ id: request.url?.split('/')[2], state: 'PAID', cents: 12800 });
      setTimeout(() => response.writeHead(200, headers).end(body), delayMs);
    }),
  );
  atSectionEnd(system.stop);
  const [stack, template] = [await startStack(system, WITH_LIMITED), await readTemplate()];
  const meter = openMeter();
  const counter = await countRequests(stack, meter.note);
  const storage = await watchStorage({ ...stack.env, ...counter.env });
  atSectionEnd(storage.stop);

  function start(name: string) {
    const env = { ...stack.env, ...storage.env, [ENV.stack]: 'AgentReach', [ENV.indexShards]: undefined };
    const { ask } = helper('billed.mjs', ['--no-warnings'], { ...env, FUNCTION: name });
    async function invoke(events: object[]) {
      const invoked = await ask<Invoked>('invoke', events);
      return { ...invoked, units: meter.take(), requests: counter.take().length };
    }
    return { ...template.functionOf(name), invoke, ask };
  }
  const [gateway, sweeper] = [start('gateway'), start('sweeper')];
  const rollUp = () => sweeper.invoke([{ duty: 'measure', settled: Date.now() }]);
  // The queries of an index's shards run 16 at a time.
  const sweeperMs = ({ cpuMs, requests }): number => sweeper.billedMs(cpuMs, (requests / 16) * ASSUMED.dynamoDbMs);

  for (let round = 0; round < 3; round++) await sweeper.invoke(template.duties);
  const idle = await sweeper.invoke(template.duties);

  const columns = [];
  for (const kind of KINDS) {
    async function run(count: number) {
      const invoked = await gateway.invoke(Array.from({ length: count }, () => eventOf(stack.gateway, kind)));
      assertSucceeded(invoked.results);
      return invoked;
    }
    delayMs = 0;
    await gateway.ask('pauseFor', kind.pauseMs ?? 0);
    await run(warming);
    // The fewer of two, since one call of a busy instance may meet the refresh of its caches.
    const countTrips = async () => (await storage.roundsOf(50, () => run(1))).length;
    const trips = Math.min(await countTrips(), await countTrips());
    await rollUp();
    const empty = await rollUp();
    meter.items.clear();
    delayMs = SYSTEM_MS;
    const { units, lines, cpuMs } = await run(calls);
    const records = [...meter.items.values()].filter(({ record }) => record);
    const rolled = await rollUp();

    const waitMs = SYSTEM_MS + ASSUMED.overheadMs + trips * ASSUMED.dynamoDbMs;
    const ms = gateway.billedMs(cpuMs / calls, waitMs);
    const twice = gateway.memoryMb * 2;
    const logBytes = bytesOfLines(lines) / calls;
    const itemBytes = records.reduce((sum, item) => sum + bytesOf(item), 0) / calls;
    const entries = records.flatMap((item) =>
      ['time_shard', 'due_shard', 'fingerprint', 'task'].filter((key) => item[key]),
    );
    const tableBytes = itemBytes + (ITEM_OVERHEAD * records.length) / calls;
    const indexBytes = (entries.length * (ITEM_OVERHEAD + ENTRY_BYTES)) / calls;
    // Buckets are written once a minute however many calls they count, so only the reads grow with the calls.
    const [rollupReads, rollupMs] = columns[kind.rolledUpAs]?.rollup ?? [
      Math.max(0, rolled.units.reads - empty.units.reads),
      records.length > 0 ? Math.max(0, sweeperMs(rolled) - sweeperMs(empty)) : 0,
    ];
    columns.push({
      rollup: [rollupReads, rollupMs],
      counted: {
        'CPU ms': cpuMs / calls,
        'round trips in a row': trips,
        [`billed ms at ${gateway.memoryMb} MB`]: ms,
        'bytes of the record': itemBytes,
        'table write units': units.writes / calls,
        'index write units': units.indexWrites / calls,
        'read units': units.reads / calls,
        "the rollup's read units": rollupReads / calls,
        "the rollup's billed ms": rollupMs / calls,
        "bytes of the call's log line": logBytes,
      },
      dollars: {
        'API Gateway': PRICES.apiRequest,
        'Lambda requests': PRICES.invocation,
        'Lambda time': gateway.priceOf(ms),
        DynamoDB: priceOfUnits(units) / calls,
        'TTL deletes, which use no units': 0,
        rollup: (rollupReads * PRICES.readUnit + sweeper.priceOf(rollupMs)) / calls,
        "the call's log line": logBytes * PRICES.logByte,
        "Lambda's own log lines": gateway.platformBytes * PRICES.logByte,
        'access log': template.accessBytes * PRICES.logByte,
        'a credential read each minute': ((ms + (kind.pauseMs ?? 0)) / 60_000) * PRICES.secretCall,
      },
      addedByTwice: gateway.priceOf(gateway.billedMs(cpuMs / calls, waitMs, twice), twice) - gateway.priceOf(ms),
      kept:
        KEPT_MONTHS *
        ((tableBytes + indexBytes) * PRICES.tableByte +
          tableBytes * PRICES.backupByte +
          (logBytes + gateway.platformBytes + template.accessBytes) * PRICES.keptLogByte),
    });
  }

  const sum = (parts: Record<string, number>): number => Object.values(parts).reduce((all, part) => all + part);
  const dollars = (each: number): string => figure(each * 1e6, 3);
  const rowsOf = (part: string, cell: (value: number) => string): string[][] =>
    Object.keys(columns[0][part]).map((name) => [
      name,
      ...columns.map((column) => cell(column[part][name])),
      ...NO_TARGET,
    ]);
  const heads = ['', ...KINDS.map(({ name }) => name)];
  show(
    `Per call, over ${calls} calls to one instance.`,
    heads,
    rowsOf('counted', (value) => figure(value)),
  );
  show('Dollars per million calls, by part.', heads, rowsOf('dollars', dollars));
  show(
    `Dollars per million calls. Assumed: ${JSON.stringify(ASSUMED)}`,
    ['', `storage for ${KEPT_MONTHS} months`, 'the calls at twice the memory', 'the calls'],
    KINDS.map(({ name, target }, at) => {
      const total = sum(columns[at].dollars);
      return [
        name,
        dollars(columns[at].kept),
        dollars(total + columns[at].addedByTwice),
        dollars(total),
        ...(target ? atMost(total * 1e6, target) : NO_TARGET),
      ];
    }),
  );

  const extras = {
    'transitions of a workflow of two steps': pricesOfWorkflow(2),
    'each further step': [pricesOfWorkflow(3)[0] - pricesOfWorkflow(2)[0]],
    'a long poll that waits all its time': [priceOfLongPoll(gateway.memoryMb)],
  };
  show(
    'Dollars per million, on top of the calls.',
    ['', 'dollars'],
    Object.entries(extras).map(([name, prices]) => [name, prices.map(dollars).join(' to '), ...NO_TARGET]),
  );

  const gauges = JSON.parse(idle.lines[0] ?? (await start('sweeper').invoke([{ duty: 'measure' }])).lines[0]);
  const metrics = gauges._aws.CloudWatchMetrics[0].Metrics.length;
  const { length: duties } = template.duties;
  const minute =
    priceOfUnits(idle.units) +
    sweeper.priceOf(sweeperMs(idle)) +
    duties * (PRICES.invocation + sweeper.platformBytes * PRICES.logByte) +
    bytesOfLines([JSON.stringify(gauges)]) * PRICES.logByte;
  const month = {
    [`${template.alarmMetrics} metrics under alarms`]: template.alarmMetrics * PRICES.alarmMetric,
    [`${metrics} metrics that an idle stack sends`]: metrics * PRICES.metric,
    [`${template.dashboards} dashboard`]: template.dashboards * PRICES.dashboard,
    [`${template.secrets} secrets`]: template.secrets * PRICES.secret,
    [`${duties} sweeper runs a minute`]: minute * MINUTES_A_MONTH,
    'polls of the empty queue': ASSUMED.pollers * 3 * MINUTES_A_MONTH * PRICES.sqsRequest,
  };
  show(
    'An idle month.',
    ['', 'dollars'],
    Object.entries({ ...month, all: sum(month) }).map(([name, price]) => [name, figure(price, 2), ...NO_TARGET]),
  );
};

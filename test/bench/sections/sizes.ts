import { ABILITIES } from '../catalog.ts';
import { type Dev, startDev } from '../dev.ts';
import { type Calls, LOG_READ, through } from '../gateway.ts';
import { CONNECTIONS, compete, measure, medianOf, type Pace, ratioOf } from '../load.ts';
import type { Section } from '../main.ts';
import { startPeer, viaPeer } from '../peer.ts';
import { familyOf } from '../processes.ts';
import { figure, linear, NO_TARGET, show, whole } from '../report.ts';
import type { System } from '../system.ts';

const LINES_PER_KB = 10;

function linesOf(kb: number): string {
  const line = (_: unknown, at: number): object => ({
    sku: `SKU-${1_000_000 + at}`,
    quantity: 2,
    note: 'x'.repeat(55),
  });
  return `,"lines":${JSON.stringify(Array.from({ length: kb * LINES_PER_KB }, line))}`;
}

const write = (kb: number): Calls => ({
  ability: 'write.lines',
  params: linesOf(kb),
  keyed: true,
  check: ({ output }) => output.lines === kb * LINES_PER_KB,
});
const mapped = (kb: number): Calls => ({ ability: 'rows.mapped', params: `,"kb":${kb}` });
const stored = (kb: number): Calls => ({ ...mapped(kb), ability: 'rows.whole', check: (reply) => !!reply.truncated });

const OPEN = ".filter(row, row.state == 'open' && row.cents > 500).map(row, {'id': row.id, 'cents': row.cents})";

const like = (id: string): object => ABILITIES.find(({ ability_id }) => ability_id === id) as object;

function tickets(name: string, fields: object, rows = ''): object {
  return {
    ...like('rows.mapped'),
    ability_id: `tickets.${name}`,
    audit: undefined,
    input: { order_id: { type: 'string', required: true }, count: { type: 'integer', required: true } },
    action_template: { system: 'orders', method: 'GET', path: '/orders/${params.order_id}/tickets/${params.count}' },
    output: { order_id: '${response.body.id}', rows: `\${response.body.rows${rows}}` },
    ...fields,
  };
}

const FOR_ROWS = [
  tickets('cut', {}),
  tickets('field', { redact: { fields: ['email'] } }),
  tickets('detector', { redact: { detectors: ['email'] } }),
  tickets('filtered', {}, OPEN),
  {
    ...like('write.lines'),
    ability_id: 'write.mapped',
    action_template: {
      system: 'orders',
      method: 'POST',
      path: '/orders/${params.order_id}/refunds',
      body: { lines: "${params.lines.map(line, {'code': line.sku, 'count': line.quantity, 'text': line.note})}" },
    },
  },
];

type Row = { id?: number; email?: string };

/** `isRight` judges the first row of the reply. */
const reading =
  (name: string, isRight: (row: Row) => boolean, select?: string) =>
  (count: number): Calls => ({
    ability: `tickets.${name}`,
    params: `,"count":${count}`,
    select,
    check: ({ output, truncated }) => truncated === true && isRight((output.rows as Row[])[0]),
  });
const isMasked = ({ email }: Row): boolean => email === '[redacted]';
const isFiltered = ({ id, email }: Row): boolean => id === 100_004 && email === undefined;

const BY_ROWS: Record<string, (count: number) => Calls> = {
  'cut to the budget': reading('cut', ({ id }) => id === 100_000),
  'masked by field': reading('field', isMasked),
  'masked by detector': reading('detector', isMasked),
  'filtered by output': reading('filtered', isFiltered),
  'filtered by select': reading('cut', isFiltered, `{'order_id': output.order_id, 'rows': output.rows${OPEN}}`),
};
const BY_ITEMS: typeof BY_ROWS = {
  'written as given': (count) => write(count / LINES_PER_KB),
  'written through a map': (count) => ({ ...write(count / LINES_PER_KB), ability: 'write.mapped' }),
};

/** What long lists cost, as multiples of an `audit: log` read of one order in the same rounds. */
async function showLists(system: System, dev: Dev, pace: Pace): Promise<void> {
  const sized = (kinds: typeof BY_ROWS, unit: string, counts: number[]) =>
    Object.entries(kinds).flatMap(([name, calls]) =>
      counts.map((count) => ({ name: `${whole(count)} ${unit}, ${name}`, contender: through(dev, calls(count)) })),
    );
  // A request holds at most 1 MB.
  const all = [...sized(BY_ROWS, 'rows', [2000, 20_000]), ...sized(BY_ITEMS, 'items', [1000, 10_000])];
  const [plain, ...results] = await compete(system, [through(dev, LOG_READ), ...all.map((one) => one.contender)], pace);
  const rows: string[][] = [];
  for (const [at, { name, contender }] of all.entries()) {
    const rounds = results[at];
    const growth = at % 2 ? ratioOf(results[at - 1], rounds, 'perSecond') : undefined;
    const figures = [medianOf(rounds, 'perSecond'), ratioOf(plain, rounds, 'perSecond')].map((one) => figure(one));
    rows.push([name, ...figures, ...(growth ? [figure(growth), ...linear(growth)] : ['', ...NO_TARGET])]);
    if (!growth) await dev.profile(name, () => measure(system, contender, { ms: pace.roundMs }));
  }
  const title = `Long lists, recorded. A plain read ran ${whole(medianOf(plain, 'perSecond'))} times a second.`;
  show(title, ['', 'calls/s', 'x a plain read', 'x cost of a tenth'], rows);
}

/** Large params and replies, each at two sizes ten times apart. The peer passes them on whole. */
export const sizes: Section = async ({ system, quick, profile }) => {
  const pace = quick ? { warmMs: 200, roundMs: 200, rounds: 1 } : { warmMs: 1000, roundMs: 1000, rounds: 3 };
  const [dev, peer] = await Promise.all([startDev(system, [...ABILITIES, ...FOR_ROWS], profile), startPeer(system)]);
  const groups = [
    {
      what: 'params',
      kbs: [10, 100],
      theirs: (kb: number) => viaPeer(peer, 'lines', linesOf(kb)),
      ours: { 'keyed write': write },
    },
    {
      what: 'reply',
      kbs: [100, 1000],
      theirs: (kb: number) => viaPeer(peer, 'rows', `,"kb":${kb}`),
      ours: { 'mapped to three fields': mapped, 'cut and stored': stored },
    },
  ];

  const rows: string[][] = [];
  for (const { what, kbs, theirs, ours } of groups) {
    const all = [
      ...kbs.map((kb) => ({ name: 'peer', kb, contender: theirs(kb) })),
      ...Object.entries(ours).flatMap(([name, calls]) =>
        kbs.map((kb) => ({ name, kb, contender: through(dev, calls(kb)) })),
      ),
    ];
    const contenders = all.map(({ contender }) => contender);
    const results = await compete(system, contenders, pace);
    for (const [at, { name, kb, contender }] of all.entries()) {
      const rounds = results[at];
      const size = kbs.indexOf(kb);
      const growth = ratioOf(results[at - size], rounds, 'perSecond');
      const judged = size > 0 && name !== 'peer';
      rows.push([
        `${whole(kb)} KB ${what}, ${name}`,
        figure(medianOf(rounds, 'perSecond')),
        figure(medianOf(rounds, 'p50')),
        figure(medianOf(rounds, 'p99')),
        figure(ratioOf(rounds, results[size], 'perSecond')),
        size > 0 ? figure(growth) : '',
        ...(judged ? linear(growth) : NO_TARGET),
      ]);
      if (judged) await dev.profile(`large ${what} ${name}`, () => measure(system, contender, { ms: pace.roundMs }));
    }
  }
  const heads = ['', 'calls/s', 'p50 ms', 'p99 ms', 'x peer', 'x cost of a tenth'];
  show(`Large calls at ${CONNECTIONS} connections, medians of ${pace.rounds} rounds.`, heads, rows);
  await showLists(system, dev, pace);
  const [own, child, theirs] = [...familyOf(dev.pid), ...familyOf(peer.pid)].map(({ mb }) => whole(mb));
  console.log(`  Memory afterwards: dev ${own} MB, its DynamoDB ${child} MB, the peer ${theirs} MB.`);
};

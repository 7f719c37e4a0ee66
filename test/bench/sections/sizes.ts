import { ABILITIES } from '../catalog.ts';
import { startDev } from '../dev.ts';
import { type Calls, through } from '../gateway.ts';
import { CONNECTIONS, compete, measure, medianOf, ratioOf } from '../load.ts';
import type { Section } from '../main.ts';
import { startPeer, viaPeer } from '../peer.ts';
import { familyOf } from '../processes.ts';
import { figure, linear, NO_TARGET, show, whole } from '../report.ts';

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

/** Large params and replies, each at two sizes ten times apart. The peer passes them on whole. */
export const sizes: Section = async ({ system, quick, profile }) => {
  const pace = quick ? { warmMs: 200, roundMs: 200, rounds: 1 } : { warmMs: 1000, roundMs: 1000, rounds: 3 };
  const [dev, peer] = await Promise.all([startDev(system, ABILITIES, profile), startPeer(system)]);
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
  const [own, child, theirs] = [...familyOf(dev.pid), ...familyOf(peer.pid)].map(({ mb }) => whole(mb));
  console.log(`  Memory afterwards: dev ${own} MB, its DynamoDB ${child} MB, the peer ${theirs} MB.`);
};

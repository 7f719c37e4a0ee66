import { ABILITIES } from '../catalog.ts';
import { startDev } from '../dev.ts';
import { KEYED_WRITE, LOG_READ, RECORDED_READ, through } from '../gateway.ts';
import { CONNECTIONS, compete, type Figures, measure, medianOf, ratioOf } from '../load.ts';
import type { Section } from '../main.ts';
import { PEER, startPeer, viaPeer } from '../peer.ts';
import { familyOf } from '../processes.ts';
import { atLeast, figure, NO_TARGET, show, whole } from '../report.ts';
import { direct } from '../system.ts';

const KINDS = [
  { name: 'audit: log read', kind: LOG_READ, target: 2 },
  { name: 'recorded read', kind: RECORDED_READ, target: 0.5 },
  { name: 'keyed write', kind: KEYED_WRITE, target: 0.25 },
];

/** Small calls, against the peer. Each kind has a `dev` to itself, so that its memory is its own. */
export const calls: Section = async ({ system, quick, profile }) => {
  const pace = quick ? { warmMs: 1000, roundMs: 500, rounds: 2 } : { warmMs: 4000, roundMs: 2500, rounds: 5 };
  const peer = await startPeer(system);
  const ours = await Promise.all(
    KINDS.map(async ({ kind, ...row }) => {
      const dev = await startDev(system, ABILITIES, profile);
      return { ...row, dev, pid: dev.pid, contender: through(dev, kind) };
    }),
  );
  const all: (Pick<(typeof ours)[number], 'name' | 'pid' | 'contender'> & { target?: number })[] = [
    { name: 'direct call', pid: system.pid, contender: direct(system) },
    { name: 'peer', pid: peer.pid, contender: viaPeer(peer, 'order') },
    ...ours,
  ];
  const contenders = all.map(({ contender }) => contender);
  const results = await compete(system, contenders, pace);

  show(
    `Calls at ${CONNECTIONS} connections, medians of ${pace.rounds} rounds. The peer is ${PEER}.`,
    ['', 'calls/s', 'range', 'p50 ms', 'p99 ms', 'MB', 'DynamoDB MB', 'x peer'],
    all.map(({ name, pid, target }, at) => {
      const rounds = results[at];
      const [own, child] = familyOf(pid);
      const ratio = ratioOf(rounds, results[1], 'perSecond');
      return [
        name,
        whole(medianOf(rounds, 'perSecond')),
        rangeOf(rounds),
        figure(medianOf(rounds, 'p50')),
        figure(medianOf(rounds, 'p99')),
        whole(own.mb),
        child ? whole(child.mb) : '',
        figure(ratio),
        ...(target ? atLeast(ratio, target) : NO_TARGET),
      ];
    }),
  );
  for (const { name, dev, contender } of ours) {
    await dev.profile(name, () => measure(system, contender, { ms: 2 * pace.roundMs }));
  }
};

function rangeOf(rounds: Figures[]): string {
  const rates = rounds.map(({ perSecond }) => perSecond);
  return `${whole(Math.min(...rates))}-${whole(Math.max(...rates))}`;
}

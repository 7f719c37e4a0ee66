import { ABILITIES } from '../catalog.ts';
import { startDev } from '../dev.ts';
import { type Gateway, KEYED_WRITE, LOG_READ, RECORDED_READ, through } from '../gateway.ts';
import { CONNECTIONS, type Contender, compete, type Figures, measure, medianOf, ratioOf } from '../load.ts';
import type { Section } from '../main.ts';
import { CALL, overMcp, VERSIONS } from '../mcp.ts';
import { PEER, startPeer, viaPeer } from '../peer.ts';
import { familyOf } from '../processes.ts';
import { atLeast, figure, NO_TARGET, show, whole } from '../report.ts';
import { direct } from '../system.ts';
import { startToolbox, TOOLBOX, viaToolbox } from '../toolbox.ts';

const KINDS: { name: string; open(gateway: Gateway): Contender; target: number }[] = [
  { name: 'audit: log read', open: (dev) => through(dev, LOG_READ), target: 2 },
  ...VERSIONS.map((version) => ({
    name: `over MCP ${version}`,
    open: (dev) => overMcp(dev, version, CALL),
    target: 2,
  })),
  { name: 'recorded read', open: (dev) => through(dev, RECORDED_READ), target: 0.5 },
  { name: 'keyed write', open: (dev) => through(dev, KEYED_WRITE), target: 0.25 },
];

type Row = { name: string; pid: number; contender: Contender; target?: number };

/** Small calls, against the faster peer. Each kind has a `dev` to itself, so that its memory is its own. */
export const calls: Section = async ({ system, quick, profile }) => {
  const pace = quick ? { warmMs: 1000, roundMs: 500, rounds: 2 } : { warmMs: 4000, roundMs: 2000, rounds: 7 };
  const [peer, toolbox] = await Promise.all([startPeer(system), startToolbox(system)]);
  const ours = await Promise.all(
    KINDS.map(async ({ open, ...row }) => {
      const dev = await startDev(system, ABILITIES, profile);
      return { ...row, dev, pid: dev.pid, contender: open(dev) };
    }),
  );
  const all: Row[] = [
    { name: PEER, pid: peer.pid, contender: viaPeer(peer, 'order') },
    { name: TOOLBOX, pid: toolbox.pid, contender: viaToolbox(toolbox, 'MCP') },
    { name: 'its REST API, off by default', pid: toolbox.pid, contender: viaToolbox(toolbox, 'REST') },
    { name: 'direct call', pid: system.pid, contender: direct(system) },
    ...ours,
  ];
  const contenders = all.map(({ contender }) => contender);
  const results = await compete(system, contenders, pace);
  const faster = medianOf(results[0], 'perSecond') > medianOf(results[1], 'perSecond') ? 0 : 1;

  show(
    `Calls at ${CONNECTIONS} connections, medians of ${pace.rounds} rounds. The faster peer is ${all[faster].name}.`,
    ['', 'calls/s', 'range', 'p50 ms', 'p99 ms', 'MB', 'DynamoDB MB', 'x peer'],
    all.map(({ name, pid, target }, at) => {
      const rounds = results[at];
      const [own, child] = familyOf(pid);
      const ratio = ratioOf(rounds, results[faster], 'perSecond');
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

import { STATELESS_VERSION } from '../../../lib/contract/tools/mcp.ts';
import { ABILITIES, manyAbilities } from '../catalog.ts';
import { startDev } from '../dev.ts';
import { LOG_READ, through } from '../gateway.ts';
import { CONNECTIONS, drive, type Figures, medianOf, ratioOf } from '../load.ts';
import type { Section } from '../main.ts';
import { type Asking, overMcp, VERSIONS } from '../mcp.ts';
import { atMost, figure, NO_TARGET, show, whole } from '../report.ts';

const BUILT_IN = 6;
const DOZEN = 12;

const listing = (tools: number): Asking => ({
  method: 'tools/list',
  params: () => ({}),
  check: (result) => result.tools.length === tools,
});

/** MCP's list of tools: beside a plain read, and as the catalog grows. */
export const tools: Section = async ({ system, quick, profile }) => {
  const [ms, count] = quick ? [400, 2] : [2500, 5];
  const dev = await startDev(system, [...ABILITIES, ...manyAbilities(DOZEN - ABILITIES.length)], profile);
  const lists = VERSIONS.map((version) => overMcp(dev, version, listing(BUILT_IN + DOZEN)));
  const contenders = [through(dev, LOG_READ), ...lists];
  for (const contender of contenders) await drive(contender, { ms });
  const rounds = contenders.map((): Figures[] => []);
  for (let round = 0; round < count; round++) {
    for (const [at, contender] of contenders.entries()) rounds[at].push(await drive(contender, { ms }));
  }
  show(
    `tools/list of a dozen abilities beside an audit: log read, at ${CONNECTIONS} connections: medians of ${count} rounds.`,
    ['', 'calls/s', 'x read'],
    ['read', ...VERSIONS].map((name, at) => {
      const ratio = ratioOf(rounds[0], rounds[at], 'perSecond');
      return [name, whole(medianOf(rounds[at], 'perSecond')), figure(ratio), ...(at ? atMost(ratio, 6) : NO_TARGET)];
    }),
  );
  await dev.profile('tools list', () => drive(lists[1], { ms: 5000 }));

  const rows: string[][] = [];
  for (const size of [40, 200, quick ? 400 : 4076]) {
    const listed = BUILT_IN + (size <= 40 ? size : 0);
    const list = overMcp(await startDev(system, manyAbilities(size)), STATELESS_VERSION, listing(listed));
    const first = await drive(list, { calls: 1, connections: 1 });
    const warm = await drive(list, { ms, connections: 1 });
    const cells = [first.p50, warm.p50, warm.p99].map((time) => figure(time));
    rows.push([`${whole(size)} abilities`, whole(listed), ...cells, ...NO_TARGET]);
  }
  show('tools/list, one at a time.', ['', 'tools', 'first ms', 'p50 ms', 'p99 ms'], rows);
};

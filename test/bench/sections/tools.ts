import { STATELESS_VERSION } from '../../../lib/contract/tools/mcp.ts';
import { ABILITIES, manyAbilities } from '../catalog.ts';
import { startDev } from '../dev.ts';
import { LOG_READ, through } from '../gateway.ts';
import { drive, inTurns } from '../load.ts';
import type { Section } from '../main.ts';
import { atMost, figure, NO_TARGET, show, whole } from '../report.ts';
import { type Asking, overMcp, VERSIONS } from './mcp.ts';

const BUILT_IN = 6;
const DOZEN = 12;

const listing = (tools: number): Asking => ({
  method: 'tools/list',
  params: () => ({}),
  check: (result) => result.tools.length === tools,
});

/** MCP's list of tools: beside a plain read, and as the catalog grows. */
export const tools: Section = async ({ system, quick, profile }) => {
  const turns = quick ? 100 : 2000;
  const dev = await startDev(system, [...ABILITIES, ...manyAbilities(DOZEN - ABILITIES.length)], profile);
  const lists = VERSIONS.map((version) => overMcp(dev, version, listing(BUILT_IN + DOZEN)));
  const contenders = [through(dev, LOG_READ), ...lists];
  await inTurns(contenders, turns);
  const times = await inTurns(contenders, turns);
  show(
    `tools/list of a dozen abilities, in ${whole(turns)} turns with an audit: log read.`,
    ['', 'p50 ms', 'x read'],
    ['read', ...VERSIONS].map((name, at) => {
      const ratio = times[at] / times[0];
      return [name, figure(times[at]), figure(ratio), ...(at ? atMost(ratio, 6) : NO_TARGET)];
    }),
  );
  await dev.profile('tools list', () => drive(lists[1], { ms: 5000 }));

  const rows: string[][] = [];
  for (const count of [40, 200, quick ? 400 : 4076]) {
    const listed = BUILT_IN + (count <= 40 ? count : 0);
    const list = overMcp(await startDev(system, manyAbilities(count)), STATELESS_VERSION, listing(listed));
    const first = await drive(list, { calls: 1, connections: 1 });
    const warm = await drive(list, { ms: quick ? 500 : 2500, connections: 1 });
    const cells = [first.p50, warm.p50, warm.p99].map((ms) => figure(ms));
    rows.push([`${whole(count)} abilities`, whole(listed), ...cells, ...NO_TARGET]);
  }
  show('tools/list, one at a time.', ['', 'tools', 'first ms', 'p50 ms', 'p99 ms'], rows);
};

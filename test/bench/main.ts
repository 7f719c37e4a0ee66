import { availableParallelism, cpus, loadavg } from 'node:os';
import { Argument, Command } from 'commander';
import { endSection } from './processes.ts';
import { tally } from './report.ts';
import { agent } from './sections/agent.ts';
import { calls } from './sections/calls.ts';
import { catalog } from './sections/catalog.ts';
import { cli } from './sections/cli.ts';
import { cold } from './sections/cold.ts';
import { connectors } from './sections/connectors.ts';
import { screens } from './sections/console.ts';
import { cost } from './sections/cost.ts';
import { features } from './sections/features.ts';
import { files } from './sections/files.ts';
import { imports } from './sections/imports.ts';
import { lists } from './sections/lists.ts';
import { mesh } from './sections/mesh.ts';
import { plans } from './sections/plans.ts';
import { policies } from './sections/policies.ts';
import { backlog, delivery } from './sections/queue.ts';
import { search } from './sections/search.ts';
import { sizes } from './sections/sizes.ts';
import { soak } from './sections/soak.ts';
import { sweep } from './sections/sweep.ts';
import { tools } from './sections/tools.ts';
import { trips } from './sections/trips.ts';
import { workflows } from './sections/workflows.ts';
import { type System, startSystem } from './system.ts';

export type Section = (bench: { system: System; quick: boolean; profile: boolean }) => Promise<void>;

const SECTIONS = {
  calls,
  tools,
  connectors,
  search,
  trips,
  catalog,
  policies,
  sizes,
  features,
  files,
  cold,
  cost,
  cli,
  imports,
  delivery,
  backlog,
  sweep,
  lists,
  workflows,
  plans,
  agent,
  mesh,
} satisfies Record<string, Section>;
/** These run only when they are named. */
const LONG_SECTIONS = { soak, console: screens } satisfies Record<string, Section>;
const ALL = { ...SECTIONS, ...LONG_SECTIONS };

const command = new Command('npm run bench --')
  .description('Measures Agent-Reach on loopback. It fails on a wrong reply, not on a missed target.')
  .addArgument(new Argument('[sections...]', 'default: all but soak and console').choices(Object.keys(ALL)))
  .option('--quick', 'short rounds and a tenth of the sizes: shows that it works, and measures little')
  .option('--profile', 'write CPU profiles of dev and its DynamoDB child to .cache/profiles')
  .parse();
const { quick = false, profile = false } = command.opts();

// Leaving through exit ends the processes that were started.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));

const machine = `${availableParallelism()} cores (${cpus()[0]?.model}), load ${loadavg()[0].toFixed(1)}`;
console.log(`Node ${process.versions.node}, ${machine}.${quick ? ' Quick mode: do not quote these figures.' : ''}`);

for (const name of command.args.length > 0 ? command.args : Object.keys(SECTIONS)) {
  const start = performance.now();
  const minutes = name in LONG_SECTIONS ? 15 : 6;
  const limit = setTimeout(() => {
    console.error(`The section ${name} has not ended in ${minutes} minutes.`);
    process.exit(1);
  }, minutes * 60_000);
  await ALL[name]({ system: await startSystem(), quick, profile });
  await endSection();
  clearTimeout(limit);
  console.log(`  (${name}: ${Math.round((performance.now() - start) / 1000)} s)`);
}
console.log(`\n${tally.met} targets met, ${tally.missed} missed, in ${Math.round(process.uptime())} s.`);
process.exit();

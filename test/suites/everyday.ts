// Imports public API descriptions, and searches each in everyday words. Gitea's queries run in `npm run test:gitea`.
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { readCatalog } from '../../lib/catalog/read.ts';
import { importDescription } from '../../lib/cli/commands/import.ts';
import { publishCatalog } from '../../lib/cli/publish.ts';
import { askEveryday, EVERYDAY, shareIn } from '../discovery/everyday/ask.ts';
import { startGateway } from '../support/gateway.ts';

const FLOORS = { tuning: { first: 88, topFive: 97 }, 'held-out': { first: 80, topFive: 94 } };

const [folder] = process.argv.slice(2);
if (!folder) throw new Error('Usage: npx tsx test/suites/everyday.ts FOLDER');

const scratch = mkdtempSync(join(tmpdir(), 'reach-everyday-'));
const gateway = await startGateway({ worker: false, sweeper: false });

/** Gives a key that is offered this system alone. */
async function publish(system) {
  const file = readdirSync(folder).find((name) => name.startsWith(`${system}.`));
  const out = join(scratch, system);
  await importDescription(join(folder, file), { system, out, baseUrl: 'https://api.example.com' });
  await publishCatalog(gateway.client, await readCatalog(out), { namespace: system });
  return gateway.key({ grants: [`ability:${system}.*`], writes: true, calls_per_minute: 1_000_000 });
}

try {
  for (const [set, floor] of Object.entries(FLOORS)) {
    const answers = [];
    for (const system of Object.keys(EVERYDAY[set]).filter((name) => name !== 'gitea')) {
      const own = await askEveryday(gateway, await publish(system), set, system);
      for (const { q, place } of own) if (place === 0) console.log(`${system}: "${q}" misses the top five`);
      answers.push(...own);
    }
    const [first, topFive] = [shareIn(answers, 1), shareIn(answers, 5)];
    console.log(`${set}: of ${answers.length} queries, ${first}% are first and ${topFive}% in the top five`);
    if (first < floor.first || topFive < floor.topFive) process.exitCode = 1;
  }
} finally {
  await gateway.stop();
  rmSync(scratch, { recursive: true });
}

// Scores the public retrieval sets through the built `dev` with a real model, beside the ranking by words alone.
import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import pMap from 'p-map';
import { clip } from '../../lib/base/text.ts';
import { evaluate } from '../../lib/discovery/evaluate.ts';
import { searchIn } from '../discovery/support.ts';
import { readSet, system, withTriggers } from '../suites/retrieval-sets.ts';
import { spawnDev } from '../support/dev.ts';
import { gatewayAt } from '../support/gateway-at.ts';

/** Of nDCG@5. */
const FLOORS = {
  toole: { plain: 70, triggers: 81 },
  'bfcl-live': { plain: 84, triggers: 88 },
  'seal-tools': { plain: 92.5 },
  'acebench-zh': { plain: 96 },
};
/** What one or two queries can change. */
const NOISE = 0.3;
const NONSENSE = ['zzzz qqqq', 'asdfghjkl', 'xyzzy plugh', 'blorptastic wug', 'qzxv'];

const [embeddingsUrl, folder, ...chosen] = process.argv.slice(2);
const scratch = mkdtempSync(join(tmpdir(), 'reach-embeddings-'));
const adminKey = randomUUID();
const options = ['--port', '0', '--embeddings-url', embeddingsUrl, '--embeddings-model', 'minilm'];
const dev = spawnDev(scratch, options, { REACH_ADMIN_KEY: adminKey });

function check(passed, line) {
  console.log(`${passed ? 'ok    ' : 'FAILED'}  ${line}`);
  if (!passed) process.exitCode = 1;
}

function report(what, trials, floor) {
  const ndcg = (some) => evaluate(some).ndcg_at_5;
  const [fused, words] = [ndcg(trials), ndcg(trials.map((trial) => ({ ...trial, found: trial.byWords })))];
  const [even, odd] = [0, 1].map((half) => ndcg(trials.filter(({ place }) => place % 2 === half)));
  const figures = `${fused} (tuning half ${even}, other half ${odd}), by words ${words}, floor ${floor}`;
  check(fused >= floor && fused >= words - NOISE, `${what.padEnd(24)} nDCG@5 ${figures}`);
}

try {
  const { url } = await dev.ready;
  const gateway = gatewayAt(url, adminKey);
  const key = await gateway.key({ grants: ['*'], calls_per_minute: 1_000_000 });

  async function find(q) {
    const query = new URLSearchParams({ q, limit: '5' });
    const { status, body, text } = await gateway.request('GET', `/v1/abilities?${query}`, { key });
    if (status !== 200 || body.warning) throw new Error(body?.warning ?? text);
    return body.abilities.map(({ ability_id }) => ability_id);
  }

  async function trialsOf(abilities, queries) {
    await gateway.apply([system, ...abilities], { prune: true });
    const byWords = searchIn(abilities);
    const ask = async (labelled) => {
      const q = clip(labelled.query, 1000);
      return { ...labelled, found: await find(q), byWords: byWords(q) };
    };
    return pMap(queries, ask, { concurrency: 2 });
  }

  for (const [set, floors] of Object.entries(FLOORS)) {
    if (chosen.length > 0 && !chosen.includes(set)) continue;
    const { abilities, queries: labelled } = await readSet(folder, set);
    const queries = labelled.map((query, place) => ({ ...query, place }));
    report(set, await trialsOf(abilities, queries), floors.plain);
    const answered = (await pMap(NONSENSE, find)).filter((found) => found.length > 0).length;
    check(answered === 0, `${set.padEnd(24)} ${answered} of ${NONSENSE.length} nonsense queries found something`);
    if (!floors.triggers) continue;
    report(`${set} with triggers`, await withTriggers(abilities, queries, trialsOf), floors.triggers);
  }
} finally {
  await dev.kill();
  rmSync(scratch, { recursive: true, force: true });
}

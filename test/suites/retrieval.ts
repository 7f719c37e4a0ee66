// Publishes public tool-retrieval sets and scores their queries through the API, with the product's one set of settings.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import pMap from 'p-map';
import { clip } from '../../lib/base/text.ts';
import { evaluate } from '../../lib/discovery/evaluate.ts';
import { startGateway } from '../support/gateway.ts';
import { readSet, system, withTriggers } from './retrieval-sets.ts';

const GOALS = {
  toole: { plain: 63, triggers: 76.5 },
  'bfcl-live': { plain: 83, triggers: 89.7, sample: { recall: 97, saving: 85 } },
  'seal-tools': { plain: 92 },
  'acebench-zh': { plain: 96.9 },
};

const [folder, ...flags] = process.argv.slice(2);
if (!folder || !existsSync(join(folder, 'toole/tools.jsonl'))) {
  console.error('Usage: npx tsx test/suites/retrieval.ts PATH [SET…]\nPATH holds SET/tools.jsonl and SET/dev.jsonl.');
  process.exit(2);
}

const gateway = await startGateway({ worker: false, sweeper: false });
const key = await gateway.key({ grants: ['*'], calls_per_minute: 1_000_000 });
const list = async (query) => {
  const { status, body, text } = await gateway.request('GET', `/v1/abilities?${new URLSearchParams(query)}`, { key });
  if (status !== 200) throw new Error(text);
  return body.abilities;
};
const bytesOf = (value) => Buffer.byteLength(JSON.stringify(value));

async function trialsOf(abilities, queries) {
  await gateway.apply([system, ...abilities], { prune: true });
  const ask = async ({ query, relevant }) => {
    const listed = await list({ q: clip(query, 1000), limit: 10 });
    return { query, relevant, found: listed.map(({ ability_id }) => ability_id), bytes: bytesOf(listed) };
  };
  return pMap(queries, ask, { concurrency: 4 });
}

/** Five catalogs of 100 abilities, drawn with a fixed seed and without repeats, each with its own queries. */
async function inSamples(abilities, queries) {
  let seed = 1;
  const drawn = abilities
    .map((ability) => {
      seed = (seed * 48271) % 2147483647;
      return { ability, place: seed };
    })
    .sort((a, b) => a.place - b.place);
  const trials = [];
  for (let start = 0; start + 100 <= drawn.length; start += 100) {
    const sample = drawn.slice(start, start + 100).map(({ ability }) => ability);
    const ids = new Set(sample.map(({ ability_id }) => ability_id));
    const found = await trialsOf(
      sample,
      queries.filter(({ relevant }) => relevant.every((id) => ids.has(id))),
    );
    const whole = bytesOf(await list({ limit: 100 }));
    trials.push(...found.map((trial) => ({ ...trial, saving: 100 - (100 * trial.bytes) / whole })));
  }
  return {
    recall: evaluate(trials).recall_at_10,
    saving: trials.reduce((sum, { saving }) => sum + saving, 0) / trials.length,
  };
}

function report(what, figure, goal, note = '') {
  console.log(
    `${what.padEnd(42)} ${figure.toFixed(1).padStart(5)}  goal ${goal}  ${figure >= goal ? 'met   ' : 'MISSED'}  ${note}`,
  );
  // A goal that is missed is shown as such. What fails the run is a fall well below one.
  if (figure < goal - 0.5) process.exitCode = 1;
}

function reportRanking(what, trials, goal) {
  const [even, odd] = [0, 1].map((half) => evaluate(trials.filter((_, at) => at % 2 === half)).ndcg_at_5);
  const { ndcg_at_5, recall_at_10 } = evaluate(trials);
  const halves = what.includes('triggers') ? '' : `, halves ${even} and ${odd}`;
  report(`${what}, nDCG@5`, ndcg_at_5, goal, `recall@10 ${recall_at_10}${halves}`);
}

try {
  for (const [set, goals] of Object.entries(GOALS)) {
    if (flags.length > 0 && !flags.includes(set)) continue;
    const { abilities, queries } = await readSet(folder, set);
    reportRanking(set, await trialsOf(abilities, queries), goals.plain);
    if (goals.triggers)
      reportRanking(`${set} with triggers`, await withTriggers(abilities, queries, trialsOf), goals.triggers);
    if (!goals.sample) continue;
    const { recall, saving } = await inSamples(abilities, queries);
    report(`100 of ${set}, in the top ten`, recall, goals.sample.recall);
    report(`100 of ${set}, bytes saved`, saving, goals.sample.saving);
  }
} finally {
  await gateway.stop();
}

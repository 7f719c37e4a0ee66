import { setTimeout as sleep } from 'node:timers/promises';
import pMap from 'p-map';
import * as z from 'zod';
import { clip, counted } from '../../base/text.ts';
import { type Client, GatewayError } from '../../client/client.ts';
import { LIMITS } from '../../contract/limits.ts';
import { evaluate, type QueryResult } from '../../discovery/evaluate.ts';
import { connect } from '../connect.ts';
import { readInput } from '../input.ts';
import { eachAbility } from '../pages.ts';
import { type CommandResult, fields, table } from '../terminal.ts';

const FILE_BYTES = 50 * 1024 * 1024;
const PAIRS_SHOWN = 20;

const lineSchema = z.object({
  query: z.string().trim().min(1),
  relevant: z.union([z.array(z.string()).min(1), z.string().transform((id) => [id])]),
});

type Labelled = z.output<typeof lineSchema>;

export async function evalQueries(
  file: string,
  { scene, min = 0 }: { scene?: string; min?: number },
): Promise<CommandResult> {
  const queries = parseQueries(await readInput(file, FILE_BYTES), file);
  const client = await connect();
  const unknown = new Set(queries.flatMap(({ relevant }) => relevant));
  for await (const { ability_id } of eachAbility(client, { scene })) unknown.delete(ability_id);
  const trials = await pMap(queries, (labelled) => ask(client, labelled, scene), { concurrency: 4 });

  const scores = evaluate(trials);
  const unanswered = trials.filter(({ found }) => found.length === 0).map(({ query }) => query);
  const shortened = queries.filter(({ query }) => [...query].length > LIMITS.queryCharacters).length;
  const warnings = trials.flatMap(({ warning }) => warning ?? []);
  const failed = scores.ndcg_at_5 < min;
  const pairs = scores.confused.slice(0, PAIRS_SHOWN);
  return {
    data: {
      ...scores,
      unanswered,
      unknown_abilities: [...unknown],
      shortened,
      without_embeddings: warnings.length || undefined,
    },
    failed,
    lines: [
      ...fields({
        Queries: `${scores.queries}, of which ${unanswered.length} found nothing`,
        'nDCG@5': scores.ndcg_at_5.toFixed(1),
        'Recall@10': scores.recall_at_10.toFixed(1),
        'Right first': scores.first.toFixed(1),
      }),
      '',
      ...table(
        ['WANTED', 'CONFUSED WITH', 'TIMES', 'EXAMPLE'],
        pairs.map(({ wanted, found, count, example }) => [wanted, found, String(count), clip(example, 70)]),
        'No pair is confused.',
      ),
    ],
    notes: [
      unknown.size > 0 &&
        `warning: the file names abilities that this key is not offered: ${clip([...unknown].join(', '), 300)}`,
      shortened > 0 &&
        `warning: only the first ${LIMITS.queryCharacters} characters of ${counted(shortened, 'query', 'queries')} were used`,
      warnings.length > 0 && `warning: for ${counted(warnings.length, 'query', 'queries')}: ${warnings[0]}`,
      failed && `nDCG@5 is below ${min}.`,
    ].filter((note) => note !== false),
  };
}

function parseQueries(text: string, file: string): Labelled[] {
  const queries = text.split('\n').flatMap((line, at) => {
    try {
      return line.trim() ? lineSchema.parse(JSON.parse(line)) : [];
    } catch {
      throw new Error(
        `${file}:${at + 1}: a line is JSON such as {"query": "money back", "relevant": ["refund.create"]}`,
      );
    }
  });
  if (queries.length === 0) throw new Error(`${file} has no queries.`);
  return queries;
}

async function ask(client: Client, labelled: Labelled, scene?: string): Promise<QueryResult & { warning?: string }> {
  const q = [...labelled.query].slice(0, LIMITS.queryCharacters).join('');
  try {
    const { abilities, warning } = await client.listAbilities({ q, scene, limit: 10 });
    return { ...labelled, warning, found: abilities.map(({ ability_id }) => ability_id) };
  } catch (error) {
    // A long file can use up the key's limit for the minute.
    if (!(error instanceof GatewayError) || error.status !== 429) throw error;
    await sleep((error.reply?.error?.retry_after_seconds ?? 1) * 1000);
    return ask(client, labelled, scene);
  }
}

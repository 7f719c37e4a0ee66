import { type Command, InvalidArgumentError } from 'commander';
import { does, wholeNumber } from './declare.ts';

const SCENE = ['--scene <name>', 'only among the abilities of one scene'] as const;

function percentage(text: string): number {
  if (!/^\d+(\.\d+)?$/.test(text) || Number(text) > 100) throw new InvalidArgumentError('It must be from 0 to 100.');
  return Number(text);
}

export function declareSearch(program: Command): void {
  does(
    program
      .command('search')
      .description('find the abilities that fit a request, as an agent would')
      .argument('<text...>', 'what is wanted')
      .option(...SCENE)
      .option('--limit <count>', 'how many to show', wholeNumber, 10)
      .option('--explain', 'show why each has its place'),
    ["search 'the customer wants their money back'", 'search refund --scene support --explain'],
    async () => (await import('../commands/search.ts')).search,
  );
  does(
    program
      .command('eval')
      .description('score the search on labelled queries, and list the confused pairs')
      .argument('<file>', 'lines of {"query": …, "relevant": [ids]}, or - for standard input')
      .option(...SCENE)
      .option('--min <score>', 'fail if nDCG@5 is lower, from 0 to 100', percentage),
    ['eval queries.jsonl', 'eval queries.jsonl --min 85'],
    async () => (await import('../commands/eval.ts')).evalQueries,
  );
}

import type { Command } from 'commander';
import { does, NAMESPACE, repeated, VARS, wholeNumber } from './declare.ts';

const PATH = ['<path>', 'a catalog file, or a folder of them'] as const;
const CONNECTOR = [
  '--connector <name=file>',
  'a custom connector, and its TypeScript file; repeatable',
  repeated,
] as const;
const PRUNE = ['--prune', 'also remove what is published but not in this catalog'] as const;

export function declareCatalog(program: Command): void {
  program.commandsGroup('Catalog:');
  does(
    program
      .command('dev')
      .description('run the whole system on this machine, without Docker or AWS')
      .option('--port <number>', 'the port on 127.0.0.1; 0 takes a free one (default: 4100)', wholeNumber)
      .option('--data <dir>', 'where its data is kept (default: .agent-reach)')
      .option('--catalog <path>', 'a catalog to apply at the start')
      .option(...CONNECTOR)
      .option('--lambda-function <name>', 'a function that protocol: lambda may invoke; repeatable', repeated)
      .option('--lambda-endpoint <url>', 'a server that invokes those functions, such as sam local start-lambda')
      .option('--jwt <file>', 'a JSON file that says whose JWTs to take (default: the JSON in REACH_JWT)')
      .option('--mcp-origin <origin>', 'a further origin whose pages may call /mcp; repeatable', repeated)
      .option('--embeddings-url <url>', 'search by meaning too, through URL/embeddings (key: REACH_EMBEDDINGS_KEY)')
      .option('--embeddings-model <name>', 'the model to ask that OpenAI-compatible server for')
      .option('--embeddings-dimensions <number>', 'for a model that can shorten its vectors', wholeNumber)
      .option('--rotate-token-key', 'encrypt stored tokens under a new key from now on')
      .option('--anomaly-check', 'log an alarm for each loop, burst of refusals and unusual write')
      .option(...VARS),
    ['dev', 'dev --port 8080 --catalog catalog --vars local.yaml'],
    async () => (await import('../commands/dev.ts')).dev,
  );
  does(
    program
      .command('init')
      .description('write a starter catalog')
      .argument('[dir]', 'the folder to write it in', 'catalog'),
    ['init', 'init abilities'],
    async () => (await import('../commands/init.ts')).init,
  );
  does(
    program
      .command('validate')
      .description('check a whole catalog, without a gateway')
      .argument(...PATH)
      .option(...VARS),
    ['validate catalog', 'validate catalog --vars prod.yaml'],
    async () => (await import('../commands/validate.ts')).validate,
  );
  does(
    program
      .command('test')
      .description("run a catalog's cases, without a gateway or a system")
      .argument(...PATH)
      .option('--cases <path>', 'a file or folder of cases (default: the *.cases.yaml files beside the catalog)')
      .option(...CONNECTOR)
      .option(...VARS),
    ['test catalog', 'test catalog --vars prod.yaml --cases catalog/orders.cases.yaml'],
    async () => (await import('../commands/test.ts')).test,
  );
  const publishing = (name: string, description: string): Command =>
    program
      .command(name)
      .description(description)
      .argument(...PATH)
      .option(...VARS)
      .option(...PRUNE)
      .option(...NAMESPACE);
  does(
    publishing('diff', 'show what apply would change'),
    ['diff catalog', 'diff catalog --vars prod.yaml --prune'],
    async () => (await import('../commands/apply.ts')).diff,
  );
  does(
    publishing('apply', 'publish a catalog, all or nothing'),
    ['apply catalog', 'apply catalog --vars prod.yaml --prune'],
    async () => (await import('../commands/apply.ts')).apply,
  );
  does(
    program
      .command('rollback')
      .description('put an earlier revision back in force')
      .option('--to <revision>', 'the revision (default: the one before)', wholeNumber)
      .option(...NAMESPACE),
    ['rollback', 'rollback --to 3'],
    async () => (await import('../commands/revisions.ts')).rollback,
  );
  does(
    program
      .command('revisions')
      .description('list what was published, newest first')
      .option('--before <revision>', 'only revisions older than this one', wholeNumber)
      .option(...NAMESPACE),
    ['revisions'],
    async () => (await import('../commands/revisions.ts')).revisions,
  );
  does(
    program
      .command('graph')
      .description('print a workflow as a Mermaid flowchart')
      .argument('<id>', "the workflow's ability_id")
      .option('--catalog <path>', 'read it from this catalog, without a gateway')
      .option(...VARS)
      .option(...NAMESPACE),
    ['graph order.fulfil', 'graph order.fulfil --catalog catalog --vars prod.yaml'],
    async () => (await import('../commands/graph.ts')).graph,
  );
  does(
    program.command('schema').description('print the JSON Schema of catalog files, for editors'),
    ['schema > catalog/agent-reach.schema.json'],
    async () => (await import('../commands/init.ts')).schema,
  );
}

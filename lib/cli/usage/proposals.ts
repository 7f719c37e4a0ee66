import type { Command } from 'commander';
import { does, NAMESPACE, repeated } from './declare.ts';

const SYSTEM = ['<system>', "the system's name"] as const;
const work = (): Promise<typeof import('../commands/proposals.ts')> => import('../commands/proposals.ts');

export function declareProposals(program: Command): void {
  const proposals = program
    .command('proposals')
    .description('let systems register themselves, and review what they send');
  const command = (name: string, description: string): Command =>
    proposals
      .command(name)
      .description(description)
      .option(...NAMESPACE);
  does(
    command('submit', 'propose the abilities of an OpenAPI document')
      .argument('<file>', 'the document, or - for standard input')
      .requiredOption('--system <name>', SYSTEM[1])
      .option('--base-url <url>', "replaces the document's server URL")
      .option('--private-network', 'the system has a private address')
      .option('--tag <tag>', 'only operations with this tag; repeatable', repeated)
      .option('--path <path>', 'only operations under this path; repeatable', repeated)
      .option('--method <method>', 'only operations with this method; repeatable', repeated),
    ['proposals submit openapi.yaml --system orders'],
    async () => (await work()).submit,
  );
  does(command('list', 'list the proposals that wait'), ['proposals list'], async () => (await work()).list);
  does(
    command('show', 'show what accepting a proposal would change').argument(...SYSTEM),
    ['proposals show orders'],
    async () => (await work()).show,
  );
  does(
    command('accept', 'publish a proposal, or part of it, as it was shown')
      .argument(...SYSTEM)
      .requiredOption('--review <id>', 'the id that `proposals show` printed')
      .option('--only <key>', "an ability's id, or system:NAME; repeatable", repeated)
      .option('--except <key>', 'the same, to leave out; repeatable', repeated),
    ['proposals accept orders --review REVIEW', 'proposals accept orders --review REVIEW --except orders.delete_order'],
    async () => (await work()).accept,
  );
  does(
    command('reject', 'discard a proposal, or what is left of it').argument(...SYSTEM),
    ['proposals reject orders'],
    async () => (await work()).reject,
  );
}

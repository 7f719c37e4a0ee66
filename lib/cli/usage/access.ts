import type { Command } from 'commander';
import { does, NAMESPACE, repeated, wholeNumber } from './declare.ts';

export function declareAccess(program: Command): void {
  program.commandsGroup('Access:');
  const keys = program.command('keys').description('create, list and revoke API keys');
  does(
    keys
      .command('create')
      .description('create a key and print it, once')
      .argument('<name>', 'the name of the principal')
      .option('--role <role>', 'agent, approver, publisher or admin (default: agent)')
      .option('--tenant <name>', "its tenant (default: the admin's own)")
      .option('--namespace <name>', "the namespace it may publish to (default: the admin's own)")
      .option('--grant <permission>', 'a permission, in which * is a wildcard; repeatable', repeated)
      .option('--writes', 'let its wildcards cover writes too')
      .option('--asserts-users', 'let it name the user it acts for, in Reach-User')
      .option('--calls-per-minute <number>', 'its limit (default: 6000)', wholeNumber)
      .option('--calls-per-task <number>', 'the most calls under one task id (default: 200)', wholeNumber)
      .option('--callback-origin <url>', 'an origin that its callbacks may go to; repeatable', repeated),
    [
      "keys create support-bot --grant 'ability:order.*' --grant order:refund:create",
      'keys create finance --role approver --grant order:refund:create',
    ],
    async () => (await import('../commands/keys.ts')).create,
  );
  does(
    keys.command('list').description('list the keys, without their values'),
    ['keys list'],
    async () => (await import('../commands/keys.ts')).list,
  );
  does(
    keys.command('revoke').description('revoke a key; it stops working within 5 s').argument('<name>'),
    ['keys revoke support-bot'],
    async () => (await import('../commands/keys.ts')).revoke,
  );

  const secrets = program.command('secrets').description("set and list the systems' credentials");
  does(
    secrets
      .command('set')
      .description('store a credential, read from standard input or a hidden prompt')
      .argument('<name>', "the name that a system's auth.secret gives")
      .option('--origin <url>', 'an origin that it may be sent to; repeatable', repeated)
      .option(...NAMESPACE),
    ['secrets set orders-token', 'secrets set orders-token --origin https://orders.example.com < token.txt'],
    async () => (await import('../commands/secrets.ts')).set,
  );
  does(
    secrets
      .command('list')
      .description('list the secrets and their origins, without their values')
      .option(...NAMESPACE),
    ['secrets list'],
    async () => (await import('../commands/secrets.ts')).list,
  );
}

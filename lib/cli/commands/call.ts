import { connect } from '../connect.ts';
import { gatherParams } from '../params.ts';
import type { Result } from '../terminal.ts';
import { settle, type Wait } from '../wait.ts';

type Options = Wait & {
  params?: string;
  param?: string[];
  intent?: string;
  idempotencyKey?: string;
  task?: string;
  user?: string;
  dryRun?: boolean;
};

export async function call(abilityId: string, options: Options): Promise<Result> {
  const client = await connect(options.user);
  const first = await client.reach({
    ability_id: abilityId,
    params: await gatherParams(client, abilityId, options),
    intent: options.intent,
    idempotency_key: options.idempotencyKey,
    task_id: options.task,
    dry_run: options.dryRun,
  });
  return settle(client, first, options);
}

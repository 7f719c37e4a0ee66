import { connect } from '../connect.ts';
import { gatherParams } from '../params.ts';
import { describeReply, wentWrong } from '../replies.ts';
import type { Result } from '../terminal.ts';
import { isUnderWay, waitFor } from '../wait.ts';

type Options = {
  params?: string;
  param?: string[];
  intent?: string;
  idempotencyKey?: string;
  task?: string;
  user?: string;
  dryRun?: boolean;
  wait?: number | true;
};

export async function call(abilityId: string, options: Options): Promise<Result> {
  const { intent, wait } = options;
  const client = await connect(options.user);
  const first = await client.reach({
    ability_id: abilityId,
    params: await gatherParams(client, abilityId, options),
    intent,
    idempotency_key: options.idempotencyKey,
    task_id: options.task,
    dry_run: options.dryRun,
  });
  const reply = wait ? await waitFor(client, first, wait) : first;
  return { data: reply, lines: describeReply(reply), failed: wentWrong(reply) || (Boolean(wait) && isUnderWay(reply)) };
}

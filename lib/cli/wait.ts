import type { Client } from '../client/client.ts';
import { LIMITS } from '../contract/limits.ts';
import type { Reply } from '../contract/reply.ts';
import { describeReply, wentWrong } from './replies.ts';
import type { Result } from './terminal.ts';

export type Wait = { wait?: number | true };

/** A reply as a command's result, after any --wait. Still being under way then is a failure too. */
export async function settle(client: Client, first: Reply, { wait }: Wait, failed = wentWrong): Promise<Result> {
  const reply = wait ? await waitFor(client, first, wait) : first;
  return { data: reply, lines: describeReply(reply), failed: failed(reply) || (Boolean(wait) && isUnderWay(reply)) };
}

function isUnderWay({ status }: Reply): boolean {
  return status === 'queued' || status === 'running';
}

/** Long-polls until the action is neither queued nor running, or for `seconds`; `true` sets no limit. */
async function waitFor(client: Client, first: Reply, seconds: number | true): Promise<Reply> {
  const deadline = seconds === true ? Number.POSITIVE_INFINITY : Date.now() + seconds * 1000;
  let reply = first;
  while (isUnderWay(reply) && reply.action_id && Date.now() < deadline) {
    const wait = Math.min(Math.ceil((deadline - Date.now()) / 1000), LIMITS.waitSeconds);
    reply = await client.getAction(reply.action_id, { wait }).catch((error: Error) => {
      // A refusal of the poll must not read as a refusal of the call.
      throw new Error(`${first.action_id} was accepted, but waiting for it failed: ${error.message}`);
    });
  }
  return reply;
}

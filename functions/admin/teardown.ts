import { setTimeout as sleep } from 'node:timers/promises';
import type { CloudFormationCustomResourceEvent, Context } from 'aws-lambda';
import { openMachines } from '../../lib/aws/machines.ts';
import { ENV, type Environment, required } from '../../lib/aws/settings.ts';

// Enough for a call and its retries, and then the answer.
const MARGIN_MS = 30_000;

/** The custom resource that removes a deployment's state machines when its stack is deleted. */
export async function tearDown(
  env: Environment,
  { RequestType, ResponseURL, StackId, RequestId, LogicalResourceId }: CloudFormationCustomResourceEvent,
  context: Context,
): Promise<void> {
  const until = Date.now() + context.getRemainingTimeInMillis() - MARGIN_MS;
  const Reason = RequestType === 'Delete' ? await removeAll(env, until).catch(String) : undefined;
  // A physical id that changed would make CloudFormation send a Delete.
  const ids = { StackId, RequestId, LogicalResourceId, PhysicalResourceId: 'state-machines' };
  // As bytes, because the URL is signed for a request with no content type.
  const body = Buffer.from(JSON.stringify({ Status: Reason ? 'FAILED' : 'SUCCESS', Reason, ...ids }));
  const response = await fetch(ResponseURL, { method: 'PUT', body });
  if (!response.ok) throw new Error(`CloudFormation refused the answer with HTTP ${response.status}.`);
}

/** Says what is left, if anything. */
async function removeAll(env: Environment, until: number): Promise<string | undefined> {
  const machines = openMachines(env);
  const left = await machines.list(required(env, ENV.machinePrefix));
  while (left.length > 0) {
    if (Date.now() > until) return `State machines left to remove: ${left.length}. Delete the stack again to go on.`;
    if (await machines.remove(left.at(-1) as string)) left.pop();
    else await sleep(1000);
  }
  return undefined;
}

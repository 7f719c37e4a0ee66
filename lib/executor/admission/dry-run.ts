import type { JsonObject } from '../../base/json.ts';
import type { Reply } from '../../contract/api/replies/reply.ts';
import { type Allowed, isLogOnly } from '../../guard/call.ts';
import { truncateJson } from '../output/truncate.ts';
import { previewOf } from '../privacy/preview.ts';
import { replyOf } from '../results.ts';
import type { Call, Runtime, WorkflowRun } from '../runtime.ts';
import { draft } from './draft.ts';
import { logCall, recordFinished } from './record-call.ts';

/** Answers a call that has passed the guard and is not to run. */
export async function dryRun(runtime: Runtime, call: Call, allowed: Allowed): Promise<Reply> {
  const { published, scope, prepared, approvalReason } = allowed;
  const { ability, entry } = published;
  if (entry.plan) return dryRunPlan(runtime, call, allowed);
  call.claims = allowed.claims;
  const would =
    approvalReason === undefined
      ? entry.system
        ? `be sent to ${entry.system}.`
        : 'start its steps.'
      : `wait for approval. ${approvalReason}`;
  const asOf = call.request.run_at ? ' but for the pauses, limits and quotas of its time' : '';
  const summary = `Dry run, so nothing was done. ${ability.ability_id} passes the guard${asOf}, and would ${would}`;
  const { id, masker, facts } = call;
  const preview =
    masker || facts?.shown
      ? await previewOf(runtime.connector, published, scope, id, masker, facts)
      : prepared?.preview();
  const { value, omitted } = preview ? truncateJson(preview, 64 * 1024) : { value: undefined, omitted: [] };
  const warnings = omitted.length > 0 ? ['The request is shown in part.'] : undefined;
  const action = {
    ...draft(call, 'dry_run', { summary, request: value as JsonObject, warnings }),
    entry,
    context: call.named,
    approval_reason: approvalReason,
  };
  const recorded = !isLogOnly(call, ability) && (await recordFinished(runtime, action));
  if (recorded) call.record = action;
  logCall(runtime, call, action, recorded);
  return replyOf(action);
}

async function dryRunPlan(runtime: Runtime, call: Call, { published, params, context }: Allowed): Promise<Reply> {
  const begun = { ...draft(call, 'dry_run', { summary: '' }), entry: published.entry, context, now: call.now };
  const run = { action: begun, published, params, until: call.until, inline: true, masker: call.masker };
  const action = { ...begun, result: await runtime.workflows.dryRunPlan(run as WorkflowRun) };
  logCall(runtime, call, action, await recordFinished(runtime, action));
  return replyOf(action);
}

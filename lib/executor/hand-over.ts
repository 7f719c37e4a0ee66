import { union } from '../base/lists.ts';
import type { Reply } from '../contract/api/replies/reply.ts';
import { isUnfinished } from '../contract/api/status.ts';
import { tagsOf } from '../contract/catalog/defaults.ts';
import { askerOf, isSamePrincipal } from '../contract/principal.ts';
import type { Identity } from '../guard/identify.ts';
import type { Action } from '../ledger/action.ts';
import type { HistoryOwner } from '../ledger/histories.ts';
import { statusRequestFor } from './results.ts';
import type { Runtime } from './runtime.ts';

/** Whatever gives an agent a result comes through here first, so that its history has the result's tags before it does. */

type Recipient = Pick<Identity, 'caller' | 'task_id'>;

async function addToHistories({ ledger }: Runtime, recipients: Recipient[], tags: string[]): Promise<void> {
  const owners = new Map<string, HistoryOwner>();
  for (const { caller, task_id } of recipients) {
    for (const task of [undefined, task_id]) owners.set(JSON.stringify([caller.user, task]), { caller, task_id: task });
  }
  await Promise.all(Array.from(owners.values(), (owner) => ledger.histories.add(owner, tags)));
}

/** Before anything of a stored action is shown. `gained` is for tags that its record does not have yet. */
export async function handOverAction(
  runtime: Runtime,
  viewer: Recipient,
  action: Action,
  gained?: string[],
): Promise<void> {
  // The ability may have been given a tag since it ran.
  const hasRun = action.entry && (action.attempts > 0 || action.flow);
  const current = hasRun ? await runtime.catalog.find(action.ability_id as string) : undefined;
  await handOverTags(runtime, viewer, action, [action.tags, action.result.tags, gained, current && tagsOf(current)]);
}

/** The same for anything else that an action gave, such as a file. */
export async function handOverTags(
  runtime: Runtime,
  viewer: Recipient,
  action: Pick<Action, 'caller' | 'task_id'>,
  lists: (string[] | undefined)[],
): Promise<void> {
  const tags = union(...lists);
  if (!tags) return;
  const asker = askerOf(action.caller);
  // An application may fetch a result without naming the user and the task that it then hands it to.
  const own = isSamePrincipal(viewer.caller, asker) ? [{ caller: asker, task_id: action.task_id }] : [];
  await addToHistories(runtime, [viewer, ...own], tags);
}

/** Stores the tags of a reply beside the call's last write. `handOverReply` then has nothing to do, unless this failed. */
export function handOverAhead(runtime: Runtime, action: Action, tags: string[] | undefined): Promise<void> | undefined {
  return tags && !action.origin ? addToHistories(runtime, [action], tags).catch(() => undefined) : undefined;
}

/** The reply to a call. If its tags cannot be stored, the agent still learns how the call ended, but reads nothing of it. */
export async function handOverReply(runtime: Runtime, recipient: Recipient, reply: Reply): Promise<Reply> {
  const tags = reply.tags ?? reply.error?.earlier?.tags;
  if (!tags) return reply;
  try {
    await addToHistories(runtime, [recipient], tags);
    return reply;
  } catch (error) {
    const { status, action_id, error: failure, replayed } = reply;
    runtime.log.error('history_not_stored', error, { action_id });
    const summary = `The call's status is ${status}. The rest is held back, since the gateway could not store the agent's history.`;
    const next =
      `Do not repeat a write. ${action_id ? `Read the result with ${statusRequestFor(action_id)}.` : ''}`.trim();
    const told = failure ? { error: { code: failure.code, retryable: failure.retryable, next } } : { next };
    // Another gateway must not take the missing output for an empty one.
    const damage = recipient.caller.via && !isUnfinished(status) ? [{ path: [], kind: 'lost' as const }] : undefined;
    return { status, summary, action_id, ...told, damage, replayed };
  }
}

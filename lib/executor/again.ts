import { type JsonObject, stringifyJson } from '../contract/json.ts';
import { Refusal } from '../contract/refusal.ts';
import type { Reply } from '../contract/reply.ts';
import { render } from '../expressions/template.ts';
import type { Identity } from '../guard/identify.ts';
import { attempt } from '../guard/rules.ts';
import type { Action } from '../ledger/action.ts';
import { childId } from '../ledger/ids.ts';
import { commit } from './commit.ts';
import { childCall, givenParamsOf, identityNow } from './lookup.ts';
import { type Run, type Runtime, scopeOf } from './runtime.ts';
import { resume } from './work.ts';

/** New actions that follow from a finished one. Each has one id, and passes the whole guard. */

export async function undo(
  runtime: Runtime,
  identity: Identity,
  action: Action,
  until: number,
  why?: string,
): Promise<Reply | Refusal> {
  const { id, status, ability_id } = action;
  if (status !== 'succeeded') {
    return new Refusal('conflict', `${id} is ${status}.`, 'Only an action that succeeded can be undone.');
  }
  const fallback = action.recovery?.at(-1);
  const standIn = fallback?.status === 'succeeded' && (await runtime.ledger.get(fallback.action_id as string));
  if (standIn) return undo(runtime, identity, standIn, until, why);

  const run = await resume(runtime, action, until);
  const { ability } = run.published;
  if (!ability.undo) {
    const summary = `${ability_id} ${ability.irreversible ? 'is irreversible' : 'has no undo'}.`;
    return new Refusal('conflict', summary, 'Tell the user that it cannot be undone here.');
  }
  const params = action.undo_params ?? (await undoParamsOf(runtime, run, ability.undo.params ?? {}));
  if (params instanceof Refusal) return params;
  const call = childCall(
    { ...action, intent: why ?? `Undo ${id}.` },
    'undo',
    { ability_id: ability.undo.ability_id, params },
    { id: childId(id, 'undo'), identity, until },
  );
  const { reply } = await runtime.admit(call);
  if (reply.action_id === call.id) {
    await commit(runtime, action, (current) =>
      current.result.undo_action_id
        ? undefined
        : { ...current, result: { ...current.result, undo_action_id: call.id } },
    );
  }
  return reply;
}

/** For a success that a person or a later read established. What its lost reply would have given is never guessed. */
async function undoParamsOf(runtime: Runtime, run: Run, template: JsonObject): Promise<JsonObject | Refusal> {
  // The output of a reconciling read has another shape, so its fields may mean other things.
  const reconciled = run.action.result.evidence?.reconciled_by !== undefined;
  const output = reconciled ? undefined : await runtime.ledger.parts.outputOf(run.action);
  const { value: params } = attempt(() => render(template, { ...scopeOf(run), output }) as JsonObject);
  const lacking = Object.keys(template).filter((name) => params?.[name] === undefined);
  const needsReply = lacking.filter((name) => /\b(output|response)\b/.test(stringifyJson(template[name])));
  if (params && needsReply.length === 0) return params;
  const summary = `The undo of ${run.action.id} needs ${lacking.join(', ')}, which the system's reply never gave.`;
  return new Refusal(
    'conflict',
    summary,
    `Find the values in the system, and call ${run.published.ability.undo?.ability_id} with them.`,
  );
}

/** `failed` is a promise that stays true, so a person's retry is a new action, made as the first one's caller. */
export async function retryFailed(
  runtime: Runtime,
  by: Identity,
  action: Action,
  until: number,
): Promise<Reply | Refusal> {
  const { origin } = action;
  if (origin?.kind === 'fallback') {
    return new Refusal(
      'conflict',
      `${action.id} is the fallback of another action.`,
      `Retry ${origin.parent} instead.`,
    );
  }
  const run = await resume(runtime, action, until);
  const target = { ability_id: run.published.ability.ability_id, params: givenParamsOf(run) };
  const rest = { id: childId(action.id, 'retry'), identity: await identityNow(runtime, action.caller), until };
  const { reply } = await runtime.admit(
    childCall(action, origin?.kind === 'notify' ? 'notify' : 'retry', target, rest),
  );
  if (reply.action_id === rest.id) {
    const decision = { decision: 'retry', by: by.caller.name, at: new Date().toISOString() } as const;
    await commit(runtime, action, (current) => {
      if (current.recovery?.at(-1)?.action_id === rest.id) return undefined;
      const recovery = [...(current.recovery ?? []), { step: 'retry', action_id: rest.id } as const];
      return { ...current, recovery, decisions: [...(current.decisions ?? []), decision] };
    });
  }
  return reply;
}

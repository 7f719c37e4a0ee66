import { Refusal } from '../../contract/api/refusal.ts';
import { randomToken } from '../../ledger/ids.ts';
import type { Allowed, Incoming } from '../call.ts';
import { checkHops } from '../hops.ts';
import { limit, principalLimits } from '../limits.ts';
import type { Loops } from '../loops.ts';
import { treatmentOf } from '../origins.ts';
import { checkRunAt, isBeingScheduled, runAtOf } from '../schedule.ts';
import { givenParamsOf } from '../validate.ts';
import type { CallerStage, Services } from './stage.ts';

/** The stages that are about who calls, and how. */

/** A request that cannot be read counts too, so this is also called for one that never reaches the guard. */
export async function limitPrincipal(
  { windows }: Pick<Services, 'windows'>,
  { identity, id, keyed }: Incoming,
): Promise<Refusal | undefined> {
  return (await limit(windows, principalLimits(identity.principal), keyed ? randomToken() : id))?.at(callerLimit.name);
}

export const callerLimit: CallerStage = {
  name: 'caller_limit',
  basis: 'caller',
  asksStorage: ({ windows }, { identity }) => principalLimits(identity.principal).some(windows.asksStorage),
  test(services, call) {
    // A kept call is counted once, however often it is tried.
    const isCounted = call.kept && call.kept.action.stop !== callerLimit.name;
    return treatmentOf(call.origin).requested && !isCounted ? limitPrincipal(services, call) : undefined;
  },
  trail: ({ origin }) => ({ applies: treatmentOf(origin).requested }),
};

/** The API has read the request by now. What is left is its time, and the way that it came through other gateways. */
export const request: CallerStage = {
  name: 'request',
  basis: 'caller',
  test({ gatewayId }, call) {
    if (isBeingScheduled(call)) {
      const runAt = runAtOf(call.request) as number;
      const refusal = checkRunAt(runAt);
      if (refusal) return refusal;
      // Its rules are asked what they will say then.
      call.now = Math.max(runAt, Date.now());
    }
    const { via } = call.identity.caller;
    return via && treatmentOf(call.origin).requested ? gatewayId().then((own) => checkHops(via, own)) : undefined;
  },
  trail: ({ origin }) => ({ applies: !origin }),
};

export const task: CallerStage = {
  name: 'task',
  basis: 'caller',
  seesCatalog: true,
  asksStorage: (_services, { request }) => Boolean(request.task_id),
  test(services, call, allowed, isStopped) {
    if (!call.request.task_id || call.origin || call.kept) return undefined;
    return enterTask(services.loops, call, allowed as Allowed | Refusal, isStopped).then((entered) => {
      if (entered instanceof Refusal) return entered;
      call.task = entered;
      return undefined;
    });
  },
  trail: ({ origin, task_id }) => ({ applies: !origin && task_id }),
};

/** Refused calls count toward a task's cap too, since a model can loop on those as well. */
function enterTask(
  loops: Loops,
  { identity, request }: Incoming,
  allowed: Allowed | Refusal,
  isStopped?: Promise<boolean>,
): ReturnType<Loops['enter']> {
  const task = request.task_id as string;
  if (allowed instanceof Refusal || request.dry_run) return loops.enter(identity, task, { write: false }, isStopped);
  const { ability_id, effect } = allowed.published.ability;
  const read = {
    ability_id,
    params: givenParamsOf(allowed),
    context: allowed.context ?? {},
    ...(request.select && { select: request.select }),
  };
  return loops.enter(identity, task, effect === 'write' ? { write: true } : { write: false, read }, isStopped);
}

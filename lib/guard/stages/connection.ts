import type { Account } from '../../connectors/accounts/accounts.ts';
import type { AccountSystem } from '../../connectors/accounts/terms.ts';
import { connectionRequired } from '../../contract/api/connections.ts';
import { Refusal, refuseFor } from '../../contract/api/refusal.ts';
import { isAccountAuth } from '../../contract/catalog/auths.ts';
import type { Workflow } from '../../contract/catalog/workflow.ts';
import type { Caller } from '../../contract/principal.ts';
import type { Published } from '../../registry/catalog.ts';
import { stepsOf } from '../availability.ts';
import type { GuardedCall, LiveStage, Services, StageResult } from './stage.ts';

export function accountFor({ entry, system }: Published, caller: Caller): Account | undefined {
  return isAccountAuth(system?.auth)
    ? { namespace: entry.namespace, system: system as AccountSystem, caller }
    : undefined;
}

/** `sendsNow` has the token refreshed here, so that a grant that has ended refuses the call and does not fail it. */
async function passAccount(
  { connector, principals }: Services,
  account: Account,
  sendsNow: boolean,
): Promise<Refusal | undefined> {
  const { namespace, system, caller } = account;
  if (caller.user === undefined) {
    const summary = `${system.system} is called with each user's own account, and this call names no user.`;
    return new Refusal('forbidden', summary, 'Call again for a user, with Reach-User or Reach-User-Token.');
  }
  // What runs on the catalog's authority, such as a compensation, has passed no other test of a block.
  if (await principals.blocks.among(caller.tenant, [caller.user])) {
    return new Refusal('forbidden', `An admin has blocked ${caller.user}.`, 'Ask an admin.');
  }
  const accounts = await connector.accounts();
  const found = await (sendsNow ? accounts.credential(account) : accounts.check(account));
  if (!found || !('code' in found)) return undefined;
  if (found.lacks === 'connection') return connectionRequired(found.message, { namespace, system: system.system });
  // A fault of the system's secret or address is reported by the attempt, which raises the alarm.
  if (found.code === 'credential_invalid' || found.code === 'address_refused') return undefined;
  return refuseFor(found.retryAfterMs || 2000, 'system_unavailable', found.message);
}

function passOwn(services: Services, { published, caller, attemptId }: GuardedCall): StageResult {
  const account = accountFor(published, caller);
  return account && passAccount(services, account, attemptId !== undefined);
}

/** No caller waits for such work, so it can afford to learn of a disconnection that another instance has just stored. */
async function passOwnAfresh(services: Services, guarded: GuardedCall): Promise<Refusal | undefined> {
  const account = accountFor(guarded.published, guarded.caller);
  if (account) await (await services.connector.accounts()).reread(account);
  return passOwn(services, guarded);
}

/** A workflow does not begin without the accounts that it is certain to need. Any other step waits for its own. */
async function passSteps(services: Services, { published, caller }: GuardedCall): Promise<Refusal | undefined> {
  for (const step of await stepsOf(services.catalog, (published.ability as Workflow).steps)) {
    const account = step.certain && accountFor(step, caller);
    const refusal = account && (await passAccount(services, account, false));
    if (refusal) return refusal;
  }
  return undefined;
}

export const connection: LiveStage = {
  name: 'connection',
  basis: 'live',
  addedIn: 2,
  defersSteps: true,
  test(services, admission) {
    const { published, caller, origin } = admission;
    const isStep = origin?.kind === 'step' || origin?.kind === 'compensation';
    if (published.system) return (isStep ? passOwnAfresh : passOwn)(services, admission);
    return caller.user !== undefined && !origin ? passSteps(services, admission) : undefined;
  },
  beforeSending: passOwnAfresh,
  trail: (_action, { system }) => ({ applies: isAccountAuth(system?.auth) }),
};

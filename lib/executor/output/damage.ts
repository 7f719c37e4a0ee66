import { isContainer, type Json, type JsonObject } from '../../base/json.ts';
import type { Outcome } from '../../connectors/connector.ts';
import type { Damage } from '../../contract/api/damage.ts';
import { MASK } from '../../contract/catalog/redaction.ts';
import { collectDamage, damageUnder, membersOf } from '../../expressions/unusable.ts';
import type { Action, Result } from '../../ledger/action.ts';

/** Finds where a system's reply, or a stored output, is not whole. */

export const LOST: Damage[] = [{ path: [], kind: 'lost' }];
export const UNSTATED: Damage[] = [{ path: [], kind: 'unstated', open: true }];

/** Where a text or a key has the mask. */
export function masksIn(value: Json | undefined): Damage[] {
  return collectDamage((report) => {
    const path: Damage['path'] = [];
    const visit = (part: Json | undefined): void => {
      if (typeof part === 'string' && part.includes(MASK)) report({ path: [...path], kind: 'masked' });
      if (!isContainer(part)) return;
      for (const key of Array.isArray(part) ? part.keys() : Object.keys(part)) {
        if (typeof key === 'string' && key.includes(MASK)) report({ path: [...path], kind: 'masked', open: true });
        path.push(key);
        visit((part as JsonObject)[key]);
        path.pop();
      }
    };
    visit(value);
  });
}

/** Where `shown` differs from `whole`. Another gateway cannot tell a field that is withheld from one that is absent. */
export function maskingOf(whole: Json, shown: Json): Damage[] {
  return collectDamage((report) => {
    const visit = (part: Json, seen: Json | undefined, path: Damage['path']): void => {
      if (part === seen) return;
      if (!isContainer(part) || !isContainer(seen)) report({ path, kind: seen === undefined ? 'withheld' : 'masked' });
      else if (!Array.isArray(seen) && Object.keys(seen).some((key) => !Object.hasOwn(part, key))) {
        // A masked key's real name must not be given away as a path.
        report({ path, kind: 'masked' });
      } else for (const [key, member] of membersOf(part)) visit(member, (seen as JsonObject)[key], [...path, key]);
    };
    visit(whole, shown, []);
  });
}

function lacks(value: Json | undefined, [key, ...rest]: Damage['path']): boolean {
  if (key === undefined || !isContainer(value)) return value === undefined;
  if (key === null) return Object.values(value).some((item) => lacks(item, rest));
  return !Object.hasOwn(value, key) || lacks((value as JsonObject)[key], rest);
}

/** Infers the damage from a result's other fields, for a record or a peer of release 0.1.0, which listed none. */
function impliedBy({
  output,
  more,
  evidence,
  warnings,
}: Pick<Result, 'output' | 'more' | 'evidence' | 'warnings'>): Damage[] {
  if (evidence?.reconciled_by !== undefined) return [{ path: [], kind: 'borrowed' }];
  if (more) return [{ path: [], kind: 'partial' }];
  if (!warnings?.length || Array.isArray(output)) return [];
  return isContainer(output) ? [{ path: [], kind: 'lost', open: true }] : output === undefined ? LOST : [];
}

/**
 * The damage in a system's reply, by its path in `response`. A list with further pages is added later, by
 * `responseSource`.
 */
export function damageOfReply(outcome: Outcome): Damage[] | undefined {
  if (outcome.kind === 'unsent' || !outcome.response) return undefined;
  const { response, peer } = outcome;
  const unread = outcome.kind === 'answered' ? outcome.unreadable : response.body === undefined;
  if (unread) return damageUnder(['body'], LOST);
  if (peer) {
    const stated = peer.damage ?? (peer.evidence?.resolved_by === undefined ? impliedBy(peer) : UNSTATED);
    // The peer lists what it withholds from anyone, and this gateway's key may have been given some of that.
    const applies = stated.filter(({ kind, path }) => kind !== 'withheld' || lacks(response.body, path));
    return damageUnder(['body'], [...applies, ...masksIn(response.body)]);
  }
  if (outcome.kind !== 'answered') return masksIn(response as JsonObject);
  return outcome.masked ? [...(outcome.damage ?? []), ...masksIn(response as JsonObject)] : outcome.damage;
}

export function isResolved({ decisions, result }: Action): boolean {
  const last = decisions?.at(-1);
  return last?.outcome === 'succeeded' && last.by === result.evidence?.resolved_by;
}

/** The damage in the output of an action that succeeded. */
export function damageOfOutput(action: Action): Damage[] {
  if (isResolved(action)) return UNSTATED;
  return action.damage ?? [...impliedBy(action.result), ...(action.peer ? masksIn(action.result.output) : [])];
}

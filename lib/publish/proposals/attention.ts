import type { Outline } from '../../catalog/outline.ts';
import type { Ability } from '../../contract/ability.ts';
import { canonicalJson } from '../../contract/json.ts';
import type { System } from '../../contract/system.ts';

/** The changes that a publisher must not overlook. */

const present = (lines: unknown[]): string[] => lines.filter((line) => typeof line === 'string');

export function attentionToAbility(before: Ability | undefined, after: Ability): string[] {
  const [was, is] = [before?.action_template, after.action_template];
  return present([
    !before && after.effect === 'write' && 'is a new write',
    before && before.effect !== after.effect && `changes its effect from ${before.effect} to ${after.effect}`,
    was && was.method !== is.method && `changes its method from ${was.method} to ${is.method}`,
    was && was.system !== is.system && `moves from the system ${was.system} to ${is.system}`,
  ]);
}

export function attentionToSystem(before: System | undefined, after: System, catalog: Iterable<Outline>): string[] {
  const { auth, base_url: url } = after;
  const [tokenUrl, oldTokenUrl] = [auth, before?.auth].map((one) => one?.type === 'oauth2' && one.token_url);
  const isNewOrigin = !before || new URL(before.base_url).origin !== new URL(url).origin;
  const isNewAuth = canonicalJson(before?.auth) !== canonicalJson(auth);
  const sharers = [...catalog].filter(
    (one) => one.kind === 'system' && one.secret === auth?.secret && one.id !== after.system,
  );
  const shared = sharers.length > 0 ? `, which is also the secret of ${sharers.map(({ id }) => id).join(', ')}` : '';
  return present([
    isNewOrigin && `calls the new origin ${new URL(url).origin}`,
    before && before.base_url !== url && `moves from ${before.base_url} to ${url}`,
    after.private_network && (isNewOrigin || !before?.private_network) && 'may reach the private network',
    auth && (isNewAuth || isNewOrigin) && `logs in with the secret ${auth.secret} (${auth.type})${shared}`,
    tokenUrl && tokenUrl !== oldTokenUrl && `sends that secret to ${tokenUrl}`,
    !auth && isNewAuth && 'no longer logs in',
  ]);
}

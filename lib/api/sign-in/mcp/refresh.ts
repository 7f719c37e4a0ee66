import type { JsonObject } from '../../../base/json.ts';
import type { Runtime } from '../../../executor/runtime.ts';
import type { Session, StoredSession } from '../../../guard/sessions/store.ts';
import { type IssuerClient, type IssuerTokens, openIssuerClient, SignInError } from '../issuer-client.ts';
import { personOf } from '../person.ts';
import { invalidGrant, OAuthError } from './protocol.ts';

/** Each refresh of an MCP client is one at the issuer too, so a session follows what the issuer says of the person. */

const purposeOf = ({ id }: Session): string => `refresh token of session ${id}`;

export function sealRefreshToken({ sealer }: Runtime, session: Session, token: string): Promise<string> {
  return sealer.seal({ token }, purposeOf(session));
}

export function demandScopes(missing: string[]): void {
  if (missing.length > 0)
    throw new SignInError('refused', `The issuer did not grant the scope ${missing.join(' and ')}.`);
}

export const refuseEnded = (cause: string): OAuthError =>
  invalidGrant(`This sign-in has ended: ${cause}. Sign in again.`);

async function claimsIn(
  runtime: Runtime,
  issuer: IssuerClient,
  session: Session,
  given: IssuerTokens,
): Promise<JsonObject> {
  const { claims, missingScopes } = await issuer.vouch(given);
  demandScopes(missingScopes);
  const { tenant, subject, user } = await personOf(runtime, claims);
  if (tenant === session.tenant && subject === session.subject && user === session.user) return claims;
  throw new SignInError('refused', 'The issuer now gives this person another name or tenant. Sign in again.');
}

export async function endSession(
  { signIns, log }: Runtime,
  session: Session,
  cause: string,
  refusal = refuseEnded(cause),
): Promise<OAuthError> {
  await (await signIns.sessions()).end(session, cause);
  log.line('session_ended', { tenant: session.tenant, user: session.user, session: session.id, cause });
  return refusal;
}

/** Moves a session on from `generation`, which is what the client's refresh token says. Nothing if that has worked. */
export async function refresh(
  runtime: Runtime,
  stored: StoredSession,
  generation: number,
): Promise<OAuthError | undefined> {
  const sessions = await runtime.signIns.sessions();
  const { session, leasedUntil = Infinity } = stored;
  const end = (cause: string, refusal?: OAuthError): Promise<OAuthError> =>
    endSession(runtime, session, cause, refusal);
  // One of the two who have sent this token stole it, and there is no telling which (OAuth 2.1, section 4.3.1).
  if (generation < stored.generation) return end('a refresh token was used twice');
  // The issuer's token may have been used, and some issuers take a second use for theft.
  if (leasedUntil < Date.now()) return end('a refresh was interrupted');

  const lease = await sessions.store.lease(session.id, generation);
  if (!lease) return invalidGrant('Another request is using this refresh token.');
  // The issuer's token that may still be used, if one is in hand.
  let sealed: string | undefined = lease.sealed;
  try {
    const [issuer, kept] = await Promise.all([
      openIssuerClient(runtime),
      runtime.sealer.unseal<{ token: string }>(lease.sealed, purposeOf(session)),
    ]);
    if (!kept) return await end('the key that protected it is gone');
    const given = await issuer.refresh(kept.token);
    sealed = undefined;
    // Sealed anew in any case, which moves it to the newest key.
    sealed = await sealRefreshToken(runtime, session, given.refresh_token ?? kept.token);
    const claims = await claimsIn(runtime, issuer, session, given);
    const isStored = await lease.finish({ sealed, claims, generation: generation + 1 });
    return isStored ? undefined : refuseEnded('it was revoked meanwhile');
  } catch (error) {
    if (error instanceof SignInError && error.kind !== 'unavailable') {
      return end('it could not be renewed at the issuer', invalidGrant(error.message));
    }
    if (sealed) await lease.finish({ sealed });
    if (!(error instanceof SignInError)) throw error;
    return new OAuthError('temporarily_unavailable', error.message, 503, 5);
  }
}

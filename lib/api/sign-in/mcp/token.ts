import { hash } from 'node:crypto';
import { SIGN_IN_LIMITS } from '../../../contract/api/sign-in.ts';
import type { Runtime } from '../../../executor/runtime.ts';
import type { SessionToken } from '../../../guard/sessions/signer.ts';
import type { StoredSession } from '../../../guard/sessions/store.ts';
import { type HttpEvent, type HttpResult, json } from '../../http.ts';
import { authenticate } from './clients.ts';
import { checkResource, invalidGrant, invalidRequest, OAuthError, readForm } from './protocol.ts';
import { endSession, refresh, refuseEnded } from './refresh.ts';

/** What an MCP client asks for by itself, with no browser. A request that is refused changes nothing, but for a reused code or refresh token. */

const DEFAULT_TOKEN_SECONDS = 600;

type Asking = { runtime: Runtime; event: HttpEvent; form: URLSearchParams; clientId: string };

function fromClient(handle: (asking: Asking) => Promise<object | OAuthError>) {
  return async (runtime: Runtime, event: HttpEvent): Promise<HttpResult> => {
    const form = readForm(event);
    if (form instanceof OAuthError) return form.answer();
    const clientId = await authenticate(runtime, event, form);
    const result = clientId instanceof OAuthError ? clientId : await handle({ runtime, event, form, clientId });
    return result instanceof OAuthError ? result.answer() : json(result);
  };
}

/** The session behind the code or the refresh token of a form, if it is this client's and still lasts. */
async function sessionOf(
  { runtime, form, clientId }: Asking,
  kind: 'code' | 'refresh',
): Promise<[StoredSession, SessionToken] | OAuthError> {
  const field = kind === 'code' ? 'code' : 'refresh_token';
  const text = form.get(field);
  if (!text) return invalidRequest(`${field} is required.`);
  const { signer, store } = await runtime.signIns.sessions();
  const token = await signer.readToken(kind, text);
  if (!token) return invalidGrant(`This ${field} was not issued here.`);
  const stored = token.expires * 1000 > Date.now() && (await store.read(token.id));
  if (!stored) return invalidGrant(`This ${field} has expired. Sign in again.`);
  const { session } = stored;
  if (session.client_id !== clientId) return invalidGrant(`This ${field} was issued to another client.`);
  const [ended, blocked] = await Promise.all([
    store.endOf(session),
    runtime.principals.blocks.among(session.tenant, [session.subject, session.user]),
  ]);
  if (blocked !== undefined) return invalidGrant(`An admin has blocked ${blocked}.`);
  return ended === undefined ? [stored, token] : refuseEnded(ended);
}

const lifeOf = ({ tokens }: Runtime): number => tokens?.settings.sign_in?.token_seconds ?? DEFAULT_TOKEN_SECONDS;

/** In epoch seconds. A session that the issuer gave no refresh token for cannot be renewed. */
function expiryOf(runtime: Runtime, { session, sealed }: StoredSession): number {
  if (!sealed) return Math.ceil(Date.now() / 1000) + lifeOf(runtime);
  return Math.floor(session.since / 1000) + SIGN_IN_LIMITS.sessionDays * 86_400;
}

async function tokensFor(runtime: Runtime, stored: StoredSession, generation: number): Promise<object> {
  const { signer } = await runtime.signIns.sessions();
  const now = Math.ceil(Date.now() / 1000);
  const token = { id: stored.session.id, generation, expires: expiryOf(runtime, stored) };
  const expires_in = Math.min(lifeOf(runtime), token.expires - now);
  return {
    access_token: await signer.signToken('access', { ...token, expires: now + expires_in }),
    token_type: 'Bearer',
    expires_in,
    refresh_token: stored.sealed && (await signer.signToken('refresh', token)),
  };
}

async function redeemCode(asking: Asking): Promise<object | OAuthError> {
  const { runtime, form } = asking;
  const verifier = form.get('code_verifier');
  if (!verifier) return invalidRequest('code_verifier is required.');
  const found = await sessionOf(asking, 'code');
  if (found instanceof OAuthError) return found;
  const [stored] = found;
  const { id, redirect_uri, code_challenge } = stored.session;
  if (!/^[\w.~-]{43,128}$/.test(verifier) || hash('sha256', verifier, 'base64url') !== code_challenge) {
    return invalidGrant(
      'The code_verifier does not match the code_challenge, or is not 43 to 128 unreserved characters.',
    );
  }
  // OAuth 2.1 lets a client leave it out, since PKCE does its job.
  if ((form.get('redirect_uri') ?? redirect_uri) !== redirect_uri) {
    return invalidGrant('The redirect_uri is not the one that this code was sent to.');
  }
  const { store } = await runtime.signIns.sessions();
  if (await store.redeem(id, expiryOf(runtime, stored))) return tokensFor(runtime, stored, 1);
  // Either request may be a thief's. One without the verifier never gets here, so a leaked code alone signs nobody out.
  return endSession(runtime, stored.session, 'its code was used twice');
}

async function rotate(asking: Asking): Promise<object | OAuthError> {
  const found = await sessionOf(asking, 'refresh');
  if (found instanceof OAuthError) return found;
  const [stored, { generation }] = found;
  return (await refresh(asking.runtime, stored, generation)) ?? tokensFor(asking.runtime, stored, generation + 1);
}

/** `POST /oauth/token`. */
export const token = fromClient(async (asking) => {
  const { event, form } = asking;
  const type = form.get('grant_type');
  const grant = type === 'authorization_code' ? redeemCode : type === 'refresh_token' && rotate;
  if (grant) return checkResource(event, form) ?? grant(asking);
  const description = 'grant_type must be authorization_code or refresh_token.';
  return new OAuthError(type ? 'unsupported_grant_type' : 'invalid_request', description);
});

/** `POST /oauth/revoke` (RFC 7009). Either token ends the whole session, and one that is not known is no error. */
export const revoke = fromClient(async ({ runtime, form, clientId }) => {
  const text = form.get('token');
  if (!text) return invalidRequest('token is required.');
  const sessions = await runtime.signIns.sessions();
  const read = (await sessions.signer.readToken('access', text)) ?? (await sessions.signer.readToken('refresh', text));
  const session = read && (await sessions.store.read(read.id))?.session;
  if (session && session.client_id !== clientId) return invalidGrant('This token was issued to another client.');
  if (session) await sessions.end(session, 'its client has signed out');
  return {};
});

import { isObject, type Json, type JsonObject } from '../../base/json.ts';
import { clip } from '../../base/text.ts';
import type { TokenAuth } from '../../contract/catalog/auth.ts';
import { tokenUrlOf } from '../../contract/catalog/auths.ts';
import type { Failure, SystemResponse } from '../connector.ts';
import type { Exchange, Outgoing, Tls } from '../exchange.ts';
import { isRefusal } from '../http/refusals.ts';
import { responseOf } from '../http/response.ts';
import { retryAfterMsOf } from '../http/retry-after.ts';
import { targetOf } from '../http/target.ts';
import { isWebPage } from '../http/web-page.ts';
import type { Network } from '../network.ts';
import { proves } from '../reply-rules.ts';
import { scrubberOf } from '../scrub.ts';
import { type Credential, invalid, placeCredential } from './credential.ts';

/** One request to a token server, and what its answer means. */

export type TokenRequest = {
  namespace: string;
  /** The secret's name and value. */
  secret: string;
  stored: string;
  auth: TokenAuth;
  privateNetwork: boolean;
  /** The system's `retry_when`. */
  retryWhen?: string;
  /** Gives the system's client certificate, which a token may be tied to. */
  certificate?(): Promise<Tls | Failure | undefined>;
  /** Only for `token_exchange`. */
  userToken?: string;
};

/** One way to ask for a token. */
export type Grant = {
  request: Pick<Outgoing, 'method' | 'headers' | 'body'> & { query: string };
  /** For a grant that may take more than one exchange. */
  send?(network: Network, request: Outgoing): Promise<Exchange>;
  /** Whatever the request shows of the secret. */
  secrets: string[];
  prefix: string;
  read(response: SystemResponse): { token?: Json; seconds?: Json; refreshToken?: Json };
  /** What to do when the server gives no token. */
  advice(response: SystemResponse): string;
};

/** `until` is when to stop using it. It is absent if the server named no end. */
export type Issued = { credential: Credential; until?: number };

/**
 * What became of the code or refresh token that was presented: it is proven `unused`, the server has `refused` it, or
 * it may have been used up.
 */
export type NotIssued = { failure: Failure; presented: 'unused' | 'refused' | 'unknown' };

export type TokenAnswer = (Issued | NotIssued) & { refreshToken?: string };

export const REQUEST_MS = 15_000;
/** An hour, less the margin. */
export const DEFAULT_LIFETIME_MS = 3_540_000;
const MARGIN_MS = 60_000;

/** How to reach a token server. */
export type Route = { privateNetwork: boolean; tls: Tls | undefined; deadline: number };

export function sendToServer(
  network: Network,
  url: string,
  { method, headers, body, query }: Grant['request'],
  route: Route,
  send: Grant['send'] = (_, request) => network.exchange(request),
): Promise<Exchange> {
  const target = targetOf(url, { path: '', query });
  return send(network, { ...target, method, headers, body, write: true, maxBytes: 2 ** 18, ...route });
}

/** Some OAuth servers answer with a form, under any content type, although JSON was asked for. */
export function withFormRead(response: SystemResponse): SystemResponse {
  const form = new URLSearchParams(typeof response.body === 'string' ? response.body.trim() : '');
  return form.has('access_token') || form.has('error') ? { ...response, body: Object.fromEntries(form) } : response;
}

export async function askForToken(
  network: Network,
  wanted: TokenRequest,
  grant: Grant,
  tls: Tls | undefined,
  askedAt = Date.now(),
): Promise<TokenAnswer> {
  const { auth, userToken, privateNetwork } = wanted;
  const route = { privateNetwork, tls, deadline: askedAt + REQUEST_MS };
  const exchange = await sendToServer(network, tokenUrlOf(auth), grant.request, route, grant.send);
  if (exchange.kind !== 'reply') {
    const lasting = exchange.code === 'address_refused' || exchange.code === 'credential_invalid';
    const message = `No access token could be fetched: ${exchange.message}`;
    const failure: Failure = { code: lasting ? exchange.code : 'upstream_unreachable', message };
    return { failure, presented: exchange.kind === 'unsent' ? 'unused' : 'unknown' };
  }
  const received = await responseOf(exchange);
  // A login's templates see the reply as it came.
  const response = auth.type === 'login' ? received : withFormRead(received);
  const { token, seconds, refreshToken: next } = grant.read(response);
  const refreshToken = response.status < 400 && typeof next === 'string' && next !== '' ? next : undefined;
  const secrets = [...grant.secrets, token, next].filter((one) => typeof one === 'string');
  // A server that hands the user's own token back has exchanged nothing.
  // A sign-in form answers with a redirect that sets the session's cookie.
  const isToken = response.status < 400 && typeof token === 'string' && token !== '' && token !== userToken;
  const credential = isToken && placeCredential(auth, token, grant.prefix + token, secrets);
  if (!credential || 'cause' in credential) {
    const failure = failureOf(response, secrets, wanted, grant.advice(response));
    const presented = fateOf(response, failure);
    return { failure: failureOfPage(exchange, auth, failure) ?? failure, presented, refreshToken };
  }
  const lifetime = Number(seconds) * 1000;
  const until = lifetime > 0 ? askedAt + lifetime - Math.min(MARGIN_MS, lifetime / 2) : undefined;
  return { credential, until, refreshToken };
}

/**
 * A firewall's or a maintenance page says nothing of the secret, so it must not raise that alarm or hold the secret back.
 * A 401 does, and a login answers a wrong password with its form.
 */
function failureOfPage(
  { status, body }: Exchange & { kind: 'reply' },
  auth: TokenAuth,
  { code }: Failure,
): Failure | undefined {
  const isRedirect = status >= 300 && status < 400;
  if (code !== 'credential_invalid' || auth.type === 'login' || status === 401 || isRedirect) return undefined;
  if (!body || !isWebPage(body)) return undefined;
  const said = `${new URL(auth.token_url).origin} answered ${status} with a web page, and gave no access token.`;
  return {
    code: 'upstream_unreachable',
    message: `${said} Check auth.token_url, and any firewall or proxy before it.`,
  };
}

/** RFC 6749, 5.2, RFC 8707, GitHub and Slack: the client or the request is at fault, and the grant was not looked at. */
const CLIENT_FAULTS: Json[] = [
  ...['invalid_client', 'unauthorized_client', 'invalid_request', 'unsupported_grant_type', 'invalid_scope'],
  ...['invalid_target', 'incorrect_client_credentials', 'invalid_client_id', 'bad_client_secret'],
];

function fateOf({ status, body }: SystemResponse, { code, retryAfterMs }: Failure): NotIssued['presented'] {
  const error = (isObject(body) && body.error) || null;
  // A proxy may add Retry-After to a 502 or a 504, though the server has done its work.
  if (status >= 500) return status === 503 || BUSY.includes(error) ? 'unused' : 'unknown';
  if (retryAfterMs !== undefined || CLIENT_FAULTS.includes(error)) return 'unused';
  if (code !== 'credential_invalid') return 'unknown';
  // Servers have many words for a grant that has ended, and some say them in a 200.
  if (typeof error === 'string') return 'refused';
  return isRefusal(status) || (status >= 300 && status < 400) ? 'unused' : 'unknown';
}

const REASONS = ['error', 'error_description', 'errmsg', 'message', 'msg'];

/** RFC 6749, 4.1.2.1 and RFC 8628, 3.5. Servers give them with any status. */
const BUSY: Json[] = ['temporarily_unavailable', 'slow_down'];

function failureOf(
  response: SystemResponse,
  secrets: string[],
  { auth, retryWhen }: TokenRequest,
  advice: string,
): Failure {
  const { status, body } = response;
  const words = isObject(body) ? REASONS.map((field) => body[field]).filter((word) => typeof word === 'string') : [];
  const reason = words.length > 0 ? ` (${clip(scrubberOf(secrets).text(words.join(': ')), 300)})` : '';
  const message = `${new URL(tokenUrlOf(auth)).origin} answered ${status}${reason} and gave no access token.`;
  const error = (isObject(body) && body.error) || null;
  const askedMs = status === 401 ? undefined : retryAfterMsOf(response);
  const isBusy =
    status === 429 ||
    askedMs !== undefined ||
    BUSY.includes(error) ||
    (retryWhen !== undefined && proves(retryWhen, { response: response as JsonObject }));
  if (isBusy) return { code: 'upstream_unreachable', message, retryAfterMs: askedMs ?? 0 };
  const isDown = status >= 500 || status === 408 || error === 'server_error';
  return isDown ? { code: 'upstream_unreachable', message } : invalid(`${message} ${advice}`);
}

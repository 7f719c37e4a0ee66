import { objectIn, stringifyJson } from '../base/json.ts';
import { clip } from '../base/text.ts';
import type { Reply } from '../contract/api/replies/reply.ts';
import { STATUSES } from '../contract/api/status.ts';
import { UNKNOWN_TYPE } from '../contract/files.ts';

export type ClientOptions = {
  url: string;
  key: string;
  /** Sent as `Reach-User`, by a key that may assert users. */
  user?: string;
  /** The user's JWT, sent as `Reach-User-Token`. */
  userToken?: string;
  /** Default: 35 s, a little more than API Gateway allows. */
  timeoutMs?: number;
  /** How often a request may be sent again, where that is safe. Default: 3. */
  retries?: number;
  /** The longest that one request's retries may wait in all. Default: 60. */
  maxWaitSeconds?: number;
  /** Sends one request to the gateway, and follows no redirect. Default: `fetch` does. */
  http?: (url: string, request: HttpRequest) => Promise<HttpAnswer>;
};

export type HttpRequest = {
  method: string;
  headers: Record<string, string>;
  body?: string | Uint8Array<ArrayBuffer>;
  signal: AbortSignal;
};
export type HttpAnswer = { status: number; location?: string; bytes: Uint8Array };

export type Query = Record<string, string | number | boolean | readonly string[] | undefined>;
/** `bytes` is a body that is a file. */
export type Request = { query?: Query; body?: unknown; bytes?: Uint8Array<ArrayBuffer> };
/** `text` is a body that is JSON already. */
type RawRequest = Request & { wantsFile?: true; text?: string; headers?: Record<string, string> };

/** The gateway could not be reached, answered something unexpected, or refused. A refusal is in `reply`. */
export class GatewayError extends Error {
  override readonly name = 'GatewayError';
  /** The HTTP status; absent when no answer came. */
  readonly status?: number;
  readonly reply?: Reply;
  /** No connection was made, so nothing was carried out. */
  readonly unsent: boolean;
  /** For a call: sending it again under this key is safe. */
  idempotencyKey?: string;

  constructor(
    message: string,
    {
      status,
      reply,
      cause,
      unsent = false,
    }: { status?: number; reply?: Reply; cause?: unknown; unsent?: boolean } = {},
  ) {
    super(message, { cause });
    this.status = status;
    this.reply = reply;
    this.unsent = unsent;
  }
}

export const CONNECT_TIMEOUT = 'UND_ERR_CONNECT_TIMEOUT';
const NEVER_CONNECTED = ['ECONNREFUSED', 'ENOTFOUND', 'EAI_AGAIN', CONNECT_TIMEOUT];

const doubtAbout = (method: string): string => (method === 'GET' ? '' : ' The request may have been carried out.');

async function sendByFetch(url: string, request: HttpRequest): Promise<HttpAnswer> {
  const response = await fetch(url, { ...request, redirect: 'manual' });
  const bytes = new Uint8Array(await response.arrayBuffer());
  return { status: response.status, location: response.headers.get('location') ?? undefined, bytes };
}

export function openTransport({ url, key, user, userToken, timeoutMs = 35_000, http = sendByFetch }: ClientOptions) {
  const parsed = URL.canParse(url) ? new URL(url) : undefined;
  if (!parsed || !/^https?:$/.test(parsed.protocol) || parsed.username || parsed.password) {
    throw new GatewayError("The gateway's URL must start with http:// or https://, and hold no credentials.", {
      unsent: true,
    });
  }
  // fetch would quote a bad key in its own error.
  if (!/^[ -~]+$/.test(key?.trim() ?? ''))
    throw new GatewayError('The key is empty, or has characters that no key has.', { unsent: true });
  if (userToken !== undefined && !/^[ -~]+$/.test(userToken.trim())) {
    throw new GatewayError("The user's token is empty, or has characters that no token has.", { unsent: true });
  }
  const base = `${parsed.origin}${parsed.pathname.replace(/\/+$/, '')}`;
  const headers = {
    authorization: `Bearer ${key.trim()}`,
    'content-type': 'application/json',
    ...(user === undefined ? {} : { 'reach-user': encodeURIComponent(user) }),
    ...(userToken === undefined ? {} : { 'reach-user-token': userToken.trim() }),
  };

  async function exchange(method: string, path: string, { query = {}, body, bytes, ...raw }: RawRequest) {
    const given = Object.entries(query).flatMap(([name, value = []]) => [value].flat().map((one) => [name, `${one}`]));
    const mark = path.includes('?') ? '&' : '?';
    const search = given.length > 0 ? `${mark}${new URLSearchParams(given as [string, string][])}` : '';
    const text = body === undefined ? raw.text : stringifyJson(body);
    try {
      const signal = AbortSignal.timeout(timeoutMs);
      const answer = await http(base + path + search, {
        method,
        headers: { ...headers, ...raw.headers, ...(bytes && { 'content-type': UNKNOWN_TYPE }) },
        body: bytes ?? text,
        signal,
      });
      const { status } = answer;
      const location = raw.wantsFile && status === 302 ? answer.location : undefined;
      const file = raw.wantsFile && status === 200 ? answer.bytes : undefined;
      return { status, text: file ? '' : new TextDecoder().decode(answer.bytes), file: file ?? location };
    } catch (error) {
      const { code = '', name } = ((error as Error).cause ?? error) as NodeJS.ErrnoException;
      const cause = name === 'TimeoutError' ? `a timeout after ${timeoutMs / 1000} s` : code || 'the connection failed';
      throw new GatewayError(
        NEVER_CONNECTED.includes(code)
          ? `Cannot reach the gateway at ${base} (${code}). Check the URL, and that it is running.`
          : `The gateway at ${base} gave no answer (${cause}).${doubtAbout(method)}`,
        { cause: error, unsent: NEVER_CONNECTED.includes(code) },
      );
    }
  }

  async function send(method: string, path: string, request: RawRequest, wantsReply: boolean): Promise<unknown> {
    const { status, text, file } = await exchange(method, path, request);
    if (file) return file;
    const body = objectIn(text);
    const reply = typeof body?.summary === 'string' ? (body as unknown as Reply) : undefined;
    if (wantsReply ? reply && STATUSES.includes(reply.status) : body && status < 300) return body;
    if (reply?.error) throw new GatewayError(`${reply.summary} ${reply.error.next}`, { status, reply });
    const said = clip(text.replace(/\s+/g, ' ').trim(), 200) || 'an empty body';
    const shown = [414, 431].includes(status) ? 'the URL or the headers are too long. Shorten the query.' : said;
    const message = `${base} answered ${method} ${path} with HTTP ${status} and no gateway reply: ${shown}`;
    throw new GatewayError(status >= 500 ? `${message}.${doubtAbout(method)}` : message, { status });
  }

  return {
    exchange,
    /** The body of a 2xx answer. A refusal is thrown. */
    data: <T>(method: string, path: string, request: Request = {}) => send(method, path, request, false) as Promise<T>,
    /** A file's bytes, or the URL that has them. */
    download: (path: string) => send('GET', path, { wantsFile: true }, false) as Promise<Uint8Array | string>,
    /** The reply to a POST, whatever its status. */
    reply: (path: string, body: unknown) => send('POST', path, { body }, true) as Promise<Reply>,
  };
}

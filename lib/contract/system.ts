import * as z from 'zod';
import { duration, httpUrl, json, name } from './fields.ts';

export const headerName = z.string().regex(/^[!#$%&'*+.^_`|~0-9A-Za-z-]{1,100}$/, 'must be an HTTP header name');
export const headers = z.record(headerName, z.union([z.string(), z.number(), z.bigint(), z.boolean()]));
/** The headers that frame a request. The connector sets them, and no catalog may. */
export const TRANSPORT_HEADERS: ReadonlySet<string> = new Set(
  'connection content-length expect host keep-alive te trailer transfer-encoding upgrade'.split(' '),
);
export const calls = z.int().min(1);

const secret = name.describe("A secret's name, never its value.");

const apiKey = z.strictObject({
  type: z.literal('api_key'),
  secret,
  header: headerName.optional().describe('The header that carries the key. Default: X-API-Key.'),
  query: z.string().min(1).optional().describe('A query parameter that carries the key instead.'),
  cookie: headerName.optional().describe('A cookie that carries the key instead.'),
  prefix: z.string().max(50).optional().describe('Text before the key, such as "Token ".'),
});

const auth = z.discriminatedUnion('type', [
  z.strictObject({ type: z.literal('bearer'), secret }),
  apiKey,
  z.strictObject({
    type: z.literal('basic'),
    secret,
    username: z.string().optional().describe('Without it, the secret holds username:password.'),
  }),
  z.strictObject({
    type: z.literal('oauth2'),
    grant: z.enum(['client_credentials', 'refresh_token']),
    token_url: httpUrl,
    scopes: z.array(z.string().regex(/^[!#-[\]-~]+$/, 'must be one scope, without spaces or quotes')).optional(),
    secret: name.describe('The name of a secret that holds {"client_id", "client_secret", "refresh_token"} as JSON.'),
    client_auth: z.enum(['basic', 'body']).optional().describe('Where the client id and secret go. Default: basic.'),
  }),
]);

export const systemSchema = z.strictObject({
  system: name,
  description: z.string().max(4000).optional(),
  protocol: z.literal('http').default('http'),
  base_url: httpUrl,
  fallback_urls: z.array(httpUrl).max(4).optional().describe('Tried in order when a call certainly had no effect.'),
  private_network: z.boolean().default(false).describe('Allows private addresses, and loopback under dev.'),
  auth: auth.optional(),
  also_auth: z.array(apiKey).max(4).optional().describe('Further keys that every call carries besides auth.'),
  headers: headers.optional(),
  request_id_header: headerName.optional().describe("The reply header with the system's own request id."),
  idempotency_header: headerName.optional().describe('Only if the system really de-duplicates on it.'),
  idempotency_window: duration.optional().describe('How long the system remembers a key. Default: 1h.'),
  rate_limit: z.strictObject({ calls_per_minute: calls.optional(), calls_per_second: calls.optional() }).optional(),
  circuit_breaker: z
    .union([
      z.literal(false),
      z.strictObject({
        failures: calls.optional().describe('Failures in a row that open it. Default: 10.'),
        open_for: duration.optional().describe('Time until one call may probe the system. Default: 15s.'),
      }),
    ])
    .optional(),
  schemas: z
    .record(z.string().regex(/^[\w.-]{1,200}$/, 'must be 1 to 200 letters, digits, "_", "." or "-"'), json)
    .optional()
    .describe("JSON Schemas that its abilities' params share, and name with x-schema."),
});

export type System = z.output<typeof systemSchema>;
export type Auth = z.output<typeof auth>;
export type OAuth2 = Extract<Auth, { type: 'oauth2' }>;

import type { Auth, System } from './system.ts';

/** Every credential that a call to the system carries. */
export function authsOf({ auth, also_auth = [] }: Pick<System, 'auth' | 'also_auth'>): Auth[] {
  return auth ? [auth, ...also_auth] : also_auth;
}

/** In lower case; nothing for a key that goes in the query or a cookie. */
export function credentialHeaderOf(auth: Auth): string | undefined {
  if (auth.type !== 'api_key') return 'authorization';
  return auth.query || auth.cookie ? undefined : (auth.header?.toLowerCase() ?? 'x-api-key');
}

/** Where on a request a credential goes. No two can share a place. */
export function placeOf(auth: Auth): string {
  const { query, cookie } = auth.type === 'api_key' ? auth : {};
  return query ? `query ${query}` : cookie ? `cookie ${cookie}` : `header ${credentialHeaderOf(auth)}`;
}

import { allEnded } from '../base/promises.ts';
import { VIA_HEADER } from '../contract/api/mesh.ts';
import { Refusal } from '../contract/api/refusal.ts';
import { TOKEN_STARTS } from '../contract/api/sign-in.ts';
import { DEFAULT_NAMESPACE, DEFAULT_TENANT } from '../contract/catalog/defaults.ts';
import {
  type Caller,
  callerOf,
  type Principal,
  SUBJECT,
  subjectOf,
  TOKEN_PREFIX,
  type TokenRights,
} from '../contract/principal.ts';
import type { Catalog } from '../registry/catalog.ts';
import type { GroupIndex } from '../registry/groups.ts';
import type { Principals } from '../registry/principals.ts';
import type { Holder } from './claims.ts';
import { withVia } from './hops.ts';
import { withGroups } from './membership.ts';
import type { SignIns } from './sign-ins.ts';
import { refuseToken, type Tokens } from './tokens.ts';

export type Identity = {
  principal: Principal;
  caller: Caller;
  /** The verified token that names `caller.user`, for token exchange. It is never stored, logged or sent to a system. */
  userToken?: string;
  /** Absent when the request had no token. */
  vouched?: TokenRights;
  /** The task in which it reads about earlier actions, if the application has said. */
  task_id?: string;
};

type Sources = { principals: Principals; tokens?: Tokens; signIns?: SignIns; catalog: Pick<Catalog, 'groups'> };

/** For whoever has reads of their own to make beside these. */
export type Foresight = {
  /** Who is likely to be calling, before storage has confirmed it. */
  expect(identity: Identity): void;
  /** Takes work that need only have ended by the time of the reply. */
  defer(work: Promise<unknown>): void;
};

type Headers = Record<string, string | undefined>;

// API Gateway takes 10 KB of headers in all.
const BEARER = /^Bearer +(\S{1,10240})$/i;
const JWT = /^ey[\w-]+\.[\w-]*\.[\w-]*$/;

/** `atMcp`: the console never calls that route, and the gateway's own tokens work at no other. */
export async function identify(
  sources: Sources,
  headers: Headers,
  atMcp = false,
  foresight?: Foresight,
): Promise<Identity | Refusal> {
  const { principals, tokens } = sources;
  const key = BEARER.exec(headers.authorization ?? '')?.[1];
  if (key && tokens && JWT.test(key)) return complete(sources, headers, await fromToken(tokens, key, atMcp), foresight);
  if (tokens?.settings.sign_in?.mcp && key?.startsWith(TOKEN_STARTS.access)) {
    return atMcp ? fromSession(sources, headers, key, foresight) : refuseToken('The token', 'it works only at /mcp');
  }
  const last = key && foresight && principals.lastHolderOf(key);
  if (last) foresight.defer(complete(sources, headers, holderOfKey(last), foresight));
  const principal = key && (await principals.byKey(key, foresight?.defer));
  if (!principal) return refuseKey(key, tokens);
  return complete(sources, headers, holderOfKey(principal), last ? undefined : foresight);
}

const holderOfKey = (principal: Principal): Identity => ({ principal, caller: callerOf(principal) });

/** For a token from the gateway's own authorization server. It is no token of the issuer's, so it cannot be exchanged. */
async function fromSession(
  sources: Sources,
  headers: Headers,
  token: string,
  foresight?: Foresight,
): Promise<Identity | Refusal> {
  const { signIns, tokens } = sources as Required<Sources>;
  const refuse = (problem: string): Refusal =>
    new Refusal('unauthenticated', `The token is not valid: ${problem}.`, 'Refresh it, or sign in again.');
  const verified = await (await signIns.sessions()).verify(token, tokens.settings);
  if (typeof verified === 'string') return refuse(verified);
  // Side by side, so that the check of the session adds no round trip to the call.
  const [identity, end] = await Promise.all([
    complete(sources, headers, identityOf(tokens, verified.holder), foresight),
    verified.end(),
  ]);
  return end === undefined ? identity : refuse(end);
}

/** Adds the user, the route so far and the groups to what the bearer's credential says, and looks for a block. */
async function complete(
  sources: Sources,
  headers: Headers,
  bearer: Identity | Refusal,
  foresight?: Foresight,
): Promise<Identity | Refusal> {
  const { principals, tokens, catalog } = sources;
  let identity = bearer;
  const { 'reach-user': asserted, 'reach-user-token': userToken } = headers;
  if (userToken !== undefined && !(identity instanceof Refusal)) identity = await withUser(tokens, identity, userToken);
  if (asserted !== undefined && !(identity instanceof Refusal)) identity = withAssertedUser(identity, asserted);
  const via = headers[VIA_HEADER];
  if (via !== undefined && !(identity instanceof Refusal)) identity = withVia(identity, via);
  if (identity instanceof Refusal) return identity;
  foresight?.expect(identity);
  const groups = !identity.principal.root || identity.vouched ? catalog.groups() : undefined;
  const [index, blocked] = isBlockable(identity)
    ? await allEnded([groups, blockedOf(principals, identity)])
    : [await groups];
  if (blocked === undefined) return index ? asMember(index, identity) : identity;
  return new Refusal('forbidden', `An admin has blocked ${blocked}.`, 'A new token will not help. Ask an admin.');
}

function asMember(index: GroupIndex, identity: Identity): Identity {
  const principal = withGroups(index, identity.principal, identity);
  if (principal === identity.principal) return identity;
  // A user who was limited by a group stays limited in work that waits, and is not freed by leaving that group.
  const vouched = identity.vouched && { ...identity.vouched, user_rights: principal.user_rights };
  return { ...identity, principal, vouched };
}

export type Asker = Pick<Identity, 'caller' | 'vouched'>;

/** A key is revoked, and never blocked. */
export function isBlockable({ caller, vouched }: Asker): boolean {
  return vouched !== undefined || caller.user !== undefined;
}

/** Who is blocked, of a token's holder and the user, however that was named. */
export function blockedOf({ blocks }: Principals, { caller, vouched }: Asker): Promise<string | undefined> {
  return blocks.among(caller.tenant, [vouched?.principal && subjectOf(caller.name), caller.user]);
}

function refuseKey(key: string | undefined, tokens: Tokens | undefined): Refusal {
  const summary = !key
    ? 'The request carries no key.'
    : JWT.test(key)
      ? 'This gateway takes no JWTs: its deployment names no issuer.'
      : 'The key is not valid, has expired or was revoked.';
  const or = tokens ? `, or a token from ${tokens.settings.issuer}` : '';
  return new Refusal('unauthenticated', summary, `Send "Authorization: Bearer <key>" with a key from an admin${or}.`);
}

async function fromToken(tokens: Tokens, token: string, atMcp: boolean): Promise<Identity | Refusal> {
  const holder = await tokens.verify(token, 'The token');
  if (holder instanceof Refusal) return holder;
  const { missingScopes: scopes } = holder;
  if (atMcp && holder.isIdToken) return refuseToken('The token', "it is the console's ID token, and no access token");
  if (scopes.length > 0) {
    const summary = `The token lacks the scope ${scopes.join(' and ')}.`;
    return new Refusal('forbidden', summary, 'Ask the issuer for a token that has it.', { scopes });
  }
  return identityOf(tokens, holder, token);
}

function identityOf({ settings }: Tokens, holder: Holder, token?: string): Identity | Refusal {
  const { subject, user, rights, claims } = holder;
  if (subject === undefined) return refuseToken('The token', `it has no claim ${settings.claims.name}`);
  const principal: Principal = {
    name: TOKEN_PREFIX + subject,
    role: holder.role ?? 'agent',
    tenant: holder.tenant ?? DEFAULT_TENANT,
    namespace: holder.namespace ?? DEFAULT_NAMESPACE,
    grants: rights?.grants ?? [],
    writes: rights?.writes ?? false,
    asserts_users: false,
    calls_per_minute: settings.calls_per_minute,
    calls_per_task: settings.calls_per_task,
    callback_origins: settings.callback_origins ?? [],
  };
  const caller = { name: principal.name, tenant: principal.tenant, user, claims };
  return { principal, caller, userToken: user === undefined ? undefined : token, vouched: { principal } };
}

async function withUser(tokens: Tokens | undefined, agent: Identity, header: string): Promise<Identity | Refusal> {
  if (!tokens) {
    const summary = 'This gateway cannot verify Reach-User-Token: its deployment names no issuer.';
    return new Refusal('unauthenticated', summary, 'Send Reach-User instead, with a key made with --asserts-users.');
  }
  const userToken = header.replace(/^Bearer +/i, '');
  const holder = await tokens.verify(userToken, 'Reach-User-Token');
  if (holder instanceof Refusal) return holder;
  const { user, rights: user_rights, claims } = holder;
  const { name, tenant, user: first } = agent.caller;
  if (user === undefined) return refuseToken('Reach-User-Token', 'it names no user');
  if ((holder.tenant ?? tenant) !== tenant) {
    return new Refusal('forbidden', `${user} is not of the tenant ${tenant}.`, "Use a key of the user's tenant.");
  }
  // Otherwise the first user would be named nowhere, and could approve what they asked for.
  if (first !== undefined && first !== user && first !== subjectOf(name)) return refuseTwoUsers();
  return {
    principal: { ...agent.principal, user_rights },
    caller: { ...callerOf(agent.caller), user, claims },
    userToken,
    vouched: { principal: agent.vouched?.principal, user_rights, claims: agent.caller.claims },
  };
}

function withAssertedUser(identity: Identity, header: string): Identity | Refusal {
  const { principal, caller } = identity;
  const user = readUser(header);
  if (caller.user !== undefined) return caller.user === user ? identity : refuseTwoUsers();
  if (!principal.asserts_users) {
    const next = 'Leave out Reach-User, or ask an admin for a key made with --asserts-users.';
    return new Refusal('forbidden', `${principal.name} may not act for a user.`, next);
  }
  if (user) return { principal, caller: { ...callerOf(caller), user } };
  const next = 'Send 1 to 255 characters, with "%" and anything outside ASCII percent-encoded as UTF-8.';
  return new Refusal('malformed_request', 'Reach-User is not a user name.', next);
}

function refuseTwoUsers(): Refusal {
  return new Refusal('forbidden', 'The request names two different users.', 'Act for one user at a time.');
}

/** Headers have no agreed character set, so a name in another script must be percent-encoded. */
function readUser(header: string): string | undefined {
  if (!/^[ -~]+$/.test(header)) return undefined;
  try {
    const user = decodeURIComponent(header);
    return SUBJECT.test(user) ? user : undefined;
  } catch {
    return undefined;
  }
}

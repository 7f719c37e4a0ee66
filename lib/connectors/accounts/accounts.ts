import { originOf } from '../../base/origin.ts';
import type { Connection } from '../../contract/api/replies/connections.ts';
import type { Caller } from '../../contract/principal.ts';
import type { Failure } from '../connector.ts';
import { type Credential, invalid, unusableSecret } from '../credentials/credential.ts';
import type { Destination, RequestToken } from '../credentials/fetch.ts';
import {
  addTargets,
  type Client,
  clientOf,
  type OAuthRequest,
  oauthGrant,
  type Presented,
} from '../credentials/oauth2.ts';
import { askForToken } from '../credentials/token-server.ts';
import type { Network } from '../network.ts';
import { accessTokenOf, END_CAUSES, type Ended, type Job, LEASE_MS, type Refresher } from './refresh.ts';
import { revoke } from './revoke.ts';
import { type AccountSystem, covers, isVisibleTo, keysOf, listKeyOf, type Terms, termsFor } from './terms.ts';
import { endOf, type Stored, type Tokens } from './vault.ts';

/** The accounts that people have connected with the authorization code grant. */

/** One user's account at one system. */
export type Account = { namespace: string; system: AccountSystem; caller: Caller };

type Connected = Stored & { tokens: { terms: Terms } };
type AccountClient = { wanted: OAuthRequest & Pick<AccountSystem, 'auth'>; client: Client };

export type Accounts = ReturnType<typeof openAccounts>;

/** A connection has one access token. */
const NAME = 'own';
const REVOKE_MS = 10_000;
/** They share one item with the tokens in use. */
const MOST_REPLACED = 5;

function needsConnection({ system, caller }: Account, end: Ended['end'] | 'changed'): Failure {
  const again = (cause: string): string =>
    `${caller.user} must connect their ${system.system} account again: ${cause}.`;
  const message =
    end === 'gone'
      ? `${caller.user} has not connected their ${system.system} account.`
      : again(end === 'changed' ? 'the system now has another address or client, or asks for more' : END_CAUSES[end]);
  return { ...invalid(message), lacks: 'connection' };
}

const visibleTo = (caller: Caller, all: Stored[]): Connected[] =>
  all.filter((one): one is Connected => one.tokens.terms !== undefined && isVisibleTo(caller, one.tokens.terms));

/** The account that the user connected last is the one that they mean, even if it has ended and an older one has not. */
const newestOf = (all: Connected[]): Connected | undefined =>
  all.toSorted((a, b) => b.tokens.terms.connected_at - a.tokens.terms.connected_at)[0];

function replacedWith({ replaced = [], ...tokens }: Tokens): Tokens[] {
  return [...(tokens.terms ? [tokens] : []), ...replaced].slice(0, MOST_REPLACED);
}

function viewOf(stored: Connected): Connection {
  const { terms, refresh_token, access } = stored.tokens;
  const hasRunOut = !refresh_token && Date.now() >= (access[NAME]?.until ?? Infinity);
  const end = endOf(stored) ?? (hasRunOut ? 'expired' : undefined);
  return {
    system: terms.system.system,
    namespace: terms.namespace,
    status: end ? 'ended' : 'connected',
    reason: end && END_CAUSES[end],
    scopes: terms.system.auth.scopes ?? [],
    connected_at: new Date(terms.connected_at).toISOString(),
    only_through: terms.verified ? undefined : terms.through,
  };
}

export function openAccounts(network: Network, refresher: Refresher, requestToken: RequestToken) {
  const { vault } = refresher;

  async function clientFor(account: Account, origin?: string, fresh = false): Promise<AccountClient | Failure> {
    const { namespace, system, caller } = account;
    const { auth } = system;
    const party = { namespace, system, scope: { caller } };
    const request = await requestToken(party, auth, origin ?? originOf(system.base_url), fresh);
    if ('code' in request) return request;
    const wanted = { ...request, auth };
    const client = clientOf(wanted);
    return 'cause' in client ? unusableSecret(namespace, wanted.secret, client) : { wanted, client };
  }

  /** Only a connection that works is taken from memory, so that a first one holds at once on every instance. */
  async function find(account: Account): Promise<Connected | undefined> {
    const keys = keysOf(account);
    const known = newestOf(visibleTo(account.caller, vault.peek(keys) ?? []));
    if (known && !endOf(known) && covers(known.tokens.terms, account.system)) return known;
    return newestOf(visibleTo(account.caller, await vault.read(keys)));
  }

  /** The client's secret and the connection are read side by side, so a call waits no longer than for a shared secret. */
  async function jobFor(account: Account, to: Partial<Destination>, rejected?: string, fresh?: boolean) {
    const [found, stored] = await Promise.all([clientFor(account, to.origin, fresh), find(account)]);
    if (!stored) return needsConnection(account, 'gone');
    if ('code' in found) return found;
    const isMeant = ({ terms }: Tokens): boolean => covers(terms as Terms, account.system, found.client.client_id);
    const end = endOf(stored) ?? (isMeant(stored.tokens) ? undefined : 'changed');
    if (end) return needsConnection(account, end);
    const job: Job = {
      ...found,
      key: stored.key,
      name: NAME,
      rejected,
      deadline: to.deadline ?? Date.now() + LEASE_MS + 500,
      certificate: async () => found.wanted.certificate?.(),
      isMeant,
      discard: (tokens) => revokeFor(account.caller, tokens),
    };
    return { job, stored };
  }

  /** By default it waits for as long as another instance's refresh can take. */
  async function credential(
    account: Account,
    to: Partial<Destination> = {},
    rejected?: string,
  ): Promise<Credential | Failure> {
    const found = await jobFor(account, to, rejected);
    if ('code' in found) return found;
    let result = refresher.usable(found.job, found.stored) ?? (await refresher.accessToken(found.job));
    if ('code' in result && result.code === 'credential_invalid') {
      // The client's secret may have been rotated since it was cached.
      const again = await jobFor(account, to, rejected, true);
      if ('job' in again && again.job.wanted.stored !== found.job.wanted.stored)
        result = await refresher.accessToken(again.job);
    }
    if ('end' in result) return needsConnection(account, result.end);
    return 'code' in result ? result : result.credential;
  }

  /** Gives the reason if the tokens were not revoked. */
  async function revokeFor(caller: Caller, tokens: Tokens): Promise<string | undefined> {
    const { namespace, system, client_id } = tokens.terms as Terms;
    const found = await clientFor({ namespace, system, caller });
    if ('code' in found) return found.message;
    const { wanted, client } = found;
    if (client.client_id !== client_id) return `The secret ${wanted.secret} now holds another client.`;
    const tls = await wanted.certificate?.();
    if (tls && 'code' in tls) return tls.message;
    const route = { privateNetwork: system.private_network, tls, deadline: Date.now() + REVOKE_MS };
    return revoke(network, wanted, client, tokens, route);
  }

  const ownedBy = async (caller: Caller): Promise<Connected[]> =>
    visibleTo(caller, await vault.read(await vault.listed(listKeyOf(caller))));

  return {
    credential,

    /** Replaces what this instance remembers of the account. */
    reread: (account: Account): Promise<unknown> => vault.read(keysOf(account)),

    /** Why the account cannot be used, as far as can be told without asking its server. */
    async check(account: Account): Promise<Failure | undefined> {
      const found = await jobFor(account, {});
      return 'code' in found ? found : undefined;
    },

    /** Where a person consents, still without a state, and the terms that they will have agreed to there. */
    async authorization(
      account: Account,
      params: { redirect_uri: string; code_challenge: string },
    ): Promise<{ url: URL; terms: Terms } | Failure> {
      const found = await clientFor(account);
      if ('code' in found) return found;
      const { namespace, system, caller } = account;
      const { authorize_url, scopes = [] } = system.auth;
      const { client_id } = found.client;
      const url = new URL(authorize_url);
      const query = url.searchParams;
      const all = { response_type: 'code', client_id, ...params, code_challenge_method: 'S256' };
      for (const [name, value] of Object.entries(all)) query.set(name, value);
      if (scopes.length > 0) query.set('scope', scopes.join(' '));
      // OpenID Connect Core, 11: without this, a server ignores offline_access and gives no refresh token.
      if (scopes.includes('offline_access') && !query.has('prompt')) query.set('prompt', 'consent');
      addTargets(query, system.auth);
      return { url, terms: termsFor(namespace, system, caller, client_id) };
    },

    /** Trades the code of a consent for tokens, and stores them. `spent` is false if the same code may be tried again. */
    async connect(
      caller: Caller,
      agreed: Terms,
      code: Presented,
    ): Promise<Connection | (Failure & { spent: boolean })> {
      const account = { namespace: agreed.namespace, system: agreed.system, caller };
      const found = await clientFor(account);
      if ('code' in found) return { ...found, spent: false };
      const { wanted, client } = found;
      if (client.client_id !== agreed.client_id) {
        return { ...invalid(`The secret ${wanted.secret} now holds another client.`), spent: true };
      }
      const tls = await wanted.certificate?.();
      if (tls && 'code' in tls) return { ...tls, spent: false };
      const answer = await askForToken(network, wanted, oauthGrant(wanted, client, code), tls);
      if ('failure' in answer) return { ...answer.failure, spent: answer.presented !== 'unused' };

      const { refreshToken: refresh_token } = answer;
      const terms = { ...agreed, connected_at: Date.now() };
      const tokens = { refresh_token, access: { [NAME]: accessTokenOf(answer, refresh_token) }, terms };
      const [key] = keysOf(account);
      await vault.addToList(listKeyOf(caller), key);
      // To revoke the earlier tokens now would, at many servers, end the whole grant and the new ones with it (RFC 7009, 2.1).
      // The new ones are stored even if the earlier ones cannot be read: the code has been spent.
      const [earlier] = await vault.read([key]).catch(() => []);
      await vault.put(key, { ...tokens, replaced: earlier && replacedWith(earlier.tokens) });
      return viewOf({ key, write: '', tokens });
    },

    /** `systemNow` gives what the catalog now has under a connection's name. */
    async list(caller: Caller, systemNow: (terms: Terms) => Promise<AccountSystem | undefined>): Promise<Connection[]> {
      const views = (await ownedBy(caller)).map(async (stored): Promise<Connection> => {
        const { terms } = stored.tokens;
        const system = await systemNow(terms);
        const found = system && (await clientFor({ namespace: terms.namespace, system, caller }));
        const clientId = found && 'client' in found ? found.client.client_id : undefined;
        if (system && covers(terms, system, clientId)) return viewOf(stored);
        return { ...viewOf(stored), status: 'ended', reason: 'the system has changed or is gone' };
      });
      return (await Promise.all(views)).sort((a, b) => a.system.localeCompare(b.system));
    },

    /** The namespaces in which the user has connected a system of this name. */
    async namespacesOf(caller: Caller, system: string): Promise<string[]> {
      const all = (await ownedBy(caller)).map(({ tokens }) => tokens.terms);
      return [...new Set(all.filter((terms) => terms.system.system === system).map(({ namespace }) => namespace))];
    },

    /** The tokens are deleted first, so that they are out of use whatever their server says. Gives why any was not revoked. */
    async disconnect(caller: Caller, namespace: string, system: string): Promise<string | undefined> {
      const isMeant = ({ tokens: { terms } }: Connected): boolean =>
        terms.namespace === namespace && terms.system.system === system;
      const removed: Tokens[] = [];
      for (let isDone = false; !isDone; ) {
        isDone = true;
        for (const stored of (await ownedBy(caller)).filter(isMeant)) {
          if (await vault.remove(stored)) removed.push(stored.tokens);
          else isDone = false;
        }
      }
      const revokeAll = (all: Tokens[]) => Promise.all(all.map((tokens) => revokeFor(caller, tokens)));
      const problems = await revokeAll(removed);
      // Most of these have ended long ago or just now, which some servers answer with an error.
      await revokeAll(removed.flatMap(({ replaced = [] }) => replaced));
      return problems.find(Boolean);
    },
  };
}

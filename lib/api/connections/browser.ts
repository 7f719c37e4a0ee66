import { calculatePKCECodeChallenge, generateRandomCodeVerifier, generateRandomState } from 'oauth4webapi';
import { clip } from '../../base/text.ts';
import type { Terms } from '../../connectors/accounts/terms.ts';
import { REFUSALS, Refusal } from '../../contract/api/refusal.ts';
import type { Runtime } from '../../executor/runtime.ts';
import type { OpenRoute } from '../gateway/route.ts';
import type { HttpEvent, HttpResult } from '../http.ts';
import { beginSignIn, type Sequel } from '../sign-in/flow.ts';
import { html, page, problemPage, redirect } from '../sign-in/page.ts';
import { issueTicket, redeemTicket } from '../sign-in/tickets.ts';
import { type Consent, completeConsent, type Link, type Place, redirectUriOf, refusalFor } from './links.ts';
import { issueStep, readStep, type Step } from './steps.ts';
import { connectableSystem } from './systems.ts';

/**
 * What a browser does to connect an account. A link may be passed on, so the person who consents must be shown to be the
 * user. An application shows it by confirming, as that user, a code that only the consenting browser was given. Without
 * an application, the person signs in first, and a ticket ties the consent to the browser in which they did.
 */

/** The person is at the system's consent page. */
type Visit = { link: Link; terms: Terms; code_verifier: string; redirect_uri: string };

/** Starts the state of an application's link. Any other is a ticket. */
const OF_APPLICATION = 'app.';

const problem = ({ code, summary, next }: Refusal): HttpResult => problemPage(REFUSALS[code], `${summary} ${next}`);
const ticketKindOf = ({ namespace, system }: Place): string => `connect/${namespace}/${system}`;

async function refuseIfBlocked(
  { principals }: Runtime,
  { caller: { tenant, user } }: Link,
): Promise<Refusal | undefined> {
  const blocked = await principals.blocks.among(tenant, [user]);
  return blocked === undefined
    ? undefined
    : new Refusal('forbidden', 'An admin has blocked this user.', 'Ask an admin.');
}

async function sendToConsent(runtime: Runtime, event: HttpEvent, step: Step<Link>): Promise<HttpResult> {
  const link = step.data;
  const { namespace, caller } = link;
  const system = await connectableSystem(runtime.catalog, caller.tenant, link);
  if (!system) return problemPage(404, `${link.system} no longer has accounts to connect.`);
  const [code_verifier, redirect_uri] = [generateRandomCodeVerifier(), redirectUriOf(event, link)];
  const params = { redirect_uri, code_challenge: await calculatePKCECodeChallenge(code_verifier) };
  const found = await (await runtime.connector.accounts()).authorization({ namespace, system, caller }, params);
  if ('code' in found) return problem(refusalFor(found));
  const refusal = (await refuseIfBlocked(runtime, link)) ?? (await step.use());
  if (refusal) return problem(refusal);

  const visit: Visit = { link, terms: found.terms, code_verifier, redirect_uri };
  const onward = (state: string): HttpResult => {
    found.url.searchParams.set('state', state);
    return redirect(found.url);
  };
  if (!('return_url' in link)) return issueTicket(runtime, event, ticketKindOf(link), visit, onward);
  return onward(await issueStep(runtime, 'state', visit, OF_APPLICATION + generateRandomState()));
}

export const open: OpenRoute['open'] = async (runtime, { event, path }) => {
  const id = path.link as string;
  const step = await readStep<Link>(runtime, 'link', id);
  if (step instanceof Refusal) return problem(step);
  if ('return_url' in step.data) return sendToConsent(runtime, event, step);
  if (!runtime.tokens?.settings.sign_in) return problemPage(404, 'This gateway no longer signs people in.');
  // The link is not used up yet, so a chat's preview of it does no harm.
  return beginSignIn(runtime, event, 'connect', { id });
};

export const afterSignIn: Sequel<{ id: string }> = {
  async done(runtime, event, { data: { id }, person }) {
    const step = await readStep<Link & { tenants: string[] }>(runtime, 'link', id);
    if (step instanceof Refusal) return problem(step);
    const { caller, tenants } = step.data;
    if (person.user === caller.user && tenants.includes(person.tenant)) return sendToConsent(runtime, event, step);
    return problemPage(
      403,
      `This link was made for someone else, and you are signed in as ${person.user}. Nothing was connected.`,
    );
  },
};

async function takeVisit(runtime: Runtime, event: HttpEvent, place: Place, state: string): Promise<Visit | HttpResult> {
  if (!state.startsWith(OF_APPLICATION)) {
    const visit = await redeemTicket<Visit>(runtime, event, ticketKindOf(place), state);
    return typeof visit === 'string' ? problemPage(400, visit) : visit;
  }
  const step = await readStep<Visit>(runtime, 'state', state);
  if (step instanceof Refusal) return problem(step);
  if (ticketKindOf(step.data.link) !== ticketKindOf(place))
    return problemPage(400, 'This state is for another system.');
  const refusal = await step.use();
  return refusal ? problem(refusal) : step.data;
}

/** Where the system's server sends the browser back to. */
export const callback: OpenRoute['open'] = async (runtime, { event, path }) => {
  const answer = new URLSearchParams(event.rawQueryString);
  const [code, error] = [answer.get('code') ?? '', answer.get('error')];
  if (!code && !error) return problemPage(400, 'The address has neither a code nor an error from the system.');
  const visit = await takeVisit(runtime, event, path as Place, answer.get('state') ?? '');
  if ('statusCode' in visit) return visit;
  const { link, terms, code_verifier, redirect_uri } = visit;
  const consent: Consent = { caller: link.caller, terms, presented: { code, code_verifier, redirect_uri } };

  if ('return_url' in link) {
    const back = new URL(link.return_url);
    if (error) back.searchParams.set('error', clip(error, 100));
    else back.searchParams.set('code', await issueStep(runtime, 'code', consent));
    return redirect(back);
  }
  if (error) return problemPage(403, `${link.system} gave no access (${clip(error, 100)}), so nothing was connected.`);
  const blocked = await refuseIfBlocked(runtime, link);
  if (blocked) return problem(blocked);
  const result = await completeConsent(runtime, consent);
  if ('refusal' in result)
    return problemPage(REFUSALS[result.refusal.code], `${result.refusal.summary} Ask for a new link.`);
  return page(
    `${link.system} is connected`,
    html`<p>Agents that act for ${link.caller.user} now use this account. You can close this page.</p>`,
  );
};

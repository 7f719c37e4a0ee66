import { isObject, type Json, type JsonObject, parseJson } from '../../base/json.ts';
import { clip } from '../../base/text.ts';
import { traceIdOf } from '../../base/trace.ts';
import type { ActionView } from '../../contract/api/replies/reply.ts';
import type { Link, Trail } from '../../contract/api/replies/trail.ts';
import { LIMITS } from '../../contract/limits.ts';
import { factsIn } from '../../executor/facts/findings.ts';
import { maskerOf } from '../../executor/privacy/masker.ts';
import { previewOf } from '../../executor/privacy/preview.ts';
import { maskerFor } from '../../executor/privacy/rules.ts';
import { asSeenBy } from '../../executor/privacy/task.ts';
import { quoted } from '../../executor/results.ts';
import { publishedOf, resume } from '../../executor/resume.ts';
import { type Runtime, scopeOf } from '../../executor/runtime.ts';
import { maySee, oversees } from '../../guard/access.ts';
import type { Identity } from '../../guard/identify.ts';
import type { Action } from '../../ledger/action.ts';
import { shownStatusOf } from '../../ledger/state.ts';
import { fromParams } from '../../schema/schema.ts';
import { graphOf } from '../step-graph.ts';
import { viewOfSeen } from '../view.ts';
import { guardDecisionsOf } from './decisions.ts';
import { eventsOf } from './events.ts';
import { reversalOf } from './reversal.ts';

const UNREADABLE_CHARACTERS = 64 * 1024;

/** Everything that is known of an action, as far as someone who may see it may know. */
export async function trailOf(runtime: Runtime, identity: Identity, stored: Action): Promise<Trail> {
  const action = await asSeenBy(runtime, identity, stored);
  const { origin, entry } = action;
  const overseer = oversees(identity, action);
  const viewing = viewOfSeen(runtime, identity, action);
  const [view, steps, input, published, reversal] = await Promise.all([
    viewing,
    viewing.then((view) => allStepsOf(runtime, action, view)),
    runtime.ledger.parts.inputOf(action),
    entry && publishedOf(runtime, action),
    reversalOf(runtime, identity, action),
  ]);
  const request = bodyOf(input.request);
  const { initiated_by } = isObject(request) ? request : ({} as JsonObject);
  // What is sent may hold `from` values or facts, and another action's call also fields that its `output` leaves out.
  const open =
    overseer || (!origin && !action.context && !input.facts && published && fromParams(published.ability).length === 0);
  const { params, sent } = open ? await admittedOf(runtime, action) : {};
  const events = eventsOf(action, { overseer, system: published?.system, sent }, reversal);
  const masker = action.privacy && maskerOf(action.privacy);
  const { undos, closed, can, why_not = view.why_not } = reversal;
  const graph = (overseer || entry?.plan) && published ? await graphOf(runtime.catalog, published.ability) : undefined;
  const parent = origin && { kind: origin.kind as Link['kind'], action_id: origin.parent };
  const children = childrenOf(action, { ...view, steps }, undos);
  return {
    ...view,
    steps,
    omitted_steps: undefined,
    ability_version: published?.ability.version,
    trace_id: traceIdOf(action),
    initiated_by: initiated_by === 'user' || initiated_by === 'agent' ? initiated_by : undefined,
    request: origin && !overseer ? { ability_id: action.ability_id ?? null } : request,
    params: overseer ? params : undefined,
    sent: events.some((event) => event.event === 'attempt' && event.request_omitted) ? sent : undefined,
    facts: overseer ? factsIn(input.findings, masker) : undefined,
    facts_before_sending: overseer ? factsIn(input.later_findings, masker) : undefined,
    guard: guardDecisionsOf(action, published, overseer, params),
    events,
    omitted_events: action.omitted_events,
    parent,
    children,
    restricted: await restrictedOf(runtime, identity, action, parent ? [parent, ...children] : children),
    undo_status: closed || undos.length > 0 ? (view.undo_status ?? shownStatusOf(undos.at(-1) as Action)) : undefined,
    can,
    why_not,
    // A plan's expressions are its caller's own words.
    graph: entry?.plan && masker && graph ? (masker.params(graph as Json) as Trail['graph']) : graph,
  };
}

/**
 * Every step of a workflow, read afresh where needed: a reply has only 50 items of its loops, and one that release
 * 0.1.0 stored may predate the undo of a step.
 */
async function allStepsOf({ workflows }: Runtime, action: Action, view: ActionView): Promise<Trail['steps']> {
  const isWhole = action.next && !view.omitted_steps;
  return !action.flow || action.restored || isWhole ? view.steps : (await workflows.progressOf(action, Infinity)).steps;
}

function bodyOf(text: string): Json {
  try {
    return parseJson(text, LIMITS.nesting + 1);
  } catch {
    return clip(text, UNREADABLE_CHARACTERS);
  }
}

/** The pinned ability and params give the same request every time, so it need not be stored. */
async function admittedOf(runtime: Runtime, action: Action): Promise<{ params?: JsonObject; sent?: JsonObject }> {
  if (!action.entry || action.status === 'refused' || action.status === 'dry_run') return {};
  const run = await resume(runtime, action, 0);
  const masker = maskerFor(run);
  const sent =
    action.attempts > 0
      ? await previewOf(runtime.connector, run.published, scopeOf(run), action.id, masker, run.facts)
      : undefined;
  return { params: (masker?.params(run.params) as JsonObject) ?? run.params, sent };
}

/** A grant for a workflow does not cover its steps, but whoever must decide about it needs to know what went wrong. */
async function restrictedOf(
  { ledger }: Runtime,
  identity: Identity,
  action: Action,
  links: Link[],
): Promise<Trail['restricted']> {
  if (oversees(identity, { caller: action.caller })) return undefined;
  const linked = await ledger.getMany(links.map(({ action_id }) => action_id));
  const masker = maskerOf(action.privacy ?? {});
  const restricted = linked
    .filter((other) => !maySee(identity, other))
    .map((other) => {
      const isCause = action.status === 'compensation_failed' && other.origin?.kind === 'compensation';
      const problem = isCause && other.status !== 'succeeded' ? clip(masker.text(quoted(other)), 300) : undefined;
      return { action_id: other.id, problem };
    });
  return restricted.length > 0 ? restricted : undefined;
}

function childrenOf(action: Action, view: ActionView, undos: Action[]): Link[] {
  const links: (Omit<Link, 'action_id'> & { action_id?: Json })[] = [
    ...Object.entries(view.steps ?? {}).flatMap(([step, { action_id, undo_action_id }]) => [
      { kind: 'step' as const, action_id, step },
      { kind: 'compensation' as const, action_id: undo_action_id, step },
    ]),
    ...(action.recovery ?? []).map(({ step, action_id }) => ({ kind: step as Link['kind'], action_id })),
    ...action.trail.flatMap(({ event, action_id }) =>
      event === 'notified' ? { kind: 'notify' as const, action_id } : [],
    ),
    ...undos.map(({ id, origin }) => ({ kind: origin?.kind as Link['kind'], action_id: id })),
  ];
  if (undos.length === 0) links.push({ kind: 'undo', action_id: view.undo_action_id });
  return links.filter((link): link is Link => link.action_id !== undefined);
}

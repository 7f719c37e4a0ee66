import pMap from 'p-map';
import { digest } from '../../base/digest.ts';
import { type JsonObject, stringifyJson } from '../../base/json.ts';
import { clip } from '../../base/text.ts';
import { type AbilityOutline, outlineOf } from '../../catalog/outline.ts';
import { formatPath, type Problem, problemAt } from '../../catalog/problem.ts';
import { idPathOf, type Reference } from '../../catalog/references.ts';
import { valueAt } from '../../catalog/shape.ts';
import { checkPlanLink, checkPlanSteps, excessOfBytes } from '../../catalog/workflow/plan.ts';
import { describeFields, Refusal, refuseFor } from '../../contract/api/refusal.ts';
import { type Entry, PLAN_ID, requirementOf } from '../../contract/catalog/entry.ts';
import type { Step } from '../../contract/catalog/workflow.ts';
import { LIMITS } from '../../contract/limits.ts';
import type { Principal } from '../../contract/principal.ts';
import { prepareExpressions } from '../../expressions/template.ts';
import type { CatalogReader, Published } from '../../registry/catalog.ts';
import { publishedPlanOf } from '../../registry/plans.ts';
import type { Asked } from '../call.ts';
import { contextKeysOf, contextOwnersOf } from '../context.ts';
import { permit } from '../permit.ts';
import { isKeyless } from '../repeats/find.ts';
import type { CatalogServices } from '../stages/stage.ts';
import { unknownAbility } from '../unknown-ability.ts';
import { findDeniedSteps, hasDenyRules } from './denials.ts';
import { type Undoing, undoEntriesOf, undoingOf } from './undos.ts';

/** Checks a whole plan before any of it runs. Of an ability that its caller may not run, it says only that. */

const MOST_PROBLEMS = 50;
/** Each suggestion reads the whole catalog, so only this many are made. */
const SUGGESTIONS = 5;

/** What the catalog has for one ability that a plan names. `fault` continues a sentence about the step's `ability_id`. */
type Named = {
  runnable?: { published: Published; outline: AbilityOutline; undos: Entry[]; undoing: Undoing };
  fault?: string;
  forbidden?: Refusal;
};

async function lookUp(catalog: CatalogReader, principal: Principal, id: string, suggests: boolean): Promise<Named> {
  const published = await catalog.find(id);
  if (!published) {
    const near = suggests ? (await unknownAbility(catalog, principal, id)).details.near_matches : undefined;
    return { fault: `names ${id}, which is no ability${near?.length ? `; did you mean ${near.join(' or ')}?` : ''}` };
  }
  const forbidden = permit(principal, published.entry);
  if (forbidden) return { fault: `names ${id}, which you may not run`, forbidden };
  const undos = await undoEntriesOf(catalog, principal, published);
  const outline = outlineOf(published.ability) as AbilityOutline;
  const runnable = { published, outline, undos, undoing: await undoingOf(catalog, published) };
  for (const undo of undos) {
    const refusal = permit(principal, undo);
    const fault = `names ${id}, whose undo is ${undo.ability_id}, which you may not run`;
    if (refusal) return { runnable, fault, forbidden: refusal };
  }
  const needsToken = published.system?.auth?.type === 'token_exchange';
  return { runnable, fault: needsToken ? `names ${id}, which needs the user's token; call it by itself` : undefined };
}

/** The values that are written out can be held against the ability's schema already. */
function checkValues({ path, params: names = [] }: Reference, plan: JsonObject, published: Published): Problem[] {
  const params = (names.length > 0 ? valueAt(plan, [...path, 'params']) : {}) as JsonObject;
  const written = names.filter((name) => !stringifyJson(params[name]).includes('${'));
  // A full schema may make one param's rules depend on another's value.
  if (written.length < names.length && published.ability.input_schema) return [];
  const checked = published.checkParams(params, {});
  return ('fields' in checked ? checked.fields : [])
    .filter((field) => written.includes(field.path.split(/[.[]/)[0] as string))
    .map((field) => problemAt([...path, 'params', field.path], field.problem));
}

/** `cause` is the refusal of one step, whose code the plan's then has. */
function refuseProblems(problems: Problem[], cause: Refusal | undefined): Refusal {
  const fields = problems.slice(0, MOST_PROBLEMS).map(({ path, message }) => {
    const place = formatPath(path);
    return { path: clip(place, 300), problem: clip(message.slice(place.length + 1), 1000) };
  });
  const unlisted =
    problems.length > MOST_PROBLEMS ? ` Only ${MOST_PROBLEMS} of ${problems.length} problems are listed.` : '';
  const summary = `Nothing of the plan has run. ${describeFields(fields)}${unlisted}`;
  return cause
    ? new Refusal(cause.code, summary, cause.next, { ...cause.details, fields })
    : new Refusal('invalid_params', summary, 'Correct all that error.fields lists, and send the plan again.', {
        fields,
      });
}

async function refuseDenied(
  { ledger }: CatalogServices,
  asked: Asked,
  named: Published[],
): Promise<Refusal | undefined> {
  const { identity, request } = asked;
  const ruled = named.filter(hasDenyRules);
  // A dry run writes nothing, and lists each refusal beside the other writes.
  if (ruled.length === 0 || request.dry_run) return undefined;
  const { caller } = identity;
  const readsContext = ruled.some((published) => contextKeysOf(published).length > 0);
  const owners = contextOwnersOf(caller, request.task_id ?? undefined);
  const context = asked.context ?? (readsContext && owners.length > 0 ? await ledger.contexts.read(owners) : {});
  const abilities = new Map(ruled.map((published) => [published.entry.ability_id, published]));
  const denied = findDeniedSteps(request.params?.steps as Step[], abilities, { caller, context });
  if (denied.length === 0) return undefined;
  asked.deniedSteps = denied;
  const problems = denied.map(({ path, index, refusal }) =>
    problemAt(
      path,
      `would be refused${index === undefined ? '' : ` at index ${index}`}: ${refusal.summary.replace(/\.$/, '')}`,
    ),
  );
  return refuseProblems(problems, denied[0]?.refusal);
}

/** The plan in a call's params as an ability that can be admitted, or all that is wrong with it. */
export async function checkPlan(services: CatalogServices, asked: Asked): Promise<Published | Refusal> {
  const { catalog } = services;
  const { principal } = asked.identity;
  const plan = asked.request.params ?? {};
  if (asked.request.run_at || asked.request.select)
    return new Refusal('malformed_request', 'A plan takes no run_at or select.', "Use a step's wait, and output.");
  const excess = excessOfBytes(plan);
  if (excess) return new Refusal('too_large', excess, 'Use for_each, or split the work into several plans.');
  await prepareExpressions();
  const { problems, references } = checkPlanSteps(plan);
  const ids = [...new Set(references.map(({ id }) => id))];
  if (ids.length > LIMITS.planAbilities) {
    const summary = `The plan names ${ids.length} abilities; the limit is ${LIMITS.planAbilities}.`;
    return new Refusal('too_large', summary, 'Split the work into several plans.');
  }
  const isKnown = await pMap(ids, async (id) => (await catalog.find(id)) !== undefined, { concurrency: 10 });
  const suggested = ids.filter((_, at) => !isKnown[at]).slice(0, SUGGESTIONS);
  const found = await pMap(ids, (id) => lookUp(catalog, principal, id, suggested.includes(id)), { concurrency: 10 });

  const namedBy = ({ id }: Reference): Named => found[ids.indexOf(id)] as Named;
  const refused: Problem[] = [];
  for (const reference of references) {
    const { runnable, fault, forbidden } = namedBy(reference);
    if (fault) (forbidden ? refused : problems).push(problemAt(idPathOf(reference), fault));
    if (!runnable) continue;
    const links = checkPlanLink(reference, runnable.outline);
    const isReported = ({ path }: Problem): boolean => links.some((link) => link.path.join() === path.join());
    problems.push(...links, ...checkValues(reference, plan, runnable.published).filter((each) => !isReported(each)));
  }
  if (refused.length + problems.length > 0)
    return refuseProblems([...refused, ...problems], found.find(({ forbidden }) => forbidden)?.forbidden);

  const runnables = found.flatMap(({ runnable }) => runnable ?? []);
  const denial = await refuseDenied(
    services,
    asked,
    runnables.map(({ published }) => published),
  );
  if (denial) return denial;

  const machine = await catalog.planMachine?.read();
  if (!machine) return refuseFor(60_000, 'system_unavailable', 'The state machine that runs plans is being created.');
  const entries = runnables.map(({ published }) => published.entry);
  const undos = new Map(runnables.flatMap((each) => each.undos).map((undo) => [undo.ability_id, requirementOf(undo)]));
  const idsWith = (wanted: Undoing): string[] =>
    runnables.flatMap(({ published, undoing }) => (undoing === wanted ? published.entry.ability_id : []));
  const entry: Entry = {
    ability_id: PLAN_ID,
    namespace: principal.namespace,
    version: digest(stringifyJson(plan)),
    machines: { run: machine, undo: machine },
    effect: entries.some(({ effect }) => effect === 'write') ? 'write' : 'read',
    permission: `ability:${PLAN_ID}`,
    plan: {
      steps: entries.map((each) => ({ ...requirementOf(each), policies: each.policies })),
      undos: [...undos.values()],
      no_undo: idsWith('none'),
      peer_undo: idsWith('peer'),
      keyless: isKeyless(asked) || undefined,
    },
  };
  return publishedPlanOf(entry, plan);
}

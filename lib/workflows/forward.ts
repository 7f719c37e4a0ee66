import { isFixedWait } from '../base/duration.ts';
import type { Json, JsonObject } from '../base/json.ts';
import { withFullStop } from '../base/text.ts';
import type { Damage } from '../contract/api/damage.ts';
import { Refusal } from '../contract/api/refusal.ts';
import { weightOf } from '../contract/catalog/steps.ts';
import { LIMITS } from '../contract/limits.ts';
import { refuse } from '../executor/admission/refuse.ts';
import { identityNow } from '../executor/asker.ts';
import { childCall } from '../executor/child-calls.ts';
import { dispatch } from '../executor/commit.ts';
import { presentTime, scopesFor } from '../executor/output/sources.ts';
import { maskerOf } from '../executor/privacy/masker.ts';
import { maskerFor } from '../executor/privacy/rules.ts';
import { leavesOf } from '../executor/privacy/values.ts';
import { pending, quoted } from '../executor/results.ts';
import type { Call } from '../executor/runtime.ts';
import { fill, hiddenParts, itemsOf, type Scopes, type Source, testRule } from '../expressions/scopes.ts';
import { asTemplate } from '../expressions/template.ts';
import { renderMaskedSentence, tryEvaluate } from '../guard/rules.ts';
import type { Action, Origin } from '../ledger/action.ts';
import type { Flow, Halt } from '../ledger/flow.ts';
import {
  type Answer,
  type Context,
  changeFlow,
  recordOf,
  registerWaiter,
  storeMark,
  tagsFrom,
  tombstone,
} from './context.ts';
import { isTombstone, itemCountOf, loadStepRecords, type Part, stepRecordId } from './step-records.ts';
import { hasSucceededOnce, type StepState, survey } from './survey.ts';
import { inside, keyOf, type Node, treeOf } from './tree.ts';
import { endOfWait } from './wait.ts';

/**
 * The tasks that take a workflow forward. Each looks for its record in the ledger before it makes one, so it may run
 * twice.
 */

type StepTask = (context: Context, node: Node) => Promise<Answer>;

/** Finds or makes the record of one part of a step. */
type StepRecord = (context: Context, node: Node) => Promise<Action>;

// Far inside what the embedded interpreter's timers hold. The machine asks again after each sleep.
const LONGEST_SLEEP_SECONDS = 7 * 86_400;

/** What a loop's mark keeps of its list: by item, the values in it that are hidden, and the places that are not whole. */
type Listed = { items: Json[]; hidden: string[][]; damage?: Damage[][] };

async function scopesAt(
  { runtime, run, task, readSteps, lists }: Context,
  node: Node,
  templates: unknown,
  more: Record<string, Source> = {},
): Promise<Scopes> {
  const { index } = task;
  const steps = await readSteps(run.action, run.published.ability, templates, index);
  if (index === undefined) return scopesFor(run, { steps, ...more });
  const list = await lists.get(stepRecordId(run.action, node.loop ?? node, undefined, 'list'));
  const { items, hidden, damage } = (await runtime.ledger.parts.inputOf(list)).params as Listed;
  const item: Source = { value: items[index], damage: damage?.[index] };
  if (hidden[index]?.length) item.shown = () => maskerOf({}, hidden[index]).params(items[index] as Json);
  return scopesFor(run, { steps, item, index: { value: index }, ...more });
}

/** The record at a step's id, made if it is not there. After an `end`, only a tombstone is made. */
async function findOrMakeRecord(
  context: Context,
  node: Node,
  part: Part,
  make: (id: string) => Promise<Action>,
): Promise<Action> {
  const { runtime, run, task } = context;
  const id = stepRecordId(run.action, node, task.index, part);
  return (await runtime.ledger.get(id)) ?? (run.action.flow?.ended ? tombstone(context, id) : make(id));
}

/** `answer` if the record lets the step go on, and otherwise the signal that says why not. */
export async function proceed(context: Context, node: Node, record: Action, answer: () => JsonObject): Promise<Answer> {
  if (isTombstone(record)) return context.run.action.flow?.ended ? 'ended' : 'halted';
  if (hasSucceededOnce(record)) return answer();
  // `on_error` is for a failure with no effect, and a failed compensation has left one.
  if ((node.handler || node.hasOuterHandler) && record.status !== 'compensation_failed') return 'failed';
  const summary = `${context.run.action.ability_id} failed at step ${keyOf(node.id, context.task.index)}. ${quoted(record)}`;
  context.run.tags = tagsFrom(context.run.published, [record]);
  const { code, policy } = record.result.error ?? {};
  return haltFor(context, { summary, code, policy });
}

async function haltFor(context: Context, why: Pick<Halt, 'summary' | 'code' | 'policy'>): Promise<Answer> {
  await changeFlow(context, (action, flow) => {
    const result = pending(action, `${withFullStop(why.summary)} Its steps are being undone.`);
    return flow.halt
      ? undefined
      : { ...action, result, flow: { ...flow, halt: { ...why, cause: 'failure', round: 0 } } };
  });
  return 'halted';
}

function storeDecision(context: Context, id: string, value: Json | Refusal, params?: JsonObject): Promise<Action> {
  if (!(value instanceof Refusal))
    return storeMark(context, id, { status: 'succeeded', result: { summary: '', output: value }, params });
  const { status: _, ...result } = value.toReply();
  return storeMark(context, id, { status: 'refused', result });
}

const shownText = ({ run }: Context, text: string): string => maskerFor(run)?.text(text) ?? text;

function unevaluable(context: Context, what: string, problem: string): Refusal {
  const summary = `Its ${what} could not be evaluated: ${shownText(context, problem)}.`;
  const next = context.run.action.entry?.plan ? 'Correct the plan.' : "Tell the ability's publisher.";
  return new Refusal('invalid_params', summary, next);
}

const whenRecord: StepRecord = (context, node) =>
  findOrMakeRecord(context, node, 'when', async (id) => {
    const scopes = await scopesAt(context, node, asTemplate(node.step.when as string), { now: presentTime() });
    const { value, problem } = tryEvaluate(() => testRule(node.step.when as string, scopes));
    return storeDecision(context, id, problem === undefined ? value : unevaluable(context, 'when', problem));
  });

const when: StepTask = async (context, node) => {
  const record = await whenRecord(context, node);
  return proceed(context, node, record, () => ({ holds: record.result.output as boolean }));
};

/** `isHidden`: a masked or `visible_to` value went into it. */
async function workOutWait(
  context: Context,
  node: Node,
): Promise<{ end: ReturnType<typeof endOfWait>; isHidden?: boolean }> {
  const source = node.step.wait as string;
  if (isFixedWait(source)) return { end: endOfWait(source, Date.now()) };
  const template = { wait: source.includes('${') ? source : asTemplate(source) };
  const scopes = await scopesAt(context, node, template, { now: presentTime() });
  const { value: filled, problem } = tryEvaluate(() => fill(template, scopes));
  if (!filled) return { end: { problem } };
  return { end: endOfWait(filled.params.wait, Date.now()), isHidden: Boolean(filled.hidden?.values?.length) };
}

const wait: StepTask = async (context, node) => {
  const record = await findOrMakeRecord(context, node, 'wait', async (id) => {
    const { end, isHidden } = await workOutWait(context, node);
    if (typeof end !== 'number') return storeDecision(context, id, unevaluable(context, 'wait', end.problem));
    return storeDecision(context, id, end, isHidden ? { hidden: true } : undefined);
  });
  const leftMs = context.run.action.flow?.ended ? 0 : (record.result.output as number) - Date.now();
  return proceed(context, node, record, () => ({
    seconds: Math.min(Math.max(Math.ceil(leftMs / 1000), 0), LONGEST_SLEEP_SECONDS),
  }));
};

const listRecord: StepRecord = (context, node) =>
  findOrMakeRecord(context, node, 'list', async (id) => {
    const source = node.step.for_each as string;
    const scopes = await scopesAt(context, node, asTemplate(source));
    const { value: items, problem } = tryEvaluate(() => itemsOf(source, scopes));
    if (!items) return storeDecision(context, id, unevaluable(context, 'for_each', problem));
    const tooMany = await reserveSteps(context, node, items.length);
    if (tooMany) return storeDecision(context, id, tooMany);
    const listed: Listed = {
      items: items.map(({ value }) => value ?? null),
      hidden: items.map(({ value = null, shown }) => (shown ? [...leavesOf(hiddenParts(value, shown()))] : [])),
      damage: items.map(({ damage = [] }) => damage),
    };
    return storeDecision(context, id, items.length, listed);
  });

const list: StepTask = async (context, node) => {
  const record = await listRecord(context, node);
  return proceed(context, node, record, () => ({ indexes: [...Array(itemCountOf(record)).keys()] }));
};

/** Counts a loop's steps against the run's limit, before any of them starts. */
async function reserveSteps(context: Context, node: Node, items: number): Promise<Refusal | undefined> {
  const perItem = node.step.ability_id ? 1 : inside(node).reduce((sum, { step }) => sum + weightOf(step), 0);
  const once = [...treeOf(context.run.published.ability).nodes.values()].filter(
    ({ loop, step }) => !loop && !step.for_each,
  );
  const plannedAfter = (flow?: Flow): Record<string, number> => ({ ...flow?.planned, [node.id]: items * perItem });
  const totalAfter = (flow?: Flow): number =>
    [...Object.values(plannedAfter(flow)), ...once.map(({ step }) => weightOf(step))].reduce(
      (sum, steps) => sum + steps,
    );
  await changeFlow(context, (action, flow) =>
    totalAfter(flow) > LIMITS.steps ? undefined : { ...action, flow: { ...flow, planned: plannedAfter(flow) } },
  );
  const total = totalAfter(context.run.action.flow);
  if (total <= LIMITS.steps) return undefined;
  const summary = `Its ${items} items would make ${total} steps, and a run may have ${LIMITS.steps}.`;
  return new Refusal('too_large', summary, 'Split the work into several calls.');
}

/** The call that a step makes, and why it cannot be made, if that shows before the guard. */
export async function stepCallOf(
  context: Context,
  node: Node,
  id: string,
  asker = identityNow(context.runtime, context.run.action),
): Promise<{ call: Call; refusal?: Refusal }> {
  const { runtime, run: parent } = context;
  const { ability_id = '', params: template = {} } = node.step;
  const [scopes, identity] = await Promise.all([scopesAt(context, node, template), asker]);
  const { value: filled = { params: {} }, problem } = tryEvaluate(() => fill(template, scopes));
  const call = childCall(parent.action, 'step', { ability_id, ...filled }, { id, identity, until: parent.until });
  const checked = parent.action.entry?.plan?.steps.find((each) => each.ability_id === ability_id);
  if (checked) (call.origin as Origin).namespace = checked.namespace;
  if (problem !== undefined) return { call, refusal: unevaluable(context, 'params', problem) };
  if (!checked) return { call };
  const { refuseIfChanged } = await import('../guard/plans/undos.ts');
  const changed = await refuseIfChanged(runtime.catalog, identity.principal, checked);
  return { call, refusal: changed ?? (await refuseAbsentParam(context, ability_id, template, filled.params)) };
}

/** The guard would say that the param is required, to an agent whose plan does give it. */
async function refuseAbsentParam(
  context: Context,
  abilityId: string,
  template: JsonObject,
  params: JsonObject,
): Promise<Refusal | undefined> {
  const absent = Object.keys(template).filter((name) => params[name] === undefined);
  const checked = absent.length > 0 && (await context.runtime.catalog.find(abilityId))?.checkParams(params, {});
  const needed = checked && 'fields' in checked && checked.fields.find(({ path }) => absent.includes(path));
  if (!needed) return undefined;
  return unevaluable(context, 'params', `${needed.path} is required, and the value that it names is absent`);
}

const runRecord: StepRecord = async (context, node) => {
  // A step's record is seldom there yet, so its caller's rights are read beside it.
  const asker = identityNow(context.runtime, context.run.action);
  const record = findOrMakeRecord(context, node, 'run', async (id) => {
    const { call, refusal } = await stepCallOf(context, node, id, asker);
    await (refusal ? refuse(context.runtime, call, refusal) : context.runtime.admit(call));
    return call.record ?? recordOf(context, id);
  });
  await Promise.allSettled([asker, record]);
  return record;
};

const run: StepTask = async (context, node) => {
  const child = await registerWaiter(context, await runRecord(context, node), {});
  return child ? proceed(context, node, child, () => ({})) : 'waiting';
};

/** How a group went, once all of its branches have stopped. */
const join: StepTask = async ({ runtime, run: { action }, task }, node) => {
  const own = { ...node, handler: undefined };
  const records = await loadStepRecords(runtime.ledger, action, [own, ...inside(node)], task.index);
  const { completion } = survey(records, [own], task.index).states.get(keyOf(node.id, task.index)) as StepState;
  if (completion === 'passed') return {};
  if (completion === 'failed') return 'failed';
  return action.flow?.ended ? 'ended' : 'halted';
};

const end: StepTask = async (context, node) => {
  const { reason: template, end: outcome } = node.step;
  const said = renderMaskedSentence(template, await scopesAt(context, node, template));
  const reason = said && shownText(context, said);
  if (outcome === 'failed') {
    const summary = `${context.run.action.ability_id} ended as failed${reason ? `: ${reason}` : ` at step ${node.id}.`}`;
    return haltFor(context, { summary, code: 'workflow_ended' });
  }
  const { action: asRead } = context.run;
  const result = pending(asRead, `${asRead.ability_id} is ending, once its running steps have.`);
  // Nothing wakes a Wait state, so a new execution takes over, and its replay passes every wait at once.
  const nodes = [...treeOf(context.run.published.ability).nodes.values()];
  const maySleep = node.group && nodes.some(({ group, step }) => group && step.wait);
  const won = await changeFlow(context, (action, flow) => {
    if (flow.ended || flow.halt) return undefined;
    const ended = { ...flow, ended: { reason } };
    if (!maySleep) return { ...action, result, flow: ended };
    const next = { step: 'watch', at: Date.now() } as const;
    return { ...action, result, next, flow: { ...ended, run: flow.run + 1, replaces: flow.machine } };
  });
  if (won && maySleep) await dispatch(context.runtime, context.run.action);
  return 'ended';
};

export const STEP_TASKS = { when, wait, list, run, join, end };
export const STEP_RECORDS = { when: whenRecord, list: listRecord, run: runRecord };

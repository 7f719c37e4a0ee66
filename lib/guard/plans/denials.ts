import { isContainer, type Json, type JsonObject } from '../../base/json.ts';
import type { Path } from '../../catalog/problem.ts';
import type { Refusal } from '../../contract/api/refusal.ts';
import type { AnyAbility, Step } from '../../contract/catalog/workflow.ts';
import { LIMITS } from '../../contract/limits.ts';
import { expressionsIn, pathsReadBy } from '../../expressions/reads.ts';
import { evaluate, holds, render, type Scope } from '../../expressions/template.ts';
import type { Published } from '../../registry/catalog.ts';
import { isEnforced } from '../../registry/policies.ts';
import { fromParams } from '../../schema/schema.ts';
import { findPolicyDenial } from '../policies/rules.ts';
import { findDenial, tryEvaluate } from '../rules.ts';

/**
 * Finds the steps of a plan that a `deny` is certain to refuse, so that no write is made on the way to them. A rule that
 * reads anything which is not known yet is left to the step's turn, when the guard asks every rule anyway.
 */

/** `index` is that of the first item of its loop that is refused. `scope` is what the rule saw. */
export type DeniedStep = { path: Path; index?: number; refusal: Refusal; ability: AnyAbility; scope: Scope };

/** A step's expressions see nothing outside a loop, or in one whose list is not known. */
type Item = { item?: Json; index?: number };

/** An agent wrote the expressions, and each may use its whole budget. What there is no time for waits for its turn. */
const PATIENCE_MS = 2000;

/** These may be otherwise when the step's turn comes. */
const CHANGING = ['now', 'history', 'action'];

const pathsIn = (expressions: string[]): string[][] => expressions.flatMap(pathsReadBy);
const changes = ([root = '']: string[]): boolean => CHANGING.includes(root);

function followsFrom(item: Item, expressions: string[]): boolean {
  const unknown = ['steps', 'now', ...(item.index === undefined ? ['item', 'index'] : [])];
  return !pathsIn(expressions).some(([root = '']) => unknown.includes(root));
}

export function hasDenyRules({ ability, policies = [] }: Published): boolean {
  return Boolean(ability.deny?.length) || policies.some((each) => isEnforced(each) && each.policy.deny?.length);
}

/** `isKnown` is asked about one param, or without a name about them all. */
type KnownParams = { params: JsonObject; isKnown(name?: string): boolean };

/** The params as the guard will have them. Nothing if the step fails before a rule is asked. */
function knownParamsOf(published: Published, step: Step, item: Item, scope: Scope): KnownParams | undefined {
  const { ability, checkParams } = published;
  const unknown = new Set<string>();
  const written = Object.entries(step.params ?? {}).filter(
    ([name, template]) => followsFrom(item, expressionsIn(template)) || !unknown.add(name),
  );
  const given = tryEvaluate(() => render(Object.fromEntries(written), item) as JsonObject).value;
  if (!given) return undefined;
  const filled: JsonObject = Object.create(null);
  for (const [name, expression] of fromParams(ability)) {
    const value = pathsIn([expression]).some(changes) ? null : tryEvaluate(() => evaluate(expression, scope)).value;
    if (value === undefined || value === null) unknown.add(name);
    else filled[name] = value;
  }
  if (unknown.size === 0) {
    const checked = checkParams(given, filled);
    return 'params' in checked ? { params: checked.params, isKnown: () => true } : undefined;
  }

  // The schema cannot be applied to a part of the params, so whatever it might fill in is unknown too.
  const defaults = Object.entries(ability.input ?? {}).flatMap(([name, param]) =>
    param.default === undefined ? [] : [[name, param.default]],
  );
  const params: JsonObject = { ...Object.fromEntries(defaults), ...given, ...filled };
  const isComplete = (name: string): boolean =>
    Object.hasOwn(params, name) ? ![params[name]].flat().some(isContainer) : !ability.input_schema;
  return { params, isKnown: (name) => name !== undefined && !unknown.has(name) && isComplete(name) };
}

/** The ability with only those of its own and its policies' `deny` rules that can be judged already. */
function withKnownRules(published: Published, { isKnown }: KnownParams): Published {
  const areKnown = (expressions: string[]): boolean =>
    pathsIn(expressions).every((path) => (path[0] === 'params' ? isKnown(path[1]) : !changes(path)));
  const known = (rules: AnyAbility['deny'] = []) =>
    rules
      .filter(({ when }) => areKnown([when]))
      .map(({ when, reason }) => ({ when, reason: areKnown(expressionsIn(reason)) ? reason : undefined }));
  const { ability, policies } = published;
  return {
    ...published,
    ability: { ...ability, deny: known(ability.deny) },
    policies: policies?.map((each) => ({ ...each, policy: { ...each.policy, deny: known(each.policy.deny) } })),
  } as Published;
}

function itemsOf(list: string): Item[] {
  const items = followsFrom({}, [list]) && tryEvaluate(() => evaluate(list, {})).value;
  return Array.isArray(items) ? items.slice(0, LIMITS.steps).map((item, index) => ({ item, index })) : [{}];
}

/** `steps` have passed the plan's checks. `base` has the caller and the context. */
export function findDeniedSteps(steps: Step[], abilities: Map<string, Published>, base: Scope): DeniedStep[] {
  const denied = new Map<Step, DeniedStep>();
  const until = Date.now() + PATIENCE_MS;

  function judge(step: Step, path: Path, item: Item): void {
    const published = step.ability_id && abilities.get(step.ability_id);
    const known = published && !denied.has(step) && knownParamsOf(published, step, item, base);
    if (!known) return;
    const [ruled, scope] = [withKnownRules(published, known), { ...base, params: known.params }];
    const refusal = findPolicyDenial(ruled, scope) ?? findDenial(ruled.ability, scope);
    if (refusal) denied.set(step, { path, index: item.index, refusal, ability: published.ability, scope });
  }

  function visit(sequence: Step[] = [], at: Path, outer: Item): void {
    for (const [position, step] of sequence.entries()) {
      if (Date.now() > until) return;
      const { when, for_each, on_error } = step;
      const path = [...at, position];
      if (when && tryEvaluate(() => holds(when, outer)).value === false) continue;
      // A refusal that the plan handles does not fail it.
      if (on_error) {
        visit(on_error, [...path, 'on_error'], outer);
        continue;
      }
      for (const item of for_each ? itemsOf(for_each) : [outer]) {
        if (Date.now() > until) return;
        judge(step, path, item);
        visit(step.steps, [...path, 'steps'], item);
        for (const [n, branch] of (step.parallel ?? []).entries()) visit(branch, [...path, 'parallel', n], item);
      }
    }
  }

  visit(steps, ['steps'], {});
  return [...denied.values()];
}

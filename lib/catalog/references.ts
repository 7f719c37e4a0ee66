import type { Ability } from '../contract/ability.ts';
import type { AnyAbility } from '../contract/workflow.ts';
import { inspectText } from './names.ts';
import { isWithin, type Path } from './problem.ts';
import type { Draft } from './shape.ts';
import { evaluatedTexts } from './sites.ts';
import { stepReferencesOf } from './workflow/check.ts';
import type { OutputUse } from './workflow/uses.ts';

export type Role = 'check' | 'reconcile' | 'poll' | 'undo' | 'notify' | 'fallback' | 'step';

/** One ability's use of another. */
export type Reference = {
  role: Role;
  id: string;
  /** The mapping that names it. */
  path: Path;
  /** The params that it is given. Absent for a fallback that gets the same ones as the ability. */
  params?: string[];
  /** The fields of its output that are used, and by which key of the mapping. */
  reads?: { field: string; by: string }[];
  /** For a step: the fields of its output that the rest of the workflow uses. */
  uses?: OutputUse[];
};

type Call = { ability_id?: string; params?: object } | undefined;

export function referencesOf(whole: AnyAbility | Draft<Ability>): Reference[] {
  const ability = whole as Draft<Ability>;
  const references: Reference[] = [];
  const add = (role: Role, path: Path, call: Call): void => {
    if (call?.ability_id === undefined) return;
    const params = role === 'fallback' && !call.params ? undefined : Object.keys(call.params ?? {});
    const looksUp = role === 'check' || role === 'reconcile' || role === 'poll';
    references.push({ role, id: call.ability_id, path, params, reads: looksUp ? readsOf(ability, path) : undefined });
  };
  for (const [at, check] of (ability.checks ?? []).entries()) add('check', ['checks', at], check);
  for (const role of ['reconcile', 'poll', 'undo', 'notify'] as const) add(role, [role], ability[role]);
  if (typeof ability.approval === 'object') add('notify', ['approval', 'notify'], ability.approval.notify);
  for (const [at, step] of (ability.on_failure ?? []).entries()) {
    if (typeof step === 'object')
      add('fallback', ['on_failure', at], { ability_id: step.fallback, params: step.params });
  }
  return [...references, ...stepReferencesOf(ability)];
}

function readsOf(ability: Draft<Ability>, path: Path): Reference['reads'] {
  return evaluatedTexts('ability', ability)
    .filter((text) => text.site.output === 'lookup' && isWithin(text.path, path))
    .flatMap((text) =>
      inspectText(text).paths.flatMap(([root, field]) =>
        root === 'output' && field !== undefined ? [{ field, by: String(text.path[path.length]) }] : [],
      ),
    );
}

/** Where the other ability's id is written. */
export function idPathOf({ role, path }: Reference): Path {
  return [...path, role === 'fallback' ? 'fallback' : 'ability_id'];
}

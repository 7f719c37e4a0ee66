import { LIMITS } from '../../contract/limits.ts';
import type { AbilityOutline } from '../outline.ts';
import { type Problem, problemAt } from '../problem.ts';
import { idPathOf, type Reference } from '../references.ts';

/**
 * An ability as it is reached. Its undo runs by itself only when it does a step's work, so two abilities may well be
 * each other's undo. `stepAt` is where on the stack the latest step was taken.
 */
type Visit = { ability: AbilityOutline; key: string; asStep: boolean; next: number; stepAt: number };

/** Finds cycles through a step, and workflows nested too deep. Depth first without recursion: chains may be long. */
export function checkNesting(abilities: Map<string, AbilityOutline>): Map<AbilityOutline, Problem[]> {
  const problems = new Map<AbilityOutline, Problem[]>();
  const reported = new Set<Reference>();
  const report = (workflow: AbilityOutline, step: Reference, cause: string): void => {
    if (reported.has(step)) return;
    reported.add(step);
    if (!problems.has(workflow)) problems.set(workflow, []);
    problems.get(workflow)?.push(problemAt(idPathOf(step), `names ${cause}`));
  };
  const depths = new Map<string, number>();
  /** Where each visit is on the stack, or -1 once it has ended. */
  const positions = new Map<string, number>();
  const stack: Visit[] = [];

  function enter(ability: AbilityOutline, doesStep: boolean, stepAt: number): void {
    const asStep = doesStep && !ability.workflow;
    const key = `${asStep} ${ability.id}`;
    const position = positions.get(key);
    if (position === undefined) positions.set(key, stack.push({ ability, key, asStep, next: 0, stepAt }) - 1);
    else if (position >= 0 && stepAt >= position) {
      const { ability: workflow, next } = stack[stepAt] as Visit;
      const step = workflow.references[next - 1] as Reference;
      const onward = stack[stepAt + 1];
      const role = onward?.ability.references[onward.next - 1]?.role;
      const how = role && role !== 'step' ? `whose ${role}` : 'which';
      const loop = step.id === workflow.id ? 'this workflow itself' : `${step.id}, ${how} leads back to ${workflow.id}`;
      report(workflow, step, `${loop}; a cycle would never end`);
    }
  }

  function measure(workflow: AbilityOutline): void {
    let deepest = 0;
    for (const step of workflow.references.filter(({ role }) => role === 'step')) {
      const depth = depths.get(step.id) ?? 0;
      if (depth < LIMITS.workflowDepth) deepest = Math.max(deepest, depth);
      else
        report(
          workflow,
          step,
          `${step.id}, which nests workflows ${depth + 1} deep; the limit is ${LIMITS.workflowDepth}`,
        );
    }
    depths.set(workflow.id, deepest + 1);
  }

  for (const start of abilities.values()) {
    if (start.workflow) enter(start, false, -1);
    for (let top = stack.at(-1); top; top = stack.at(-1)) {
      const reference = top.ability.references[top.next++];
      if (!reference) {
        if (top.ability.workflow) measure(top.ability);
        positions.set(top.key, -1);
        stack.pop();
        continue;
      }
      const { role, id } = reference;
      const target = abilities.get(id);
      if (!target) continue;
      if (role === 'step') enter(target, true, stack.length - 1);
      else if (role === 'fallback') enter(target, top.asStep, top.stepAt);
      else if (role === 'notify' || (role === 'undo' && top.asStep)) enter(target, false, top.stepAt);
    }
  }
  return problems;
}

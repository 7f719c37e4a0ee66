import { splitTemplate } from '../../expressions/template.ts';
import { inspectText } from '../names.ts';
import { type Problem, problemAt } from '../problem.ts';
import type { Reference } from '../references.ts';
import type { Evaluated } from '../sites.ts';
import { placesOf } from './places.ts';
import { checkStepRules, excessOfSteps } from './rules.ts';
import { textsOfWorkflow } from './texts.ts';
import { checkUses, indexById } from './uses.ts';

/** Everything that is wrong with a workflow's steps, short of the abilities that they name. */
export function checkSteps(workflow: object, texts: Evaluated[]): Problem[] {
  const places = placesOf(workflow);
  const excess = excessOfSteps(places);
  return [
    ...(excess ? [excess] : []),
    ...checkStepRules(places, indexById(places)),
    ...checkUses(places, texts).problems,
    ...texts.filter(isTextForList).map(({ path }) => problemAt(path, 'must be one expression that gives a list')),
  ];
}

function isTextForList(evaluated: Evaluated): boolean {
  const { text, path, site } = evaluated;
  if (site.form !== 'template' || path[0] !== 'steps' || path.at(-1) !== 'for_each' || path.includes('params'))
    return false;
  return inspectText(evaluated).problems.length === 0 && splitTemplate(text).length > 1;
}

/** The abilities that a workflow's steps run. */
export function stepReferencesOf(workflow: object): Reference[] {
  const places = placesOf(workflow);
  if (places.length === 0) return [];
  const { uses } = checkUses(places, textsOfWorkflow(workflow));
  return places.flatMap((place) => {
    const { ability_id: id, params = {} } = place.step;
    if (id === undefined) return [];
    return { role: 'step', id, path: place.path, params: Object.keys(params), uses: uses.get(place) };
  });
}

import { buildGraph } from '../../catalog/params/graph.ts';
import { inPlace, reach } from '../../catalog/params/relations.ts';
import { declaredParams, inputSchemaOf } from '../../catalog/params/schema.ts';
import type { AnyAbility } from '../../contract/workflow.ts';
import { languagesOf } from '../text/languages.ts';
import { avoidTermOf, idTermOf, termsOf } from '../text/terms.ts';
import { countOneMore, type Profile } from './page.ts';

// An imported schema can run to megabytes. Its outer levels say the most, and are read first.
const PARAM_CHARACTERS = { each: 500, field: 4000 };

/** All that the index keeps of an ability. Any change in what this gives needs a new SEARCH_VERSION. */
export function profileOf(ability: AnyAbility, version: string): Profile {
  const { ability_id: id, name = '', description, trigger = [], avoid_when = [] } = ability;
  const fields = [
    idTermOf(name) === idTermOf(id) ? [name] : [id, name],
    [description],
    ...paramTexts(ability),
    trigger,
  ];
  const counts = new Map([[idTermOf(id), countOneMore(0, 0)]]);
  const lengths = fields.map((texts, field) => {
    const terms = texts.flatMap(termsOf);
    for (const { term } of terms) counts.set(term, countOneMore(counts.get(term) ?? 0, field));
    return terms.filter(({ kind }) => kind === 'word').length;
  });
  const [terms, values] = [[...counts.keys()], [...counts.values()]];
  for (const [at, phrase] of avoid_when.entries()) {
    for (const term of new Set(termsOf(phrase).map(({ term }) => term))) {
      terms.push(avoidTermOf(term));
      values.push(at);
    }
  }
  const required = declaredParams(ability).required.length;
  return { card: { id, version, lengths, required, languages: languagesOf([description, ...trigger]) }, terms, values };
}

/** The names, descriptions and allowed values of the params that a model is shown, at any depth. */
function paramTexts(ability: AnyAbility): string[][] {
  const nodes = reach([buildGraph(inputSchemaOf(ability)).root], (node) => [
    ...(node.properties?.values() ?? []),
    ...inPlace(node).filter((part) => part !== node.not),
    ...(node.prefixItems ?? []),
    node.items,
    node.additionalProperties,
  ]);
  return [
    nodes.flatMap(({ properties }) => [...(properties?.keys() ?? [])]),
    nodes.map(({ schema }) => schema.description ?? schema.title),
    nodes.flatMap(({ schema }) => schema.enum ?? schema.const),
  ].map(firstTexts);
}

function firstTexts(values: unknown[]): string[] {
  const texts: string[] = [];
  let room = PARAM_CHARACTERS.field;
  for (const value of values) {
    if (room <= 0) break;
    if (typeof value !== 'string') continue;
    texts.push(value.slice(0, PARAM_CHARACTERS.each));
    room -= Math.min(value.length, PARAM_CHARACTERS.each);
  }
  return texts;
}

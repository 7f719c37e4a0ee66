import type { Ability } from '../../contract/ability.ts';
import { buildGraph, type Path } from './graph.ts';

export async function lintParams(ability: Ability): Promise<{ path: Path; message: string }[]> {
  if (!ability.input_schema) return [];
  if (ability.input) return [{ path: ['input_schema'], message: 'cannot be used together with input' }];
  const { problems } = buildGraph(ability.input_schema);
  return problems.map(({ path, message }) => ({ path: ['input_schema', ...path], message }));
}

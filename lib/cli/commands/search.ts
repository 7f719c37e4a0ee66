import { clip } from '../../base/text.ts';
import type { Explanation } from '../../contract/api/replies/search.ts';
import { connect } from '../connect.ts';
import { type CommandResult, columns } from '../terminal.ts';

type Options = { scene?: string; limit: number; explain?: boolean };

export async function search(words: string[], { scene, limit, explain }: Options): Promise<CommandResult> {
  const data = await (await connect()).listAbilities({ q: words.join(' '), scene, limit, explain });
  const { abilities, languages, warning } = data;
  const notes = warning ? [`warning: ${warning}`] : [];
  if (abilities.length === 0) {
    const written = languages.length > 0 ? ` The catalog is written in ${languages.join(' and ')}.` : '';
    return { data, notes, lines: [`Nothing that this key may run matches.${written}`] };
  }
  const [heads, ...rows] = columns([
    ['ABILITY', 'EFFECT', 'STATUS', 'DESCRIPTION'],
    ...abilities.map(({ ability_id, effect, availability, description }) => [
      ability_id,
      effect,
      availability.status,
      clip(description.replace(/\s+/g, ' '), 100),
    ]),
  ]);
  return {
    data,
    notes,
    lines: [heads as string, ...rows.flatMap((row, at) => [row, ...reasons(abilities[at]?.explanation)])],
  };
}

function reasons(explanation?: Explanation): string[] {
  if (!explanation) return [];
  const { score, exact_id, terms, command, similarity, avoided } = explanation;
  return [
    `score ${score}${exact_id ? ', since the query is its id' : ''}`,
    ...columns(terms.map(({ term, score, fields }) => [`+${score.toFixed(2)}`, term, `in ${fields.join(', ')}`])),
    ...(command ? [`+${command.toFixed(2)}, since its id fits the query's verb and object`] : []),
    ...(similarity ? [`similarity of meaning ${similarity}`] : []),
    ...(avoided ? [`times ${avoided.factor}, for avoid_when "${avoided.phrase}"`] : []),
  ].map((line) => `    ${line}`);
}

// What the suites of search share: the public sets as catalogs.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { digest } from '../../lib/base/digest.ts';
import { clip } from '../../lib/base/text.ts';
import { checkDocument } from '../../lib/catalog/document.ts';
import { abilityId } from '../../lib/contract/fields.ts';

// Some names are not valid ids, such as those in Chinese.
const idOf = (id) => (abilityId.safeParse(id).success ? id : `t${Number.parseInt(digest(id).slice(0, 12), 16)}`);
export const system = { system: 'tools', base_url: 'https://tools.example.com' };

/** Publishing refuses a schema that contradicts itself. The keyword at fault is left out. */
async function abilityOf({ id, name, description, parameters }) {
  const ability = {
    ability_id: idOf(id),
    name,
    description: description || name,
    effect: 'read',
    input_schema: { type: 'object', ...parameters },
    action_template: { system: 'tools', method: 'GET' },
  };
  for (const { path } of (await checkDocument(ability)).problems) {
    const keyword = path.findLastIndex((key) => typeof key === 'string');
    delete path.slice(0, keyword).reduce((part, key) => part?.[key], ability)?.[path[keyword]];
  }
  return ability;
}

export async function readSet(folder, set) {
  const read = (file) =>
    readFileSync(join(folder, set, file), 'utf8')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
  return {
    abilities: await Promise.all(read('tools.jsonl').map(abilityOf)),
    queries: read('dev.jsonl').map(({ query, relevant }) => ({ query, relevant: relevant.map(idOf) })),
  };
}

/** Each fifth of the queries is the test once, with the other four as triggers. */
export async function withTriggers(abilities, queries, trialsOf) {
  const trials = [];
  for (let fifth = 0; fifth < 5; fifth++) {
    const known = queries.filter((_, at) => at % 5 !== fifth);
    const taught = abilities.map((ability) => {
      const own = known.filter(({ relevant }) => relevant.includes(ability.ability_id));
      return { ...ability, trigger: own.slice(0, 200).map(({ query }) => clip(query, 500)) };
    });
    trials.push(
      ...(await trialsOf(
        taught,
        queries.filter((_, at) => at % 5 === fifth),
      )),
    );
  }
  return trials;
}

import { isObject, type JsonObject } from '../../base/json.ts';
import { clip } from '../../base/text.ts';
import type { AnyAbility } from '../../contract/catalog/workflow.ts';
import { inputSchemaOf } from '../../schema/schema.ts';
import { sumOf, type Vector } from './vectors.ts';

/** What is embedded. Any change in what this file gives needs a new TEXTS_VERSION, under which all is embedded anew. */
export const TEXTS_VERSION = 1;

/** Goes with every query. Its vector tells whether the server still runs the model that embedded the abilities. */
export const PROBE = 'The river froze early that winter.';

/** They fit no ability, so their likeness to a query shows what "unrelated" is on this model's scale. */
export const UNRELATED = [
  PROBE,
  'Seven is a prime number.',
  'She whispered an old lullaby.',
  'Granite is a hard rock.',
  'The owl flew over the barn.',
  'qwv zrk plm',
  'Do the thing that was asked for.',
  'He lost the argument and laughed.',
];

// About 250 tokens of English, past which small models read nothing.
const CHARACTERS = 1000;
const PARAM_CHARACTERS = 100;
const TRIGGERS = { most: 31, weight: 0.7 };

function inWords(name: string): string {
  return name.replace(/(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|[\s_.-]+/g, ' ').trim();
}

/** The ability's own text, then its triggers. Of a long list, some from all along it. */
export function textsOf(ability: AnyAbility): string[] {
  const { ability_id, name, description, trigger = [] } = ability;
  const { properties } = inputSchemaOf(ability);
  const params = Object.entries(isObject(properties) ? properties : {}).map(([param, schema]) => {
    const { description: about, enum: values } = isObject(schema) ? schema : ({} as JsonObject);
    const parts = [about, Array.isArray(values) ? values.filter((value) => typeof value === 'string').join(', ') : ''];
    const said = parts.flatMap((part) => (part && typeof part === 'string' ? clip(part, PARAM_CHARACTERS) : []));
    return `${inWords(param)}: ${said.join(' ')}`;
  });
  const own = [`${inWords(name || ability_id)}: ${description}`, ...params].join('\n');
  const step = Math.ceil(trigger.length / TRIGGERS.most);
  const triggers = trigger.filter((phrase, at) => at % step === 0 && phrase.trim());
  return [own, ...triggers].map((text) => clip(text, CHARACTERS));
}

/** One vector for those of `textsOf`. Triggers count for more the more there are, since their quirks cancel out. */
export function combine(vectors: Vector[]): number[] {
  return sumOf(vectors, (at) => (at === 0 ? 1 : TRIGGERS.weight / Math.sqrt(vectors.length - 1)));
}

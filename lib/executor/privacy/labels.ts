import type { Fields } from './fields.ts';

/**
 * Finds named fields in a text that is not JSON: a form, XML, CSV, or JSON with words around it. Such a text does not
 * say reliably where a value ends, so whatever follows the name counts as its value.
 */

const WORD_START = String.raw`(?:(?<!\w)|(?<=%[\da-f]{2}|\\[nrt]))`;
/** Quotes, brackets and spaces between a name and its value, also as a URL or HTML escapes them. */
const CLOSING = String.raw`(?:["'\\\])\s]|%22|%5[cd]|&(?:quot|#34|#39);){0,40}`;

const anyNameOf = (fields: Fields): string =>
  `(?:${[...fields.keys()].map((name) => name.replace(/[^\w\u0080-\uffff]/g, '\\$&')).join('|')})`;

/** Gives a function that says where the first labelled value of a text starts, if it has one. */
export function labelFinderOf(fields: Fields): (text: string) => number | undefined {
  if (fields.size === 0) return () => undefined;
  const name = anyNameOf(fields);
  const pair = `${WORD_START}${name}${CLOSING}(?:[:=>]|%3[ad]|&gt;)`;
  const element = String.raw`<(?:[\w.-]{1,100}:)?${name}\s|>${name}<`;
  const column = String.raw`^(?=[^\n]{0,8000}\n)(?:[^\n]*[,;\t|])?"?${name}"?(?:[,;\t|][^\n]*)?\r?\n`;
  const label = new RegExp(`${pair}|${element}|${column}`, 'i');
  // Many times faster than `label`, and most texts have no such name.
  const anywhere = new RegExp(name, 'i');
  return (text) => {
    const match = anywhere.test(text) && label.exec(text);
    return match ? match.index + match[0].length : undefined;
  };
}

/** Whether a text has the name of a field as a word, in whatever role. */
export function mentions(text: string, fields: Fields): boolean {
  return new RegExp(String.raw`${WORD_START}${anyNameOf(fields)}(?!\w)`, 'i').test(text);
}

import type { Json } from '../base/json.ts';
import { clip } from '../base/text.ts';
import { textOf } from './values.ts';

const MARKUP = /<\/?(?:a|b|br|code|div|em|h\d|i|img|li|ol|p|pre|span|strong|table|tbody|td|th|thead|tr|ul)\b[^<>]*>/g;

/** A description as one line for a model: without markup or link targets, and cut at a sentence if it is long. */
export function proseOf(value: Json | undefined, max: number): string {
  const text = textOf(value)
    .slice(0, max * 4)
    .replace(MARKUP, (tag) => (/^<\/?(a|b|code|em|i|span|strong)\b/.test(tag) ? '' : ' '))
    .replace(/!?\[([^[\]]*)\]\([^()\s]*\)/g, '$1')
    .replace(/\s{2,}|[^\S ]/g, ' ')
    .trim();
  if (text.length <= max) return text;
  const end = Math.max(text.lastIndexOf('. ', max - 1), text.lastIndexOf('。', max - 1));
  return end > max / 3 ? text.slice(0, end + 1) : clip(text, max);
}

export function sentences(...parts: (string | false | undefined)[]): string {
  let text = '';
  for (const part of parts) if (part) text = text ? `${text}${/[\w)`]/.test(text.slice(-1)) ? '.' : ''} ${part}` : part;
  return text;
}

/** A name such as `listSiteFiles` or `list_site_files`, with spaces between its words. */
export function spelledOut(name: string): string {
  const words = name.replace(/(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|[\s._-]+/g, ' ').trim();
  return words.charAt(0).toUpperCase() + words.slice(1);
}

/** Text as part of an id or a name. */
export function slugOf(text: string): string {
  return text.replace(/[^\w.-]+/g, '_').replace(/^[_.-]+|(?<![_.-])[_.-]+$/g, '');
}

/** How an expression names a field: `.id` or `["a-b"]`. */
export function selectorOf(name: string): string {
  const isPlain = /^[A-Za-z_]\w*$/.test(name) && !/^(true|false|null|in)$/.test(name);
  return isPlain ? `.${name}` : `[${JSON.stringify(name)}]`;
}

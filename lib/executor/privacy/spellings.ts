import { asUtf8 } from '../../base/text.ts';
import { KEPT_LENGTH } from './values.ts';

/** How a hidden value looks once it is escaped. Each list has only the spellings that differ from the value. */

/** A text with none of these has no escaped value. */
export const ESCAPING = /[%+\\&]|=\?base64\?/;
const NEVER_ESCAPED = /^[\w-]*$/;

const others = (value: string, forms: string[]): string[] => [...new Set(forms)].filter((form) => form !== value);
const inJson = (value: string): string => JSON.stringify(value).slice(1, -1);
const inXml = (value: string): string => value.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
const inUrl = (value: string): string => encodeURIComponent(asUtf8(value));

/** As a URL, a form, JSON or XML usually carries it. */
export function usualSpellingsOf(value: string): string[] {
  if (/^[\w.-]*$/.test(value)) return [];
  // An address or a time, of which a reply may have thousands, is escaped only in a URL, and in one way.
  if (/^[\w.@:+/=-]*$/.test(value)) return [encodeURIComponent(value)];
  const component = inUrl(value);
  const strict = component.replace(/[!'()~]/g, (char) => `%${char.charCodeAt(0).toString(16)}`);
  return others(value, [component, strict, strict.split('%20').join('+'), inJson(value), inXml(value)]);
}

/** The characters that the connectors percent-encode in each place that leaves some as they are. */
const ENCODED_IN = {
  header: /[%\u0080-\uffff]+/g,
  cookie: /[^!#$&-+\--:<-[\]-~]+/g,
  fileName: /["\\\p{Cc}]+/gu,
  reservedPath: /[^/:@$+]+/g,
  reservedItem: /(?:[^/:@$?%]|%(?![\da-f]{2}))+/gi,
  reservedValue: /(?:[^/:@$?,%]|%(?![\da-f]{2}))+/gi,
};

function percentEncodingsOf(text: string): string[] {
  const component = inUrl(text);
  const partly = Object.values(ENCODED_IN).map((encoded) => text.replace(encoded, inUrl));
  return [component, ...partly].flatMap((form) => [form, form.replaceAll('%20', '+'), form.replaceAll('.', '%2E')]);
}

/** Those, and every way in which the gateway itself sends a value. A system may echo it as it came. */
export function sentSpellingsOf(value: string): string[] {
  if (NEVER_ESCAPED.test(value)) return [];
  const json = inJson(value);
  const asciiJson = json.replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
  const xml = inXml(value)
    .replaceAll('"', '&quot;')
    .replaceAll("'", '&apos;')
    .replace(/[\r\n\t]/g, (char) => `&#${char.charCodeAt(0)};`);
  // The end of a value that was cut would be encoded together with what follows it.
  const base64 = Buffer.from(value)
    .toString('base64')
    .slice(0, value.length === KEPT_LENGTH ? -8 : undefined);
  const encoded = [...new Set([value, json])].flatMap(percentEncodingsOf);
  return others(value, [...usualSpellingsOf(value), ...encoded, asciiJson, xml, `=?base64?${base64}`]);
}

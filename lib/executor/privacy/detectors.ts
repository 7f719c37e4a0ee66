import type { Detector } from '../../contract/catalog/redaction.ts';
import type { Found, Search } from './spans.ts';

/** Finds personal data by its form. Every repeat in a pattern is bounded, so the time is linear in the text. */

const CJK = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}`;
// Chinese has no spaces, so an address in Latin letters ends where the sentence's own letters begin.
const WORD = String.raw`(?:(?![${CJK}])[\p{L}\p{M}\p{N}])`;
const label = (letter: string): string => `(?:${letter}|-){1,63}`;
const LABEL = `(?:${label(WORD)}|[${CJK}]{1,63})`;
const NAME = `(?:${WORD}|[._%+'-]){1,64}|[${CJK}]{1,20}`;
/** Starts at the sign, and looks behind it for the name. */
const EMAIL = String.raw`(?<=(${NAME}))(?:@|%40)(?:${LABEL}\.){1,8}(?!\d)${LABEL}`;
const SIGN = /(?:@|%40)(?=[^\s@.]{1,63}\.)/g;
// Made on first use, since its Unicode classes would cost every cold start 2 ms.
let email: RegExp | undefined;

// A number that is part of a longer code, or the fraction of a decimal, is something else.
const alone = (pattern: string): RegExp =>
  new RegExp(String.raw`(?<![A-Za-z\d_]|\d\.)(?:${pattern})(?![A-Za-z\d_])`, 'g');

const PHONE = alone(
  [
    String.raw`(?:\+|%2B)\d{1,3}(?:[ .-]?\(\d{1,4}\))?(?:[ .-]?\d){6,12}`,
    String.raw`(?:(?:00)?86[ -]?)?1[3-9]\d[ -]?\d{4}[ -]?\d{4}`,
    String.raw`(?<!\w-)(?:1[ .-])?(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d{4}(?!-\d)`,
    String.raw`(?<!\w-)(?:\(0\d{1,4}\) ?|0\d{1,4}[ -])(?:\d{3,4}[ -]?\d{4}|\d{6})(?!-\d)`,
    String.raw`0[1-9](?:[ .]\d\d){4}`,
  ].join('|'),
);
const CARD_START = /(?<![A-Za-z\d_]|\d\.)[2-6]\d{3}/g;
// Longest first. What follows a card, such as its expiry, must not make it fail its checksum.
const CARD_FORMS = [
  /\d{4}([ -])\d{4}\1\d{4}\1\d{4}\1\d{1,3}(?!\w)/y,
  /\d{4}([ -])\d{4}\1\d{4}\1\d{1,4}(?!\w)/y,
  /\d{4}([ -])\d{6}\1\d{4,5}(?!\w)/y,
  /\d{13,19}(?!\w)/y,
];
const BIRTH = String.raw`\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])`;
// The region and the date of birth tell it apart well enough, and one with a mistyped check digit is still personal.
const CHINESE_ID = alone(String.raw`[1-8]\d{5}(?: ?(?:19|20)${BIRTH} ?\d{3}[\dXx]|${BIRTH}\d{3})`);

// Not matchAll, which copies the pattern for every text.
function search(pattern: RegExp, text: string, found: Found): void {
  for (let match = pattern.exec(text); match; match = pattern.exec(text)) found(match.index, pattern.lastIndex);
}

function passesLuhn(number: string): boolean {
  const digits = number.replace(/\D/g, '');
  let sum = 0;
  for (let at = 0; at < digits.length; at++) {
    const digit = Number(digits[digits.length - 1 - at]);
    sum += at % 2 === 0 ? digit : 2 * digit - (digit > 4 ? 9 : 0);
  }
  return sum % 10 === 0;
}

function findCards(text: string, found: Found): void {
  search(CARD_START, text, (start) => {
    for (const form of CARD_FORMS) {
      form.lastIndex = start;
      const number = form.exec(text)?.[0];
      if (number && passesLuhn(number)) found(start, start + number.length);
    }
  });
}

/** Reads outward from each at sign, since trying every letter of a long text is slow. */
function findEmails(text: string, found: Found): void {
  const pattern = email ?? new RegExp(EMAIL, 'uy');
  email = pattern;
  search(SIGN, text, (sign) => {
    pattern.lastIndex = sign;
    const name = pattern.exec(text)?.[1];
    if (name) found(sign - name.length, pattern.lastIndex);
  });
}

const FINDERS: Record<Detector, Search> = {
  email: findEmails,
  phone: (text, found) => search(PHONE, text, found),
  card: findCards,
  chinese_id: (text, found) => search(CHINESE_ID, text, found),
};

const UNUSUAL_FORM = /[\uff01-\uff5e\u00a0\u202f\u3000\u2010-\u2013]/;

/** Full-width characters, and other spaces and dashes, as their plain forms. Each keeps its place. */
function plain(text: string): string {
  if (!UNUSUAL_FORM.test(text)) return text;
  const units = Buffer.from(text, 'utf16le');
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code >= 0xff01 && code <= 0xff5e) units.writeUInt16LE(code - 0xfee0, 2 * at);
    else if (code >= 0x2010 && code <= 0x2013) units.writeUInt16LE(0x2d, 2 * at);
    else if (code === 0xa0 || code === 0x202f || code === 0x3000) units.writeUInt16LE(0x20, 2 * at);
  }
  return units.toString('utf16le');
}

// Most texts have neither an at sign nor seven digits close together, which every number here has.
const HAS_SIGN = /@|%40/;
const HAS_NUMBER = /\d(?:[ .()-]{0,2}\d){6}/;
const WORTH_A_LOOK = new RegExp([HAS_SIGN, HAS_NUMBER, UNUSUAL_FORM].map(({ source }) => source).join('|'));

export function detect(detectors: Detector[], text: string, found: Found): void {
  if (text.length < 5 || !WORTH_A_LOOK.test(text)) return;
  const searched = plain(text);
  const sign = HAS_SIGN.test(searched);
  const number = HAS_NUMBER.test(searched);
  for (const name of detectors) if (name === 'email' ? sign : number) FINDERS[name](searched, found);
}

/** Bare digits are a phone number only in a field with such a name. */
export const PHONE_KEY = /phone|mobile|msisdn|(?:^|[_-])(?:tel|fax)(?:$|[_-])|手机|电话/i;

export function isBarePhone(text: string): boolean {
  return text.length < 60 && /^\D{0,3}(?:\d\D{0,2}){7,17}$/.test(plain(text));
}

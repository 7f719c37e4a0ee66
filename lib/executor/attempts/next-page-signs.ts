import { isContainer, isObject, type Json, type JsonObject } from '../../base/json.ts';
import { isEmpty } from '../../connectors/flags.ts';
import type { Key } from '../../expressions/path.ts';

/** The fields by which a body announces a next page, and the lists that they cut short. Names are compared as `plain` gives them. */

const plain = (name: string): string => name.toLowerCase().replaceAll('_', '');

const setOf = (names: string): Set<string> => new Set(names.split(/\s+/));

/** These announce one when they are true, and those of the next list when they are false. */
const GOES_ON = setOf('hasmore hasnext hasnextpage istruncated incompleteresults');
const HAS_ENDED = setOf('islast islastpage last');
/** These announce one when they hold a token or a link. */
const POINTERS = setOf(
  `next nextpage nextpagetoken nextcursor nexttoken nextlink nexturl nextpageurl nextpageuri nextrecordsurl nextmarker
  nextoffset @odata.nextlink continue continuationtoken nextcontinuationtoken lastevaluatedkey`,
);
/** A single thing may have these of its own: a job's next run, a post's successor. */
const AMBIGUOUS = setOf('next last');
/** Members in which such fields are gathered. A list among them holds links, each with its relation. */
const HOLDERS = setOf('meta metadata responsemetadata link links paging pagination pageinfo cursor');
/** Many systems wrap a page once, as in `{code: 0, data: {items: []}, has_more: true}`. */
const WRAPPERS = setOf('data result embedded');
const IDENTITIES = setOf('id uuid key name title');
const PAGE_LISTS = setOf('data items results records entry entries value values content elements rows list');
const DIAGNOSTICS = setOf('errors warnings');

/** XML has only text. */
const TRUTH = new Map<Json, boolean>([
  [true, true],
  ['true', true],
  [false, false],
  ['false', false],
]);

type Field = [name: string, value: Json];

type Role = 'sign' | 'holder' | 'none';

/** A long list has the same few names in every item, and looking each up afresh would cost as much as parsing it. */
const roles = new Map<string, Role>();
const MOST_NAMES = 5000;
const LONGEST_NAME = 40;

function roleOf(name: string): Role {
  if (name.length > LONGEST_NAME) return 'none';
  let role = roles.get(name);
  if (role === undefined) {
    if (roles.size >= MOST_NAMES) roles.clear();
    const key = plain(name);
    role = GOES_ON.has(key) || HAS_ENDED.has(key) || POINTERS.has(key) ? 'sign' : HOLDERS.has(key) ? 'holder' : 'none';
    roles.set(name, role);
  }
  return role;
}

/** The fields of an object, and of its holders, that may be a sign. */
function fieldsOf(data: JsonObject, fields: Field[] = []): Field[] {
  for (const name in data) {
    const role = roleOf(name);
    if (role === 'sign') fields.push([name, data[name] as Json]);
    if (role !== 'holder') continue;
    const value = data[name] as Json;
    const next = (Array.isArray(value) ? value : [value]).find(isNextLink);
    if (next) fields.push(['next', next.href ?? next.url ?? next.uri ?? next['@href'] ?? null]);
    else if (isObject(value)) fieldsOf(value, fields);
  }
  return fields;
}

const isNextLink = (link: Json): link is JsonObject =>
  isObject(link) && (link.rel ?? link.relation ?? link['@rel']) === 'next';

/** A flag outweighs a token, which some systems also give on the last page. */
function signAmong(fields: Field[]): string | false | undefined {
  const flags = fields.filter(
    ([name, value]) => TRUTH.has(value) && (GOES_ON.has(plain(name)) || HAS_ENDED.has(plain(name))),
  );
  if (flags.length > 0)
    return flags.find(([name, value]) => TRUTH.get(value) === GOES_ON.has(plain(name)))?.[0] ?? false;
  return fields.find(([name, value]) => POINTERS.has(plain(name)) && !isEmpty(value))?.[0];
}

/** The field of a page that announces a next one, or false if a flag denies one. */
export function nextPageFieldIn(page: Json | undefined): string | false | undefined {
  return isObject(page) ? signAmong(fieldsOf(page)) : undefined;
}

/** Whether an object is one thing, and not a page of things. */
export function isRecord(data: JsonObject): boolean {
  const names = Object.keys(data);
  if (names.some((name) => PAGE_LISTS.has(plain(name)) && Array.isArray(data[name]))) return false;
  return names.some((name) => IDENTITIES.has(plain(name)) && !isContainer(data[name]));
}

/** Tells a link to another page of the same thing from a link to another thing. */
export function isPageLink(link: Json | undefined): boolean {
  const url = isObject(link) ? link.href : link;
  return typeof url === 'string' && /\?|\/pages?\//i.test(url);
}

const listsIn = (data: JsonObject): string[] =>
  Object.keys(data).filter((name) => {
    const value = data[name];
    return Array.isArray(value) && !HOLDERS.has(plain(name)) && !(value.length === 0 && DIAGNOSTICS.has(plain(name)));
  });

/** The lists that a page's sign may speak of. With several, there is no telling which one goes on. */
export function listsOf(page: JsonObject, isXml: boolean): Key[][] {
  const own = listsIn(page);
  const inner = Object.entries(page).flatMap(([name, member]): Key[][] => {
    if (!isObject(member)) return [];
    const lists = listsIn(member).map((list) => [name, list]);
    // In XML, a list of one item looks like any other element.
    if (isXml && !HOLDERS.has(plain(name))) return lists.length === Object.keys(member).length ? lists : [[name]];
    return own.length === 0 || WRAPPERS.has(plain(name)) ? lists : [];
  });
  return [...own.map((name) => [name]), ...inner];
}

export type CutLists = { sign: string; places: Key[][] };

/** Every list in a body that has a further page, at any depth. `isPage` is false for a value inside a page. */
export function cutListsIn(body: Json | undefined, isXml: boolean, isPage = true): CutLists | undefined {
  let found: CutLists | undefined;
  const path: Key[] = [];

  /** `isTop`: it is the body, or all that the body wraps. Only there may a page have no list to show. */
  function visit(value: Json | undefined, isTop: boolean): void {
    if (Array.isArray(value)) {
      for (let index = 0; index < value.length; index++) visitMember(index, value[index], false);
    } else if (isObject(value)) {
      const cut = cutOf(value, isXml, isTop);
      if (cut) found ??= { sign: cut.sign, places: [] };
      for (const place of cut?.places ?? []) found?.places.push([...path, ...place]);
      const wrapsAll = isTop && (isXml || Object.keys(value).length === 1);
      for (const name in value) {
        if (typeof value[name] !== 'object') continue;
        const wraps = isTop && (wrapsAll || WRAPPERS.has(plain(name))) && !HOLDERS.has(plain(name));
        visitMember(name, value[name], wraps);
      }
    }
  }

  function visitMember(key: Key, member: Json | undefined, isTop: boolean): void {
    if (!isContainer(member)) return;
    path.push(key);
    visit(member, isTop);
    path.pop();
  }

  visit(body, isPage);
  return found;
}

function cutOf(data: JsonObject, isXml: boolean, isTop: boolean): CutLists | undefined {
  const fields = fieldsOf(data);
  if (fields.length === 0) return undefined;
  const lists = listsOf(data, isXml);
  const single = isRecord(data);
  if (lists.length === 0 && (single || !isTop)) return undefined;
  const surelyPage = !single && lists.length > 0;
  const sign = signAmong(
    fields.filter(([name, value]) => surelyPage || !AMBIGUOUS.has(plain(name)) || isPageLink(value)),
  );
  return sign ? { sign, places: lists.length > 0 ? lists : [[]] } : undefined;
}

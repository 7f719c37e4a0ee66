const POSIX = new Map(
  Object.entries({
    alpha: 'A-Za-z',
    digit: '0-9',
    alnum: 'A-Za-z0-9',
    upper: 'A-Z',
    lower: 'a-z',
    xdigit: '0-9A-Fa-f',
  }),
);
const ESCAPE = String.raw`\\(?:[pPu]\{[^{}]*\}|u\w{4}|x\w{2}|c\w|.)`;
const TOKEN = new RegExp(String.raw`${ESCAPE}|\[(?:\\.|[^\]\\])*\]|\(\?<\w+>|[A-Za-z]`, 'gs');
const MEMBER = new RegExp(`${ESCAPE}|[a-z]-[a-z]|[A-Z]-[A-Z]|[A-Za-z]`, 'gs');

/** A pattern in the habits of Java, Python, Ruby or Go, as ECMA-262 with the same meaning. */
export function repairPattern(written: string): string {
  if (written.length > 10_000) return written;
  const [, literal, flags] = /^\/(\^.*|.*\$)\/([gimu]*)$/s.exec(written) ?? [];
  const source = (literal ?? written)
    .replace(/\[:(\w+):\](?=.*\])/g, (all, name) => POSIX.get(name) ?? all)
    .replace(/\\.|\(\?P</gs, (token) => ({ '\\A': '^', '\\z': '$', '\\Z': '$', '(?P<': '(?<' })[token] ?? token);
  const plain = source.replace(/^(\^?)\(\?i\)/, '$1');
  return plain !== source || flags?.includes('i') ? plain.replace(TOKEN, inBothCases) : source;
}

function inBothCases(token: string): string {
  const other = (text: string): string => (text === text.toLowerCase() ? text.toUpperCase() : text.toLowerCase());
  if (token.length === 1) return `[${token}${other(token)}]`;
  if (!token.startsWith('[')) return token;
  const added = (token.match(MEMBER) ?? []).filter((member) => !member.startsWith('\\')).map(other);
  // Before a last "-", which would otherwise start a range.
  return token.replace(/(?<!\\)-\]$|\]$/, (end) => `${added.join('')}${end}`);
}

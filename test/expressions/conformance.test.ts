import { tests } from '@bufbuild/cel-spec/testdata/conformance.js';
import { expect, test } from 'vitest';
import { compile } from '../../lib/expressions/cel/compile.ts';

// CEL's own conformance cases, for the parts of the language that lib/expressions/cel/evaluation.ts runs.

const SECTIONS = ['logic', 'macros', 'lists', 'fields'];
/** The parser has no `quoted` fields. A number and a text are never compared, and 0 and 0u are different keys. */
const DEPARTURES = /`|\[1, 'foo', 3\]\.exists\(e, e == '10'\)|\{'key':1, 1:42\}\.exists\(k, k == 2\)|\{0: 1, 0u: 2\}/;

function jsonOf(value) {
  const [[kind, held]] = Object.entries(value);
  if (kind === 'listValue') return (held.values ?? []).map(jsonOf);
  if (kind === 'mapValue')
    return Object.fromEntries(held.entries.map(({ key, value }) => [jsonOf(key), jsonOf(value)]));
  return kind === 'int64Value' || kind === 'uint64Value' ? Number(held) : held;
}

function outcomeOf(expression) {
  try {
    return compile(expression)({});
  } catch {
    return 'an error';
  }
}

test.each(SECTIONS)("CEL's cases on %s give the specified value, or fail where they must", (name) => {
  const cases = tests.suites
    .find((section) => section.name === name)
    .suites.flatMap((suite) => suite.tests.map(({ original }) => original))
    .filter(({ expr, bindings }) => !bindings && !DEPARTURES.test(expr));
  expect(cases.length).toBeGreaterThan(25);
  expect(cases.map(({ expr }) => [expr, outcomeOf(expr)])).toEqual(
    cases.map(({ expr, value }) => [expr, value ? jsonOf(value) : 'an error']),
  );
});

import { existsSync, readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { filesIn, pagesIn } from './pages.ts';

const PAGES = ['README.md', 'CHANGELOG.md', ...pagesIn('docs'), ...pagesIn('examples')];

const proseOf = (page) => readFileSync(page, 'utf8').replace(/```.*?```/gs, '');
const anchorsOf = (page) =>
  (proseOf(page).match(/(?<=^#+ ).*/gm) ?? []).map((title) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

test('every link between pages leads to a file and a heading', () => {
  const broken = PAGES.flatMap((page) =>
    Array.from(proseOf(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)).flatMap(([link, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      return existsSync(target) && (!anchor || anchorsOf(target).includes(anchor)) ? [] : `${page} ${link}`;
    }),
  );
  expect(broken).toEqual([]);
});

test('the index leads to every page', () => {
  const index = proseOf('docs/README.md');
  const unlisted = pagesIn('docs').filter((page) => !index.includes(`(${relative('docs', page)})`));
  expect(unlisted).toEqual(['docs/README.md']);
});

test('the manual has at most 46,000 words', () => {
  const words = pagesIn('docs').flatMap((page) => readFileSync(page, 'utf8').match(/\S+/g));
  expect(words.length).toBeLessThanOrEqual(46_000);
});

test('every source path that a page names exists', () => {
  const named = PAGES.flatMap(
    (page) => readFileSync(page, 'utf8').match(/(?<=[`\s])(?:lib|bin|functions|test|examples|\.ci)\/[\w./-]*\w/g) ?? [],
  );
  expect(named.length).toBeGreaterThan(50);
  expect(named.filter((path) => !existsSync(path))).toEqual([]);
});

test('every page that the code names exists', () => {
  const named = ['lib', 'bin', 'functions']
    .flatMap((folder) => filesIn(folder, '.ts'))
    .flatMap((file) => readFileSync(file, 'utf8').match(/\bdocs\/[\w/-]+\.md/g) ?? []);
  expect(named).toContain('docs/runbook.md');
  expect(named.filter((path) => !existsSync(path))).toEqual([]);
});

test('the table of tests names every suite, and the manual names no script that is missing', () => {
  const scripts = Object.keys(JSON.parse(readFileSync('package.json', 'utf8')).scripts);
  const namedIn = (page) => readFileSync(page, 'utf8').match(/(?<=npm run )[\w:-]*\w/g) ?? [];
  const listed = namedIn('docs/contributing.md');
  expect(scripts.filter((name) => name.startsWith('test:') && !listed.includes(name))).toEqual([]);
  expect(['README.md', ...pagesIn('docs')].flatMap(namedIn).filter((name) => !scripts.includes(name))).toEqual([]);
});

test('every YAML snippet is well formed', () => {
  const faults = pagesIn('docs').flatMap((page) =>
    Array.from(readFileSync(page, 'utf8').matchAll(/```yaml\n(.*?)```/gs))
      .flatMap(([, text]) => parseAllDocuments(text))
      .flatMap(({ errors }) => errors.map(({ message }) => `${page} ${message}`)),
  );
  expect(faults).toEqual([]);
});

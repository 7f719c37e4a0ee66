import type { Browser, Page, Request } from 'playwright-core';
import { launch, WIDE } from '../../console/browser.ts';
import { numbered } from '../catalog.ts';
import type { Section } from '../main.ts';
import { atSectionEnd } from '../processes.ts';
import { figure, linear, NO_TARGET, show, whole } from '../report.ts';
import { type Stocked, startStocked, TASK, WORKFLOW } from '../stocked.ts';

/** `inRow` is the longest chain of requests of which each began after the one before had ended. */
type Load = { ms: number; requests: number; inRow: number; kb: number; elements: number; longestTask: number };

const WATCH = `window.longestTask = 0;
new PerformanceObserver((list) => {
  for (const { duration } of list.getEntries()) longestTask = Math.max(longestTask, duration);
}).observe({ type: 'longtask' });`;

const MEASURE = `(() => {
  const ends = [];
  const all = [...performance.getEntriesByType('navigation'), ...performance.getEntriesByType('resource')];
  for (const { startTime, responseEnd } of all) {
    const before = ends.filter(({ at }) => at <= startTime).map(({ depth }) => depth);
    ends.push({ at: responseEnd, depth: Math.max(0, ...before) + 1 });
  }
  return {
    requests: all.length,
    inRow: Math.max(...ends.map(({ depth }) => depth)),
    kb: all.reduce((sum, { transferSize }) => sum + transferSize, 0) / 1000,
    elements: document.querySelectorAll('*').length,
    longestTask,
  };
})()`;

/** Each page's address, and what shows once it can be used. */
export const pagesOf = ({ plan, run, large }: Stocked): [name: string, route: string, ready: string][] => [
  ['overview', 'overview', 'main table'],
  ['inbox', 'inbox', 'main article'],
  ["a plan's approval", `actions/${plan}`, '.requests'],
  ['a large output', `actions/${large}`, '.timeline'],
  ["a workflow's run", `actions/${run}`, '.flow'],
  ['a task', `tasks/${TASK}`, '.timeline'],
  ['actions', 'actions', '.rows li'],
  ['catalog', 'catalog', '.cards li'],
  ['search', 'catalog?q=order+in+region+7', '.cards li'],
  ['an ability', `catalog/${numbered(1)}`, 'main form'],
  ['a workflow', `catalog/${WORKFLOW}`, '.flow'],
];

/** Opens an address in a new tab with an empty cache, signed in if given a key. */
export async function load(browser: Browser, url: string, ready: string, key?: string): Promise<[Load, Page]> {
  const page = await browser.newPage({ viewport: WIDE });
  await page.addInitScript(WATCH);
  if (key) await page.addInitScript(`sessionStorage.setItem('agent-reach.credential', ${JSON.stringify(key)})`);
  await page.goto(url, { waitUntil: 'commit' });
  const shown = await page.waitForFunction((wanted) => document.querySelector(wanted) && performance.now(), ready);
  await page.waitForLoadState('networkidle');
  return [{ ms: await shown.jsonValue(), ...(await page.evaluate<Omit<Load, 'ms'>>(MEASURE)) }, page];
}

async function idleMinute(page: Page, seconds: number): Promise<string[]> {
  const finished: Request[] = [];
  page.on('requestfinished', (request) => finished.push(request));
  await page.waitForTimeout(seconds * 1000);
  const sizes = await Promise.all(finished.map((request) => request.sizes()));
  const kb = sizes.reduce((sum, { responseBodySize }) => sum + responseBodySize, 0) / 1000;
  return [sizes.length, kb].map((count) => whole((count * 60) / seconds));
}

/** The console in Chromium, on a small gateway and on one with a hundred times as much. */
export const screens: Section = async ({ system, quick }) => {
  const sizes = quick ? [1, 10] : [1, 100];
  const devs = [await startStocked(system, sizes[0]), await startStocked(system, sizes[1])];
  const browser = await launch();
  atSectionEnd(() => browser.close());

  const rows: string[][] = [];
  const [signIn] = await load(browser, `${devs[0].url}/console`, 'form');
  const cells = ({ ms, requests, inRow, kb, elements, longestTask }: Load): string[] =>
    [ms, requests, inRow, kb, elements, longestTask].map(whole);
  rows.push(['sign-in', '', ...cells(signIn), '', ...NO_TARGET]);
  for (const [at, [name]] of pagesOf(devs[0]).entries()) {
    const loads: Load[] = [];
    for (const dev of devs) {
      const [, route, ready] = pagesOf(dev)[at];
      const [measured, page] = await load(browser, `${dev.url}/console#/${route}`, ready, dev.adminKey);
      loads.push(measured);
      await page.close();
    }
    const growth = loads[1].ms / loads[0].ms;
    rows.push([name, whole(loads[0].ms), ...cells(loads[1]), figure(growth), ...linear(growth)]);
  }
  show(
    `The console, from a new tab to a usable page, at sizes ${sizes.join(' and ')} of test/bench/stocked.ts. The counts are the large one's.`,
    ['', 'small ms', 'large ms', 'requests', 'in a row', 'KB', 'elements', 'longest task ms', 'x small'],
    rows,
  );

  const watched = pagesOf(devs[1]).slice(0, 3);
  const idle = watched.map(async ([name, route, ready]) => {
    const [, page] = await load(browser, `${devs[1].url}/console#/${route}`, ready, devs[1].adminKey);
    return [name, ...(await idleMinute(page, quick ? 22 : 65)), ...NO_TARGET];
  });
  show('What an open tab asks for in a minute.', ['', 'requests', 'KB'], await Promise.all(idle));
};

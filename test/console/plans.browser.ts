import { expect, test } from 'vitest';
import { useGateway } from '../e2e/support.ts';
import { loop, planScene } from '../plans/support.ts';
import { step, undoable } from '../workflows/support.ts';
import { NARROW, WIDE } from './browser.ts';
import { barriers, caseOf, confirm, region, shows, useBrowser } from './support.ts';

const world = useGateway();
const open = useBrowser();

test.each([
  ['a desk', WIDE],
  ['a phone', NARROW],
])("on %s, the inbox has a plan's one approval with each request, and its page has the graph", async (_, viewport) => {
  const scene = await planScene(world)({ list: { effect: 'read' }, ...undoable('close', { approval: true }) });
  const steps = [step('list'), loop('close', 12, { params: { n: '${item}', note: '<b>stale</b>' } })];
  const { action_id } = await scene.runs({ intent: 'Close the stale tickets', steps }, 'awaiting_approval');
  const page = await open(`${world.gateway.url}/console#/inbox`, world.gateway.adminKey, { viewport });
  const waiting = caseOf(page, action_id);
  await shows(waiting, '{"n":11,"note":"<b>stale</b>"}');
  expect([await page.getByRole('article').count(), await waiting.locator('.requests li').count()]).toEqual([1, 12]);
  await waiting.locator('.requests summary').last().click();
  await shows(waiting, `POST ${scene.system.url}/close`);
  expect(await barriers(page)).toEqual([]);

  const trails = () =>
    page.evaluate(`performance.getEntriesByName('${world.gateway.url}/v1/actions/${action_id}/trail').length`);
  expect(await trails()).toBe(0);
  await waiting.getByText('All steps of the plan').click();
  await shows(waiting, scene.id('list'));
  expect(await trails()).toBe(1);

  await waiting.getByRole('link', { name: 'reach:plan' }).click();
  await shows(region(page, 'Steps'), scene.id('list'));
  expect(await barriers(page)).toEqual([]);
  await confirm(page, 'Approve');
  await scene.reaches(action_id, 'succeeded');
  expect(scene.sent('close')).toHaveLength(12);
});

import { expect, onTestFinished, test } from 'vitest';
import { folderWith, write } from '../catalog/support.ts';
import { BASE, running, step, workflow } from '../catalog/workflow/support.ts';
import { startGateway } from '../support/gateway.ts';
import { cli, cliAt } from './support.ts';

const catalog = [...BASE, workflow([step('look'), running('put', 'change')])];
const DRAWN = `flowchart TD
  n1(["flow"])
  n2["look<br/>get"]
  n3["change<br/>put"]
  n4("take")
  n5(["succeeded"])
  n1 --> n2
  n2 --> n3
  n3 -.-|undo| n4
  n3 --> n5`;

test('graph draws a workflow of a catalog without a gateway, and says why it cannot', async () => {
  const cwd = folderWith({ 'c.json': catalog, 'bad.json': [workflow([step('a')])] });
  expect(await cli('graph flow --catalog c.json', { cwd })).toMatchObject({ code: 0, out: `${DRAWN}\n` });
  for (const [line, code, cause] of [
    ['flw --catalog c.json', 1, 'There is no workflow flw in c.json; did you mean flow?'],
    ['get --catalog c.json', 1, 'only a workflow has a graph'],
    ['flow --catalog bad.json', 1, 'names the ability get, which is not in the catalog'],
    ['flow --vars c.json', 2, '--vars needs --catalog'],
  ]) {
    expect(await cli(`graph ${line}`, { cwd })).toMatchObject({ code, err: expect.stringContaining(cause) });
  }
});

test('a published workflow is drawn for a publisher, and keeps what its steps need', async () => {
  const gateway = await startGateway();
  onTestFinished(() => gateway.stop());
  await gateway.apply(catalog);
  const graph = async (role) => cliAt(() => gateway)('graph flow --json', { key: await gateway.key({ role }) });
  expect((await graph('publisher')).json).toEqual({ ability_id: 'flow', mermaid: DRAWN });
  expect((await graph('agent')).json.error.code).toBe('forbidden');

  await expect(gateway.apply([write({ ability_id: 'put' })])).rejects.toThrow(
    'ability flow: steps[1].ability_id names put, a write with neither undo nor irreversible',
  );
  const { revision } = await gateway.client.getOutlines();
  await expect(gateway.client.commit({ base: revision, batches: [], removals: ['ability:get'] })).rejects.toMatchObject(
    {
      reply: { error: { problems: [{ message: expect.stringContaining('names the ability get, which is not in') }] } },
    },
  );
});

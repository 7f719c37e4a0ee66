import { expect, test } from 'vitest';
import { META } from '../../../lib/contract/tools/mcp.ts';
import { useGateway } from '../../e2e/support.ts';
import { NEW, OLD, post } from './support.ts';

const world = useGateway();
const clientInfo = { name: 'test', version: '1' };
const hello = { protocolVersion: '2025-06-18', capabilities: { roots: { listChanged: true } }, clientInfo };
/** A key that the protocol reserves sends any message to the SDK. */
const _meta = { 'io.modelcontextprotocol/unheard-of': true };

test.each([
  ['tools/list', {}],
  ['ping', {}],
  ['server/discover', {}],
  ['initialize', hello],
  ['initialize', { ...hello, protocolVersion: '1999-01-01' }],
  ['initialize', { ...hello, capabilities: { roots: { listChanged: {} } } }],
  ['initialize', { ...hello, capabilities: { sampling: true } }],
  ['initialize', { ...hello, clientInfo: { ...clientInfo, icons: '' } }],
  ['initialize', { ...hello, clientInfo: undefined }],
  ['tools/list', { _meta: { [META.capabilities]: { roots: 1 } } }],
  ['notifications/initialized', {}],
])('%s with %j gets the answer that the SDK gives', async (method, params) => {
  const s = await world.scene({ look: { effect: 'read' }, do: { approval: true } });
  for (const version of [OLD, NEW]) {
    const ask = async (given) => {
      const { status, body } = await post(world.gateway, s.key, method, given, { version });
      return { status, body };
    };
    expect(await ask(params)).toEqual(await ask({ ...params, _meta: { ...params._meta, ..._meta } }));
  }
});

test('a list that was kept goes to no caller with other rights, and ends with its revision', async () => {
  const s = await world.scene({ one: {}, two: {} });
  const listed = async (key) => {
    const { tools } = (await post(world.gateway, key, 'tools/list', {})).body.result;
    return tools.filter((tool) => tool._meta).map((tool) => [tool._meta.ability_id, tool.description]);
  };
  const narrow = await world.gateway.key({ grants: [`ability:${s.id('one')}`] });
  expect(await listed(s.key)).toHaveLength(2);
  expect(await listed(narrow)).toEqual([[s.id('one'), expect.any(String)]]);
  const action_template = { system: s.name, method: 'POST', path: '/' };
  await world.gateway.apply(
    JSON.stringify({ ability_id: s.id('one'), description: 'Is new.', effect: 'write', action_template }),
  );
  expect(await listed(narrow)).toEqual([[s.id('one'), 'Is new.']]);
});

import { META, STATELESS_VERSION } from '../../../lib/contract/tools/mcp.ts';
import { ABILITIES } from '../catalog.ts';
import { startDev } from '../dev.ts';
import type { Gateway } from '../gateway.ts';
import { CONNECTIONS, type Contender, compete, drive, medianOf, ratioOf } from '../load.ts';
import type { Section } from '../main.ts';
import { PEER, startPeer, viaPeer } from '../peer.ts';
import { atLeast, figure, NO_TARGET, show, whole } from '../report.ts';
import { wrongReply } from '../system.ts';
import { openWire, request } from '../wire.ts';

export const VERSIONS = ['2025-11-25', STATELESS_VERSION];
const TOOL = 'read_log';

export type Asking = {
  method: string;
  params(id: string): object;
  check(result: { tools: unknown[]; structuredContent: { output?: { order_id: string } } }, id: string): boolean;
};

const CALL: Asking = {
  method: 'tools/call',
  params: (order_id) => ({ name: TOOL, arguments: { order_id } }),
  check: ({ structuredContent }, id) => structuredContent.output?.order_id === id,
};

export function overMcp({ url, key }: Gateway, version: string, { method, params, check }: Asking): Contender {
  const stateless = version === STATELESS_VERSION;
  const clientInfo = { name: 'bench', version: '1' };
  const _meta = stateless ? { [META.version]: version, [META.capabilities]: {}, [META.client]: clientInfo } : undefined;
  const headers = [
    `authorization: Bearer ${key}`,
    'accept: application/json, text/event-stream',
    `mcp-protocol-version: ${version}`,
    ...(stateless ? [`mcp-method: ${method}`] : []),
    ...(stateless && method === CALL.method ? [`mcp-name: ${TOOL}`] : []),
    '',
  ].join('\r\n');
  return async () => {
    const { send, close } = await openWire(Number(new URL(url).port));
    async function call(id: string): Promise<void> {
      const asked = JSON.stringify({ jsonrpc: '2.0', id, method, params: { ...params(id), _meta } });
      const { body } = await send(request('POST', '/mcp', headers, asked));
      const { result } = JSON.parse(body);
      if (!result || !check(result, id)) throw wrongReply('The gateway', body);
    }
    return { call, close };
  };
}

/** An `audit: log` read as a tool, against the peer. */
export const mcp: Section = async ({ system, quick, profile }) => {
  const pace = quick ? { warmMs: 1000, roundMs: 500, rounds: 2 } : { warmMs: 4000, roundMs: 2500, rounds: 5 };
  const [peer, dev] = await Promise.all([startPeer(system), startDev(system, ABILITIES, profile)]);
  const ours = VERSIONS.map((version) => overMcp(dev, version, CALL));
  const results = await compete(system, [viaPeer(peer, 'order'), ...ours], pace);
  show(
    `MCP calls at ${CONNECTIONS} connections, medians of ${pace.rounds} rounds. The peer is ${PEER}.`,
    ['', 'calls/s', 'p50 ms', 'p99 ms', 'x peer'],
    ['peer', ...VERSIONS].map((name, at) => {
      const ratio = ratioOf(results[at], results[0], 'perSecond');
      const times = (['p50', 'p99'] as const).map((key) => figure(medianOf(results[at], key)));
      return [
        name,
        whole(medianOf(results[at], 'perSecond')),
        ...times,
        figure(ratio),
        ...(at ? atLeast(ratio, 2) : NO_TARGET),
      ];
    }),
  );
  await dev.profile('mcp call', () => drive(ours[1], { ms: 2 * pace.roundMs }));
};

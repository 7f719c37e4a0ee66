import { once } from 'node:events';
import type { Server } from 'node:http';
import type { AddressInfo } from 'node:net';

export const LOOPBACK = '127.0.0.1';

export type Listening = { url: string; port: number; stop(): Promise<void> };

/** Listens on loopback only. Port 0 takes any free one. */
export async function listen(server: Server, wanted = 0): Promise<Listening> {
  // Closing an idle connection races with the client's next request on it, so that is left to the client.
  server.keepAliveTimeout = 0;
  await once(server.listen({ port: wanted, host: LOOPBACK, backlog: 4096 }), 'listening');
  const { port } = server.address() as AddressInfo;
  return {
    url: `http://${LOOPBACK}:${port}`,
    port,
    stop: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}

import { once } from 'node:events';
import { connect } from 'node:net';

// HTTP/1.1 on a bare socket, for ASCII only. A full client would take a core from the contenders.

export type Response = { status: number; head: string; body: string };
export type Wire = {
  send(request: string): Promise<Response>;
  /** Hands each chunk of a reply that does not end to `onChunk`. */
  stream(request: string, onChunk: (chunk: string) => void): void;
  close(): void;
};

export function request(method: string, path: string, headers: string, body = ''): string {
  const framing = body && `content-type: application/json\r\ncontent-length: ${body.length}\r\n`;
  return `${method} ${path} HTTP/1.1\r\nhost: 127.0.0.1\r\n${headers}${framing}\r\n${body}`;
}

export async function openWire(port: number): Promise<Wire> {
  const socket = connect({ port, host: '127.0.0.1', noDelay: true });
  await once(socket, 'connect');
  let waiter: { resolve(response: Response): void; reject(error: Error): void } | undefined;
  let onChunk: ((chunk: string) => void) | undefined;
  let unread = '';
  let response: Response | undefined;
  let chunked = false;
  /** The length of the body or chunk that comes next, once it is known. */
  let wanted: number | undefined;

  function take(length: number, skipped = 0): string {
    const text = unread.slice(0, length);
    unread = unread.slice(length + skipped);
    return text;
  }

  /** Says whether it could read anything. */
  function step(): boolean {
    if (wanted === undefined) {
      const end = unread.indexOf(response ? '\r\n' : '\r\n\r\n');
      if (end < 0) return false;
      if (response) {
        wanted = Number.parseInt(take(end, 2), 16);
        return true;
      }
      const head = take(end, 4);
      response = { status: Number(head.slice(9, 12)), head, body: '' };
      const length = /content-length: (\d+)/i.exec(head)?.[1];
      chunked = length === undefined && /transfer-encoding: chunked/i.test(head);
      if (chunked) return true;
      wanted = Number(length ?? 0);
    }
    const trailer = chunked ? 2 : 0;
    if (!response || unread.length < wanted + trailer) return false;
    const piece = take(wanted, trailer);
    wanted = undefined;
    if (onChunk) onChunk(piece);
    else response.body += piece;
    if (chunked && piece) return true;
    waiter?.resolve(response);
    response = undefined;
    return true;
  }

  socket.on('data', (bytes) => {
    unread += bytes.toString('latin1');
    while (unread && step());
  });
  socket.on('error', (error) => waiter?.reject(error));
  socket.on('close', () => waiter?.reject(new Error(`Port ${port} closed the connection.`)));

  return {
    send: (text) =>
      new Promise((resolve, reject) => {
        waiter = { resolve, reject };
        socket.write(text, 'latin1');
      }),
    stream(text, listener) {
      onChunk = listener;
      socket.write(text, 'latin1');
    },
    close: () => socket.destroy(),
  };
}

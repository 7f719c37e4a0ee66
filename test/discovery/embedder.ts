import { ENV } from '../../lib/aws/settings.ts';
import { startSystem } from '../support/system.ts';

const MEANINGS = [/parcel|shipment/i, /llama|alpaca/i, /refund|reimburse/i, /\bsales|revenue/i];

/** A dimension for each of a few meanings, and one for any other text. `shift` makes it another model. */
export function vectorOf(text: string, dimensions = 8, shift = 0): number[] {
  const found = MEANINGS.flatMap((words, at) => (words.test(text) ? at : []));
  const axes = (found.length > 0 ? found : [MEANINGS.length]).map((at) => (at + shift) % dimensions);
  return Array.from({ length: dimensions }, (_, at) => (axes.includes(at) ? 7 : 0));
}

/** OpenAI's embeddings API. Its vectors are not of length 1, and come in reverse order. */
export async function startEmbedder() {
  const state: { shift: number; dimensions?: number; fault?: (request, response) => unknown } = { shift: 0 };
  const server = await startSystem((request, response) => {
    if (state.fault?.(request, response)) return;
    const data = request.body.input.map((text, index) => ({
      index,
      embedding: vectorOf(text, state.dimensions, state.shift),
    }));
    return { object: 'list', data: data.reverse() };
  });
  const envOf = (more = {}) => ({
    [ENV.embeddings]: JSON.stringify({ url: `${server.url}/v1`, model: 'small', ...more }),
  });
  return { ...server, state, envOf };
}

import pMap from 'p-map';
import { bytesOf } from '../base/json.ts';
import type { Client } from '../client/client.ts';
import { ADMIN_LIMITS } from '../contract/api/admin.ts';
import type { Batch } from '../contract/api/replies/admin.ts';
import { CONCURRENCY } from './published.ts';

export type OnProgress = (uploaded: number, total: number) => void;

const BATCH_BYTES = 1_000_000;

/** Has the gateway check and store documents, in force nowhere. The batches keep the documents' order. */
export function upload(client: Client, namespace: string, all: object[], onProgress?: OnProgress): Promise<Batch[]> {
  let uploaded = 0;
  const send = async (documents: object[]): Promise<Batch> => {
    const batch = await client.uploadBatch({ namespace, documents });
    uploaded += documents.length;
    onProgress?.(uploaded, all.length);
    return batch;
  };
  return pMap(batchesOf(all), send, { concurrency: CONCURRENCY });
}

function* batchesOf(all: object[]): Iterable<object[]> {
  let [batch, bytes] = [[] as object[], 0];
  for (const document of all) {
    const size = bytesOf(document);
    if (batch.length === ADMIN_LIMITS.batchDocuments || (bytes > 0 && bytes + size > BATCH_BYTES)) {
      yield batch;
      [batch, bytes] = [[], 0];
    }
    batch.push(document);
    bytes += size;
  }
  if (batch.length > 0) yield batch;
}

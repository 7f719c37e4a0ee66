import type { Examine } from '../../../monitoring/examine.ts';
import type { Outcome } from './outcome.ts';

export async function checkFiles(examine: Examine): Promise<Outcome[]> {
  const { bucket_fault } = await examine({ bucket: true });
  if (!bucket_fault) return [{ status: 'ok', summary: 'The gateway can store a file and read it back.' }];
  const next =
    "Check that the files' bucket exists, its policy and KMS key, and that the gateway's network reaches S3.";
  return [{ status: 'problem', summary: `The gateway could not ${bucket_fault}.`, next }];
}

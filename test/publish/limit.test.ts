import { expect, test } from 'vitest';
import { outlineOf } from '../../lib/catalog/outline.ts';
import { abilitySchema } from '../../lib/contract/catalog/ability.ts';
import { profileOf } from '../../lib/discovery/index/profile.ts';
import { PROFILES } from '../../lib/publish/search-index.ts';
import { openBlobs } from '../../lib/registry/blobs.ts';
import { ability, isWrite, refusal, system, useAdmin } from '../api/admin/harness.ts';

const admin = useAdmin();

test('the deployment takes 20,000 abilities and refuses the next', async () => {
  // The batch is stored directly, since uploading this many documents would take the test most of a minute.
  const document = abilitySchema.parse(ability('bulk'));
  const model = outlineOf(document);
  const outlines = Array.from({ length: 19_999 }, (_, at) => ({ ...model, id: `n${at}`, key: `ability:n${at}` }));
  await admin.apply([system()], { namespace: 'bulk' });
  const bulk = await openBlobs(admin.table).write('batch:bulk', outlines);
  await openBlobs(admin.table).write(PROFILES, [profileOf(document, model.version)], bulk);
  await admin.client.commit({ namespace: 'bulk', base: 1, batches: [bulk] });
  expect((await admin.apply([system(), ability('last')])).published).toBe(true);

  const message = 'The deployment would hold 20001 abilities; the limit is 20000.';
  const calls = await admin.callsDuring(async () => {
    for (const namespace of ['default', 'bulk']) {
      expect((await admin.apply([ability('extra')], { namespace })).problems).toMatchObject([{ message }]);
    }
  });
  expect(calls.filter(isWrite)).toEqual([]);
  const { batch } = await admin.client.uploadBatch({ documents: [ability('extra')] });
  expect(await refusal(admin.client.commit({ base: 1, batches: [batch] }))).toMatchObject({
    status: 413,
    summary: message,
  });
  expect((await admin.apply([system(), ability('extra')], { prune: true })).published).toBe(true);
});

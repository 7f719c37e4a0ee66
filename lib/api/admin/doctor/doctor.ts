import type { Account } from '../../../aws/account.ts';
import type { Diagnosis, Finding } from '../../../contract/api/replies/doctor.ts';
import { DEFAULT_TENANT } from '../../../contract/catalog/defaults.ts';
import { checkAllGrants } from '../../../publish/access/holders.ts';
import { listSecrets } from '../../../publish/secrets.ts';
import { readHead } from '../../../registry/head.ts';
import { seesSecrets } from '../namespaces.ts';
import type { AdminCall } from '../route.ts';
import { checkAlarms, checkConcurrency } from './account.ts';
import { checkBindings, checkSystems, checkValues, type Examined } from './catalogs.ts';
import { checkEmbeddings } from './embeddings.ts';
import { checkFiles } from './files.ts';
import { couldNotCheck, type Outcome } from './outcome.ts';

const MOST_FINDINGS = 200;

const skipped = (summary: string): Outcome[] => [{ status: 'skipped', summary }];

/** Checks one namespace, or with none given all of them. It sends no request to a system. */
export async function diagnose(
  { registry, principal, hasIssuer }: AdminCall,
  only: string | undefined,
): Promise<Diagnosis> {
  const { account, examine, log } = registry.doctor;
  const head = await readHead(registry.table);
  const namespaces = await Promise.all(
    (only ? [only] : head.namespaces.map(({ namespace }) => namespace)).map(
      async (namespace): Promise<Examined> => ({
        namespace,
        outlines: await registry.revisions.outlines(await registry.revisions.current(head, namespace)),
        secrets: await listSecrets(registry, namespace),
      }),
    ),
  );

  const attempt = (what: string, check: () => Promise<Outcome[]>): Promise<Outcome[]> =>
    check().catch((error) => {
      log.error('check_failed', error, { what });
      return [couldNotCheck(what, error)];
    });

  async function ofAccount(what: string, check: (account: Account) => Promise<Outcome[]>): Promise<Outcome[]> {
    if (!account) return skipped(`${what} is not checked, since this gateway does not run on AWS.`);
    if (principal.role !== 'admin' || principal.tenant !== DEFAULT_TENANT)
      return skipped(`${what} is checked only for an admin of the tenant ${DEFAULT_TENANT}.`);
    return attempt(what, () => check(account));
  }

  async function ofSecrets(): Promise<Outcome[]> {
    if (only && !(await seesSecrets(registry, principal, only)))
      return skipped('Secrets are checked only for those who may set them.');
    const values = await attempt("The secrets' values", () => checkValues(namespaces, examine));
    const found = [...checkBindings(namespaces), ...values];
    return found.length > 0 ? found : [{ status: 'ok', summary: 'Every secret that the catalog names is set.' }];
  }

  async function ofGrants(): Promise<Outcome[]> {
    if (principal.role !== 'admin') return skipped('Grants are checked only for an admin.');
    const { warnings = [] } = await checkAllGrants({ registry, admin: principal, hasIssuer });
    const next = 'Change it with `agent-reach keys update` or in its group, or publish what it names.';
    if (warnings.length > 0) return warnings.map((summary) => ({ status: 'problem', summary, next }));
    if (head.index.length === 0) return skipped('No ability is published, so grants are not checked.');
    return [{ status: 'ok', summary: 'Every grant of a key or a group matches a permission.' }];
  }

  const checks: Record<Finding['check'], Promise<Outcome[]>> = {
    concurrency: ofAccount("Lambda's concurrency quota", checkConcurrency),
    alarms: ofAccount('The alarm topic', checkAlarms),
    secrets: ofSecrets(),
    systems: attempt('The systems', () => checkSystems(namespaces, examine)),
    files: attempt("The files' bucket", () => checkFiles(examine)),
    grants: attempt('The grants', ofGrants),
    embeddings: attempt('The embeddings', async () =>
      registry.embeddings ? checkEmbeddings(registry.embeddings, only) : [],
    ),
  };
  const all = await Promise.all(
    Object.entries(checks).map(async ([check, outcomes]) =>
      limited(await outcomes).map((outcome) => ({ check, ...outcome }) as Finding),
    ),
  );
  const findings = all.flat();
  const status = (['problem', 'unchecked'] as const).find((worst) => findings.some(({ status }) => status === worst));
  return { status: status ?? 'ok', findings };
}

/** The gravest first, so that what is left out never changes the verdict. */
function limited(outcomes: Outcome[]): Outcome[] {
  const sorted = (['problem', 'unchecked', 'ok', 'skipped'] as const).flatMap((wanted) =>
    outcomes.filter(({ status }) => status === wanted),
  );
  const [first, ...rest] = sorted.splice(MOST_FINDINGS);
  return first ? [...sorted, { status: first.status, summary: `${rest.length + 1} more are not shown.` }] : sorted;
}

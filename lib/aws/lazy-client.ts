/** Loads an SDK module and makes its client on first use, so that a call which needs neither pays for neither. */
export function lazyClient<Sdk, Client>(
  load: () => Promise<Sdk>,
  make: (sdk: Sdk) => Client,
): () => Promise<{ sdk: Sdk; client: Client }> {
  let connection: Promise<{ sdk: Sdk; client: Client }> | undefined;
  return () => {
    connection ??= load().then((sdk) => ({ sdk, client: make(sdk) }));
    return connection;
  };
}

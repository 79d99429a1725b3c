// Downloads, which end when they stall or grow too large.

const STALL_MS = 20_000;

/** Stops reading once it has more than `limit` bytes, whatever length the server declared. */
export async function fetchBytes(url: string, limit: number): Promise<Uint8Array> {
  const stop = new AbortController();
  let timer: ReturnType<typeof setTimeout> | undefined;
  const waitAgain = () => {
    clearTimeout(timer);
    timer = setTimeout(() => {
      stop.abort();
    }, STALL_MS);
  };
  const explain = (): never => {
    if (stop.signal.aborted) throw new Error(`the server sent nothing for ${STALL_MS / 1000} seconds`);
    throw new Error("the server cannot be reached, or does not let this site read the file (CORS)");
  };
  try {
    waitAgain();
    const response = await fetch(url, { signal: stop.signal }).catch(explain);
    if (!response.ok) throw new Error(`the server answered ${response.status}`);
    const reader = response.body?.getReader();
    const chunks: Uint8Array<ArrayBuffer>[] = [];
    for (let size = 0; reader && size <= limit;) {
      waitAgain();
      const { value } = await reader.read().catch(explain);
      if (!value) break;
      chunks.push(value);
      size += value.length;
    }
    await reader?.cancel();
    return new Uint8Array(await new Blob(chunks).arrayBuffer());
  } finally {
    clearTimeout(timer);
  }
}

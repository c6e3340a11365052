/** Reads at most limit bytes, and leaves the rest unsent. */
export async function readStart(body: ReadableStream<Uint8Array> | null | undefined, limit: number) {
  const start = new Uint8Array(limit);
  const reader = body?.getReader();
  let length = 0;
  while (reader && length <= limit) {
    const { value: chunk } = await reader.read();
    if (!chunk) break;
    start.set(chunk.subarray(0, limit - length), length);
    length += chunk.length;
  }
  await reader?.cancel();
  return { start: start.subarray(0, length), more: length > limit };
}

/** Decodes the start of a file as UTF-16 after its mark, as UTF-8, or else as Windows-1252. Other content gives undefined. */
export function asText(start: Uint8Array): string | undefined {
  const decode = (encoding: string, fatal = false) =>
    new TextDecoder(encoding, { fatal }).decode(start, { stream: true });
  if (start[0] === 0xff && start[1] === 0xfe) return decode("utf-16le");
  if (start[0] === 0xfe && start[1] === 0xff) return decode("utf-16be");
  if (start.subarray(0, 512).some((byte) => byte < 9)) return undefined;
  try {
    return decode("utf-8", true);
  } catch {
    return decode("windows-1252");
  }
}

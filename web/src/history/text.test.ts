import { expect, test } from "vitest";
import { asText, readStart } from "./text";

test.each([
  [[0x44, 0xc3, 0xbc, 0xc3], "Dü"], // cut off within a letter
  [[0x44, 0xfc, 0x62], "Düb"],
  [[0xff, 0xfe, 0x44, 0], "D"],
  [[0x50, 0x4b, 3, 4], undefined],
])("the bytes %j are shown as %s", (bytes, text) => expect(asText(new Uint8Array(bytes))).toBe(text));

test("only the start of an endless file is read", async () => {
  const endless = new ReadableStream<Uint8Array>({ pull: (stream) => stream.enqueue(new Uint8Array([1, 2])) });
  expect(await readStart(endless, 3)).toEqual({ start: new Uint8Array([1, 2, 1]), more: true });
  expect(await readStart(new Blob(["abc"]).stream(), 3)).toMatchObject({ more: false });
});

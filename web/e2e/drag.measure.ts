// Measures the frames of a drag in a flow of 200 nodes: FLOWRUN=path/to/flowrun npm run measure

import { test } from "vitest";
import { startDemo } from "./demo";
import { button, node } from "./steps";

const types = ["Timer", "ListFiles", "ReadFile", "CsvDecoder", "WriteRecords"];
const settings: Record<string, object> = {
  ListFiles: { TransferProtocol: "Local", RemotePath: "/in", DeduplicateFiles: true },
  WriteRecords: { Path: "/out/%BASENAME%.jsonl" },
};
const ids = Array.from({ length: 200 }, (_, i) => `n${i}`);
const flow = {
  Nodes: ids.map((Id, i) => ({ Id, Type: types[i % 5], Settings: settings[types[i % 5] ?? ""] })),
  Wires: ids.flatMap((To, i) => (i % 5 > 0 ? { From: `n${i - 1}`, To } : [])),
  Layout: Object.fromEntries(ids.map((id, i) => [id, [(i % 15) * 264, Math.floor(i / 15) * 224]])),
};
const moves = 60;

const demo = await startDemo();

test.for([
  ["one node, all 200 in sight", 0, false],
  ["one node, close up", 6, false],
  ["the canvas, all 200 in sight", 0, true],
  ["the canvas, close up", 6, true],
] as const)("%s", async ([name, zooms, pans]) => {
  const page = await demo.open("large", JSON.stringify(flow));
  for (let i = 0; i < zooms; i++) await button(page, "Zoom in").click();
  await node(page, "n97").hover();
  const box = await node(page, "n97").boundingBox();
  const [x, y] = pans ? [(box?.x ?? 0) + 20, (box?.y ?? 0) - 14] : [(box?.x ?? 0) + 20, (box?.y ?? 0) + 8];
  await page.mouse.move(x, y);
  await page.mouse.down();
  await page.mouse.move(x + 10, y + 10, { steps: 5 });

  const browser = page.context().browser();
  await browser?.startTracing(page, {
    categories: ["devtools.timeline", "disabled-by-default-devtools.timeline", "viz"],
  });
  const frames = await page.evaluate(
    async ({ x, y, moves }) => {
      const gaps: number[] = [];
      let last = await new Promise<number>(requestAnimationFrame);
      for (let i = 0; i < moves; i++) {
        const [clientX, clientY] = [x + 150 * Math.sin(i / 10), y + 100 * (1 - Math.cos(i / 10))];
        const move = { clientX, clientY, view: window, bubbles: true, buttons: 1, pointerId: 1, isPrimary: true };
        const under = document.elementFromPoint(clientX, clientY);
        under?.dispatchEvent(new PointerEvent("pointermove", move));
        under?.dispatchEvent(new MouseEvent("mousemove", move));
        const now = await new Promise<number>(requestAnimationFrame);
        gaps.push(now - last);
        last = now;
      }
      return gaps.sort((a, b) => a - b);
    },
    { x, y, moves },
  );
  const { traceEvents } = JSON.parse(String(await browser?.stopTracing())) as {
    traceEvents: { name: string; tdur?: number }[];
  };
  const cpu = (...names: string[]) =>
    (traceEvents.reduce((sum, e) => sum + (names.includes(e.name) ? (e.tdur ?? 0) : 0), 0) / moves / 1000).toFixed(1);
  console.log(
    `${name}: frames of ${frames[moves / 2]?.toFixed(0)} ms at the median, ${frames[moves * 0.95]?.toFixed(0)} ms at p95.`,
    `CPU ms a frame: script ${cpu("RunMicrotasks", "FunctionCall")}, layout ${cpu("UpdateLayoutTree", "Layout")},`,
    `hit test ${cpu("HitTest")}, paint ${cpu("PrePaint", "Paint", "Layerize")}, raster ${cpu("RasterTask")}, compositing ${cpu("Display::DrawAndSwap")}.`,
  );
  await page.close();
});

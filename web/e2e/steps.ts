// What a user does, in the words of the tests.

import { join } from "node:path";
import type { Locator, Page } from "playwright-core";
import { expect } from "vitest";
import { phone } from "./feeds";
import { findIllegibleText } from "./legibility";

export const node = (page: Page, id: string) => page.getByRole("group", { name: new RegExp(`^[A-Z]\\w+ ${id}$`) });
export const button = (within: Page | Locator, name: string) => within.getByRole("button", { name, exact: true });
export const field = (within: Page | Locator, name: string) => within.getByLabel(name, { exact: true });
export const wires = (page: Page) => page.locator(".react-flow__edge");

/** Fails on text that is clipped, squeezed or overlapping. The steps below call it, and so does every click. */
export const expectLegible = (page: Page) => expect.poll(() => page.evaluate(findIllegibleText)).toEqual([]);

export async function expectText(locator: Locator, text: string | RegExp) {
  const shown = (all: HTMLElement[]) => all.flatMap((one) => (one.checkVisibility() ? one.innerText : [])).join("\n");
  await expect.poll(() => locator.evaluateAll(shown)).toMatch(text);
  await expectLegible(locator.page());
}

export async function expectValue(input: Locator, value: string | RegExp) {
  await expect.poll(() => input.inputValue()).toEqual(typeof value === "string" ? value : expect.stringMatching(value));
}

export async function expectCount(locator: Locator, count: number) {
  await expect.poll(() => locator.count()).toBe(count);
  await expectLegible(locator.page());
}

/** Checks a state of the page. If SCREENSHOTS names a folder, it leaves a light and a dark picture there. */
export async function look(page: Page, name: string) {
  await expectLegible(page);
  if (!process.env.SCREENSHOTS) return;
  for (const colorScheme of ["dark", "light"] as const) {
    await page.emulateMedia({ colorScheme });
    await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}-${colorScheme}.png`) });
  }
}

/** Looks at a state at a phone's width, and gives the page its size back. */
export async function lookOnPhone(page: Page, name: string) {
  const size = page.viewportSize();
  await page.setViewportSize(phone);
  await look(page, `${name}-phone`);
  if (size) await page.setViewportSize(size);
}

/** Adds a node from the palette, by keyboard. */
export async function add(page: Page, search: string) {
  await field(page, "Add a node").fill(search);
  await page.keyboard.press("Enter");
}

export const paste = (input: Locator, text: string) =>
  input.evaluate((element, pasted) => {
    const clipboardData = new DataTransfer();
    clipboardData.setData("text/plain", pasted);
    element.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true }));
  }, text);

export async function drawWire(page: Page, from: string, pin: string, to: string) {
  await node(page, from).locator(`[data-handleid="${pin}"]`).hover();
  await page.mouse.down();
  await page.mouse.move(600, 200, { steps: 2 });
  await node(page, to).locator(".target").hover({ force: true });
  await page.mouse.up();
}

export async function save(page: Page) {
  await button(page, "Save").click();
  await button(page, "Saved").waitFor();
}

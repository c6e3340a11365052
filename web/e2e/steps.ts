// What a user does, in the words of the tests.

import type { Locator, Page } from "playwright-core";
import { expect } from "vitest";

export const node = (page: Page, id: string) => page.getByRole("group", { name: new RegExp(`^[A-Z]\\w+ ${id}$`) });
export const button = (within: Page | Locator, name: string) => within.getByRole("button", { name, exact: true });
export const field = (within: Page | Locator, name: string) => within.getByLabel(name, { exact: true });
export const wires = (page: Page) => page.locator(".react-flow__edge");

export const expectText = (locator: Locator, text: string | RegExp) =>
  expect.poll(async () => (await locator.allInnerTexts()).join("\n")).toMatch(text);

export const expectCount = (locator: Locator, count: number) => expect.poll(() => locator.count()).toBe(count);

/** Adds a node from the palette, by keyboard. */
export async function add(page: Page, search: string) {
  await field(page, "Add a node").fill(search);
  await page.keyboard.press("Enter");
}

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

import { same } from "../flow/json";

export function nameRefusal(wish: string, current: string, names: string[]): string | undefined {
  if (wish === "") return "It needs a name.";
  return names.some((name) => name !== current && same(name, wish)) ? "This name is taken." : undefined;
}

export function movedUp<T>(items: T[], index: number): T[] {
  return items.toSpliced(index - 1, 2, ...items.slice(index - 1, index + 1).reverse());
}

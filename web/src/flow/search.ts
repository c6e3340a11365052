import type { Catalog, NodeType, Setting } from "../api/types";
import { carries, inletOf } from "./catalog";
import type { FlowNode } from "./draft";
import { bestOutlet } from "./wiring";

const plain = (text: string) => text.toLowerCase().replaceAll("-", "");

/** A type's settings, with those inside them and those of a connection that it can name. */
function settingsWithin(catalog: Catalog, settings: Setting[]): Setting[] {
  return settings.flatMap((setting) => {
    const inner = setting.Type === "connection" ? catalog.Location : (setting.Item ?? setting).Fields;
    return [setting, ...settingsWithin(catalog, inner ?? [])];
  });
}

/** The last ranks of a match in a type's name, and in its summary. */
const [inName, inSummary] = [1, 3];

/** Whether a type that a search has found is likely to be meant behind a node. */
function isLikely(catalog: Catalog, after: FlowNode, { type, rank }: { type: NodeType; rank: number }): boolean {
  const inlet = inletOf(type);
  if (!inlet) return rank <= inName;
  if (!bestOutlet(catalog, after, type)) return false;
  // A node that takes anything is only started by the one before it.
  return rank <= (carries(inlet) === "anything" ? inName : inSummary);
}

/**
 * The types that a search finds, best first: by their names, by what they can be set to, and by their descriptions.
 * Behind a node, those that work on what it gives come first, so that "excel" behind rows is the writer.
 */
export function searchTypes(catalog: Catalog, search: string, after?: FlowNode): NodeType[] {
  const words = plain(search).trim().split(/\s+/);
  const has = (text: string) => words.every((word) => plain(text).includes(word));
  const hasWords = (text: string) => {
    const own = plain(text).split(/[^\p{L}\p{N}]+/u);
    return words.every((word) => own.some((other) => other.startsWith(word)));
  };
  const terms = (settings: Setting[]) => settings.flatMap(({ Name, Choices = [] }) => [Name, ...Choices]).join(" ");
  const rank = ({ Name, Summary, Doc, Settings }: NodeType) => {
    const all = settingsWithin(catalog, Settings);
    const main = Settings.filter((setting) => setting.Main ?? setting.Required);
    return [
      plain(Name).startsWith(words.join("")),
      has(Name),
      hasWords(`${Name} ${terms(main)}`),
      hasWords(`${Name} ${Summary}`),
      hasWords(`${Name} ${terms(all)}`),
      hasWords(`${Name} ${Doc} ${terms(all)}`),
      has(Doc),
      hasWords(`${Name} ${Doc} ${Settings.map((setting) => setting.Doc).join(" ")}`),
    ].indexOf(true);
  };
  return catalog.Nodes.map((type) => ({ type, rank: rank(type) }))
    .filter(({ rank }) => rank >= 0)
    .map((found) => ({ ...found, likely: after !== undefined && isLikely(catalog, after, found) }))
    .sort((a, b) => Number(b.likely) - Number(a.likely) || a.rank - b.rank)
    .map(({ type }) => type);
}

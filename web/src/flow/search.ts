import type { Catalog, NodeType, Setting } from "../api/types";

const plain = (text: string) => text.toLowerCase().replaceAll("-", "");

/** A type's settings, with those inside them and those of a connection that it can name. */
function settingsWithin(catalog: Catalog, settings: Setting[]): Setting[] {
  return settings.flatMap((setting) => {
    const inner = setting.Type === "connection" ? catalog.Location : (setting.Item ?? setting).Fields;
    return [setting, ...settingsWithin(catalog, inner ?? [])];
  });
}

/** The types that a search finds, best first: by their names, by what they can be set to, and by their descriptions. */
export function searchTypes(catalog: Catalog, search: string): NodeType[] {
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
    .sort((a, b) => a.rank - b.rank)
    .map(({ type }) => type);
}

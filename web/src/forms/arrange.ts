// Decides which settings a form shows first, which it folds away, and which it leaves out.

import type { Setting } from "../api/types";
import { choiceOf, isExpression, literalOf, namesConnection } from "../flow/catalog";
import { asText, get, same, type JsonObject } from "../flow/json";

/** The main settings that say which folder is meant, and so still matter beside a connection. */
const folder = ["RemotePath", "Bucket", "Share"];
const mainCount = 4;
const schemes: Record<string, string> = { file: "Local", wasb: "Azure", wasbs: "Azure", gs: "GCS" };

export const nameOf = (setting: Setting) => setting.Name ?? "";

export const hasLocation = (settings: Setting[]) => settings.some((setting) => setting.Name === "TransferProtocol");

export interface Situation {
  values: JsonObject;
  /** The names of the settings that were given when the form was arranged, so that no field moves while it is edited. */
  opened: string[];
  /** What is in effect where a value is left out: by the connection, or as the engine says. */
  inherited?: JsonObject;
  params?: JsonObject;
  connections?: JsonObject;
}

/** The choice that is in effect for a setting, or undefined when only a run can tell. */
function choiceIn(settings: Setting[], name: string, { values, inherited = {}, params = {} }: Situation) {
  const value = get(values, name) ?? get(inherited, name);
  const literal = literalOf(value, params);
  if (isExpression(value) && literal === undefined) return undefined;
  return choiceOf(
    settings.find(({ Name }) => Name === name),
    literal,
  );
}

function protocolIn(settings: Setting[], situation: Situation) {
  const { values, inherited = {}, params = {} } = situation;
  const path = asText(literalOf(get(values, "RemotePath") ?? get(inherited, "RemotePath"), params));
  const scheme = /^([a-z0-9]{2,}):\//i.exec(path)?.[1]?.toLowerCase();
  const byURL = scheme && { ...situation, values: { TransferProtocol: schemes[scheme] ?? scheme } };
  return choiceIn(settings, "TransferProtocol", byURL || situation);
}

export function arrange(settings: Setting[], situation: Situation) {
  const { values, opened, connections = {} } = situation;
  const protocol = protocolIn(settings, situation);
  /** Undefined when only a run can tell. */
  const applies = ({ For, When }: Setting) => {
    const [choices, chosen] = When ? [When.Is, choiceIn(settings, When.Setting, situation)] : [For, protocol];
    return choices ? (chosen === undefined ? undefined : choices.includes(chosen)) : true;
  };
  const marked = settings.filter((setting) => setting.Main);
  const mains =
    marked.length > 0
      ? marked
      : settings.filter(({ Group, Name }) => !Group && !Name?.startsWith("Batch")).slice(0, mainCount);
  const byConnection = get(values, "Connection") !== undefined;
  const isCommon = (setting: Setting) => {
    if (setting.Required || opened.some((given) => same(given, nameOf(setting)))) return true;
    if (namesConnection(setting)) return Object.keys(connections).length > 0;
    if (byConnection && setting.Group === "Location" && !folder.includes(nameOf(setting))) return false;
    return mains.includes(setting) && applies(setting) === true;
  };
  // A setting that does not apply is still shown while it has a value, so that it can be cleared.
  const shown = settings.filter((setting) => applies(setting) !== false || get(values, nameOf(setting)) !== undefined);
  const common = shown.filter(isCommon);
  const folds = new Map<string, Setting[]>();
  for (const setting of shown.filter((other) => !isCommon(other))) {
    folds.set(setting.Group ?? "", [...(folds.get(setting.Group ?? "") ?? []), setting]);
  }
  const inGroup = (group: string) => common.filter((setting) => setting.Group === group);
  const last = (setting: Setting) => Number(setting.Name === "RemotePath");
  const location = inGroup("Location").sort((a, b) => last(a) - last(b));
  const first = [...location, ...inGroup("Selection")];
  return { location, main: [...inGroup("Selection"), ...common.filter((setting) => !first.includes(setting))], folds };
}

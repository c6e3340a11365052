// Decides which settings a form shows first, which it folds away, and which it leaves out.

import type { Setting } from "../api/types";
import { choiceOf, literalOf, namesConnection } from "../flow/catalog";
import { asText, get, same, type JsonObject } from "../flow/json";

const address = ["TransferProtocol", "RemoteHost", "Port", "UserName", "Password", "RemotePath"];
const essentials = [...address, "Bucket", "Share", "FileNamePattern", "RemotePostProc"];
const mainCount = 4;
const schemes: Record<string, string> = { file: "Local", wasb: "Azure", wasbs: "Azure", gs: "GCS" };

export const nameOf = (setting: Setting) => setting.Name ?? "";

export const hasLocation = (settings: Setting[]) => settings.some((setting) => setting.Name === "TransferProtocol");

/** The protocol that some settings pick, or undefined when only a run can tell. */
export function protocolOf(settings: Setting[], values: JsonObject, inherited: JsonObject, params: JsonObject) {
  const given = (name: string) => get(values, name) ?? get(inherited, name);
  const setting = settings.find(({ Name }) => Name === "TransferProtocol");
  const scheme = /^([a-z0-9]{2,}):\//i.exec(asText(literalOf(given("RemotePath"), params)))?.[1]?.toLowerCase();
  const value = given("TransferProtocol");
  return choiceOf(setting, scheme ? (schemes[scheme] ?? scheme) : (literalOf(value, params) ?? value));
}

/** A setting of another protocol is still shown while it has a value, so that it can be cleared. */
const applies = (setting: Setting, protocol: string | undefined, values: JsonObject) =>
  !setting.For || !protocol || setting.For.includes(protocol) || get(values, nameOf(setting)) !== undefined;

interface Situation {
  /** The names of the settings that were given when the form opened, so that no field moves while it is edited. */
  opened: string[];
  values: JsonObject;
  protocol?: string;
  connections: JsonObject;
}

export function arrange(settings: Setting[], { opened, values, protocol, connections }: Situation) {
  const located = hasLocation(settings);
  const byConnection = get(values, "Connection") !== undefined;
  const own = settings.filter((setting) => !setting.Group && setting.Name !== "BatchMode");
  const isCommon = (setting: Setting) => {
    const name = nameOf(setting);
    if (setting.Required || opened.some((given) => same(given, name))) return true;
    if (namesConnection(setting)) return Object.keys(connections).length > 0;
    if (!located) return own.slice(0, mainCount).includes(setting);
    return essentials.includes(name) && !(byConnection && address.includes(name) && name !== "RemotePath");
  };
  const shown = settings.filter((setting) => applies(setting, protocol, values));
  const common = shown.filter(isCommon);
  const folds = new Map<string, Setting[]>();
  for (const setting of shown.filter((other) => !isCommon(other))) {
    folds.set(setting.Group ?? "", [...(folds.get(setting.Group ?? "") ?? []), setting]);
  }
  const inGroup = (group: string) => common.filter((setting) => setting.Group === group);
  const rank = (setting: Setting) => {
    const index = ["Connection", ...address].indexOf(nameOf(setting));
    return index < 0 ? address.length + 1 : index;
  };
  const location = inGroup("Location").sort((a, b) => rank(a) - rank(b));
  const first = [...location, ...inGroup("Selection")];
  return { location, main: [...inGroup("Selection"), ...common.filter((setting) => !first.includes(setting))], folds };
}

// Between what a field shows and what the flow file holds.

import type { Setting } from "../api/types";
import { choiceOf } from "../flow/catalog";
import { asText, parseJson, type Json } from "../flow/json";

/** Whether a value is the server's stand-in for a saved password. */
export const isKept = (value: Json | undefined) => typeof value === "string" && value.startsWith("@kept:");

export const isRowExpression = (setting: Setting) =>
  setting.Type === "row expression" || setting.Type === "row condition";

export const isNumeric = (setting: Setting) => setting.Type === "integer" || setting.Type === "number";

/** A number, unless that would change what was typed. */
export const numberOrText = (text: string) =>
  Number.isFinite(Number(text)) && String(Number(text)) === text ? Number(text) : text;

/** A value as an expression that gives the same, or undefined if there is none that may be shown. */
export function asExpression(setting: Setting, value: Json | undefined): string | undefined {
  if (value === undefined || value === "" || setting.Secret) return undefined;
  if (typeof value === "object")
    return /"(=|@kept:)/.test(asText(value)) || setting.Fields ? undefined : `=${asText(value)}`;
  if (isKept(value)) return undefined;
  return `=${JSON.stringify(choiceOf(setting, value) ?? (typeof value === "string" ? value.replace(/^==/, "=") : value))}`;
}

export function parsed(text: string): Json | undefined {
  try {
    return parseJson(text) as Json;
  } catch {
    return undefined;
  }
}

/** The value of an expression that is a constant. */
export function asLiteral(expression: string): Json | undefined {
  const value = parsed(expression.slice(1).replace(/^'([^'"\\]*)'$/, '"$1"'));
  return typeof value === "string" ? value.replace(/^=/, "==") : (value ?? undefined);
}

/** A parameter's text as JSON, or its JSON as text. Undefined where that would lose the value. */
export function retyped(value: Json): Json | undefined {
  if (typeof value !== "string") return JSON.stringify(value);
  const json = value === "" ? 0 : parsed(value);
  return typeof json === "string" ? undefined : json;
}

/** What is typed into a password's field is the password, even with a leading =, unless it names a secret or a parameter. */
export const asPassword = (typed: string) =>
  /^=\s*(Secrets|Params)[.[]/.test(typed) ? typed : typed.replace(/^=/, "==") || undefined;

/** Whether a parameter holds a password, going by its name as the engine's IsSecretParam does. */
export const isPasswordParam = (name: string, value: string) =>
  /(password|passphrase|pwd|secret|token)$/i.test(name) && !/^=\s*Secrets\./.test(value);

export const isTrue = (value: Json | undefined) => asText(value).toLowerCase() === "true";

import type { Word } from "../api/types";
import { same } from "../flow/json";

export interface Suggestion extends Word {
  /** The whole text before the caret, once the suggestion is taken. */
  result: string;
}

const folded = (text: string) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

/** Ignores letter case and accents. A word that is typed in full comes first, so that accepting changes nothing. */
function startingWith(words: Word[], typed: string): Word[] {
  const others = words.filter(({ Name }) => Name !== typed && folded(Name).startsWith(folded(typed)));
  return others.length === 0 ? [] : [...words.filter(({ Name }) => Name === typed), ...others];
}

const fieldsAt = (variables: Word[], path: string[]) =>
  path.reduce((words, name) => words.find((word) => same(word.Name, name))?.Fields ?? [], variables);

const hasOpenQuote = (text: string) => /['"]/.test(text.replace(/'[^']*'|"[^"]*"/g, ""));

/** Suggests how the text before the caret goes on, in an expression. */
export function completeExpression(before: string, variables: Word[], functions: Word[]): Suggestion[] {
  const [, start, variable = "", quoted = ""] = /^([^]*?(\w+)(?:\?\.)?)\[\s*["']([^"']*)$/.exec(before) ?? [];
  if (start !== undefined && !hasOpenQuote(start)) {
    const words = startingWith(fieldsAt(variables, [variable]), quoted);
    return words.map((word) => ({ ...word, result: `${start}[${JSON.stringify(word.Name)}]` }));
  }
  if (hasOpenQuote(before)) return [];
  const [whole = "", path = "", typed = ""] = /((?:[\p{L}\p{N}_]+\??\.)*)([\p{L}\p{M}\p{N}_]*)$/u.exec(before) ?? [];
  if (whole === "" && before !== "") return [];
  const stem = before.slice(0, before.length - typed.length);
  if (path === "") {
    return [
      ...startingWith(variables, typed).map((word) => ({ ...word, result: `${stem}${word.Name}.` })),
      ...startingWith(typed ? functions : [], typed).map((word) => ({ ...word, result: `${stem}${word.Name}(` })),
    ];
  }
  return startingWith(fieldsAt(variables, path.split(/\??\./).slice(0, -1)), typed).map((word) => ({
    ...word,
    result: /^[\p{L}_][\p{L}\p{Nd}_]*$/u.test(word.Name)
      ? stem + word.Name
      : `${stem.replace(/(?<!\?)\.$/, "")}[${JSON.stringify(word.Name)}]`,
  }));
}

/** Suggests the whole of a column's name. A leading minus, which reverses an order, stays. */
export function completeColumn(text: string, columns: Word[]): Suggestion[] {
  const sign = text.startsWith("-") ? "-" : "";
  const typed = text.slice(sign.length);
  const first = startingWith(columns, typed);
  const within = columns.filter(({ Name }) => folded(Name).indexOf(folded(typed)) > 0);
  const whole = columns.filter(({ Name }) => Name === typed && first.length === 0 && within.length > 0);
  return [...whole, ...first, ...within].map((word) => ({ ...word, result: sign + word.Name }));
}

/** Suggests a token after a percent sign that opens one. */
export function completeTemplate(before: string, tokens: Word[]): Suggestion[] {
  const typed = /%\w*$/.exec(before)?.[0];
  if (typed === undefined || before.split("%").length % 2 === 1) return [];
  return startingWith(tokens, typed).map((word) => ({ ...word, result: before.slice(0, -typed.length) + word.Name }));
}

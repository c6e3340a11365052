import type { Word } from "../api/types";
import { same } from "../flow/json";

export interface Suggestion extends Word {
  /** The whole text before the caret, once the suggestion is taken. */
  result: string;
}

const startingWith = (words: Word[], typed: string) =>
  words.filter(({ Name }) => Name !== typed && Name.toLowerCase().startsWith(typed.toLowerCase()));

/** Suggests how the text before the caret goes on, in an expression. */
export function completeExpression(before: string, variables: Word[], functions: Word[]): Suggestion[] {
  if (/['"]/.test(before.replace(/'[^']*'|"[^"]*"/g, ""))) return [];
  const [whole = "", path = "", typed = ""] = /((?:\w+\.)*)(\w*)$/.exec(before) ?? [];
  if (whole === "" && before !== "") return [];
  const stem = before.slice(0, before.length - typed.length);
  if (path === "") {
    return [
      ...startingWith(variables, typed).map((word) => ({ ...word, result: `${stem}${word.Name}.` })),
      ...startingWith(typed ? functions : [], typed).map((word) => ({ ...word, result: `${stem}${word.Name}(` })),
    ];
  }
  const fields = path
    .split(".")
    .slice(0, -1)
    .reduce((words, name) => words.find((word) => same(word.Name, name))?.Fields ?? [], variables);
  return startingWith(fields, typed).map((word) => ({
    ...word,
    result: /^[A-Za-z_]\w*$/.test(word.Name) ? stem + word.Name : `${stem.slice(0, -1)}[${JSON.stringify(word.Name)}]`,
  }));
}

/** Suggests a token after a percent sign that opens one. */
export function completeTemplate(before: string, tokens: Word[]): Suggestion[] {
  const typed = /%\w*$/.exec(before)?.[0];
  if (typed === undefined || before.split("%").length % 2 === 1) return [];
  return startingWith(tokens, typed).map((word) => ({ ...word, result: before.slice(0, -typed.length) + word.Name }));
}

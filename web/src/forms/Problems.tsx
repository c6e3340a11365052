import type { Problem } from "../api/types";
import { Notice } from "../ui/Notice";

export function Problems({ problems, withPlace }: { problems: Problem[]; withPlace?: boolean }) {
  return problems.map(({ Node, Setting = "", Message, Warning }, index) => {
    const place = [withPlace && Node, (withPlace || /[.[]/.test(Setting)) && Setting].filter(Boolean).join(" · ");
    return (
      <Notice key={index} tone={Warning ? "warning" : "error"}>
        {place && <strong>{place}: </strong>}
        {Message}
      </Notice>
    );
  });
}

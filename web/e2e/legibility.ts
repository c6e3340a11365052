/**
 * Lists the text on screen that is clipped, squeezed or overlapping. It runs in the browser, so it
 * may use nothing from outside itself.
 */
export function findIllegibleText(): string[] {
  const slack = 2; // pixels
  const fewestLetters = 6; // on a line of wrapped text, or before an ellipsis
  /** Only the canvas and a file's own content may reach sideways out of sight. */
  const pans = ".react-flow, table.rows, pre";

  const faults = new Set<string>();
  const report = (text: Text, fault: string) => faults.add(`"${text.data.trim().slice(0, 60)}" ${fault}`);
  const nameOf = (element: Element) => [element.localName, ...element.classList].join(".");

  function ancestorsOf(element: Element): Element[] {
    const parent = getComputedStyle(element).position === "fixed" ? null : element.parentElement;
    return [element, ...(parent ? ancestorsOf(parent) : [])];
  }

  function intersect(a: DOMRect, b: DOMRect) {
    const [left, top] = [Math.max(a.left, b.left), Math.max(a.top, b.top)];
    const [right, bottom] = [Math.min(a.right, b.right), Math.min(a.bottom, b.bottom)];
    return new DOMRect(left, top, Math.max(right - left, 0), Math.max(bottom - top, 0));
  }

  /** Returns the part of a line that the boxes around it let through, and reports a loss that cannot be undone. */
  function partInSight(text: Text, line: DOMRect, ancestors: Element[]) {
    const panning = ancestors.some((ancestor) => ancestor.matches(pans));
    let [shown, scrolls] = [line, panning];
    for (const ancestor of ancestors) {
      const style = getComputedStyle(ancestor);
      if (style.overflow === "visible" || style.display === "inline") continue;
      const box = ancestor.getBoundingClientRect();
      const sideways = !panning && Math.max(box.left - shown.left, shown.right - box.right) > slack;
      const width = Math.min(box.right, shown.right) - Math.max(box.left, shown.left);
      scrolls ||= /auto|scroll/.test(style.overflowY);
      if (sideways && style.textOverflow !== "ellipsis") report(text, `is clipped by ${nameOf(ancestor)}`);
      else if (sideways && width < (fewestLetters * line.height) / 2) report(text, "is squeezed to an ellipsis");
      else if (!scrolls && Math.max(box.top - shown.top, shown.bottom - box.bottom) > slack)
        report(text, `is clipped by ${nameOf(ancestor)}`);
      const { top, height } = intersect(shown, box);
      shown = new DOMRect(Math.max(box.left, shown.left), top, Math.max(width, 0), height);
      if (width <= 0) return shown;
    }
    if (!panning && Math.max(-shown.left, shown.right - innerWidth) > slack) report(text, "is outside the window");
    return shown;
  }

  /** A menu, a toast or a table's head floats on a background of its own, and may cover what is below. */
  function layerOf(ancestors: Element[]) {
    const styles = ancestors.map((ancestor) => getComputedStyle(ancestor));
    const opaque = styles.findIndex((style) => style.backgroundColor !== "rgba(0, 0, 0, 0)");
    return ancestors.find(
      (_, i) => opaque >= 0 && i >= opaque && /absolute|fixed|sticky/.test(styles[i]?.position ?? ""),
    );
  }

  const seen: { text: Text; box: DOMRect; layer?: Element }[] = [];
  const top = [...document.querySelectorAll("dialog:modal")].at(-1) ?? document.body;
  for (const walker = document.createTreeWalker(top, NodeFilter.SHOW_TEXT); walker.nextNode();) {
    const text = walker.currentNode as Text;
    const element = text.parentElement;
    if (!text.data.trim() || !element || element.closest("[inert], textarea, select")) continue;
    if (!element.checkVisibility({ opacityProperty: true, visibilityProperty: true })) continue;
    if (getComputedStyle(element).clipPath !== "none") continue; // it is for screen readers
    const range = new Range();
    range.selectNodeContents(text);
    const lines = [...range.getClientRects()].filter((line) => line.width > 0);
    const wraps = new Set(lines.map((line) => line.top)).size - text.data.split("\n").length;
    if (wraps >= 2 && text.length / wraps < fewestLetters) report(text, `is squeezed into ${wraps + 1} lines`);
    const ancestors = ancestorsOf(element);
    const layer = layerOf(ancestors);
    for (const line of lines) {
      const box = partInSight(text, line, ancestors);
      for (const other of seen) {
        const shared = intersect(box, other.box);
        // The boxes of lines that are set close together share their empty margins.
        if (other.text !== text && other.layer === layer && shared.width > slack && shared.height > line.height / 3)
          report(text, `overlaps "${other.text.data.trim().slice(0, 60)}"`);
      }
      seen.push({ text, box, layer });
    }
  }
  return [...faults];
}

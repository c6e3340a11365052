interface Props<Mark> {
  /** Where each page after the first began, up to the one shown. */
  marks: Mark[];
  next: Mark | undefined;
  onTurn: (marks: Mark[]) => void;
}

export function Pager<Mark>({ marks, next, onTurn }: Props<Mark>) {
  if (marks.length === 0 && next === undefined) return null;
  return (
    <footer className="row">
      <span className="muted end">Page {marks.length + 1}</span>
      <button disabled={marks.length === 0} onClick={() => onTurn(marks.slice(0, -1))}>
        Previous
      </button>
      <button disabled={next === undefined} onClick={() => onTurn(next === undefined ? marks : [...marks, next])}>
        Next
      </button>
    </footer>
  );
}

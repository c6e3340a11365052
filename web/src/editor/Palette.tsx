import { useState, type KeyboardEvent } from "react";
import type { NodeType } from "../api/types";
import { nodeTypeFormat } from "../canvas/dropping";
import { sectionOf, sections } from "../canvas/kinds";
import { TypeBadge } from "../canvas/TypeBadge";
import { searchTypes } from "../flow/search";
import { bestOutlet } from "../flow/wiring";
import { addAtSelection } from "../store/building";
import { selectedNode, useCatalog, useEditor, useEditorState } from "../store/editor";
import { SearchBox } from "../ui/SearchBox";

export function Palette() {
  const editor = useEditor();
  const catalog = useCatalog();
  const after = useEditorState(selectedNode);
  const [search, setSearch] = useState("");
  const [active, setActive] = useState(0);
  const results = search.trim() === "" ? undefined : searchTypes(catalog, search, after);
  const follows = (type: NodeType) => after && bestOutlet(catalog, after, type) && after;

  const searchFor = (text: string) => {
    setSearch(text);
    setActive(0);
  };
  const add = (type: NodeType) => {
    addAtSelection(editor, type);
    searchFor("");
  };
  const onKeyDown = (event: KeyboardEvent<HTMLInputElement>) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const chosen = results?.[active];
    if (step && results?.length) setActive((active + step + results.length) % results.length);
    if (event.key === "Enter" && chosen && !event.ctrlKey && !event.metaKey) add(chosen);
    if (event.key === "Escape") event.currentTarget.blur();
  };
  const item = (type: NodeType, index: number) => (
    <button
      key={type.Name}
      className={after && !follows(type) ? "item unfit" : "item"}
      aria-current={results !== undefined && index === active}
      title={type.Summary}
      draggable
      onDragStart={(event) => event.dataTransfer.setData(nodeTypeFormat, type.Name)}
      onClick={() => add(type)}
    >
      <TypeBadge type={type} />
      {type.Name}
      {results && <small>{type.Summary}</small>}
    </button>
  );

  return (
    <aside className="palette" aria-label="Palette">
      <SearchBox label="Add a node" value={search} onText={searchFor} onKeyDown={onKeyDown} />
      <div className="scroll">
        {results?.map(item)}
        {results?.length === 0 && <p className="empty">No node matches.</p>}
        {!results &&
          sections.map((section) => (
            <section key={section}>
              <h3>{section}</h3>
              {catalog.Nodes.filter((type) => sectionOf(type) === section).map(item)}
            </section>
          ))}
      </div>
    </aside>
  );
}

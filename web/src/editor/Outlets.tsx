import { X } from "lucide-react";
import { carries, outletsOf, typeOf } from "../flow/catalog";
import type { FlowNode, Wire } from "../flow/draft";
import { addWire, cutWire } from "../flow/edits";
import { same } from "../flow/json";
import { refusal } from "../flow/wiring";
import { edit, useCatalog, useDraft, useEditor } from "../store/editor";
import { Fold } from "../ui/Fold";
import { IconButton } from "../ui/IconButton";

function Wiring({ node }: { node: FlowNode }) {
  const editor = useEditor();
  const catalog = useCatalog();
  const draft = useDraft();
  const idOf = (key: string) => draft.nodes.find((other) => other.key === key)?.id ?? "";
  const cut = (wire: Wire) => edit(editor, (now) => cutWire(now, wire));
  return outletsOf(typeOf(catalog, node), node).map((pin) => {
    const wireTo = (to: string): Wire => ({ from: node.key, pin: pin.Name, to });
    return (
      <div key={pin.Name} className="field">
        <span className="label row" title={pin.Doc}>
          <span className={`dot ${pin.Types[0]}`} /> {pin.Name} <span className="muted">gives {carries(pin)}</span>
        </span>
        {draft.wires
          .filter((wire) => wire.from === node.key && same(wire.pin, pin.Name))
          .map((wire, index) => (
            <div key={index} className="row spread">
              → {idOf(wire.to)}
              <IconButton icon={X} label={`Remove the wire to ${idOf(wire.to)}`} onClick={() => cut(wire)} />
            </div>
          ))}
        <select
          aria-label={`Wire ${pin.Name} to`}
          value=""
          onChange={({ target: { value } }) => edit(editor, (now) => addWire(now, wireTo(value)))}
        >
          <option value="">Wire to…</option>
          {draft.nodes
            .filter((other) => !refusal(catalog, draft, wireTo(other.key)))
            .map((other) => (
              <option key={other.key} value={other.key}>
                {other.id}
              </option>
            ))}
        </select>
      </div>
    );
  });
}

/** Wiring without a pointer. */
export function Outlets({ node }: { node: FlowNode }) {
  return (
    <Fold title="Wires">
      <Wiring node={node} />
    </Fold>
  );
}

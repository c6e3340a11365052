import { useReactFlow } from "@xyflow/react";
import { Keyboard, Maximize, Network, Redo2, SlidersHorizontal, Undo2, ZoomIn, ZoomOut } from "lucide-react";
import { memo, useState } from "react";
import { arranged } from "../flow/layout";
import { redo, undo } from "../flow/undo";
import { edit, travel, useCatalog, useEditor, useEditorState } from "../store/editor";
import { IconButton } from "../ui/IconButton";
import { Help } from "./Help";
import { wholeFlow } from "./viewport";

export const Toolbar = memo(function Toolbar() {
  const editor = useEditor();
  const catalog = useCatalog();
  const view = useReactFlow();
  const line = useEditorState((state) => state.line);
  const showsFlowSettings = useEditorState((state) => state.showsFlowSettings);
  const [helping, setHelping] = useState(false);
  const fit = () => void view.fitView(wholeFlow);
  const tidy = () => {
    edit(editor, (draft) => arranged(catalog, draft));
    requestAnimationFrame(fit);
  };
  return (
    <div className="toolbar">
      <div className="card row" role="toolbar" aria-label="Canvas">
        <IconButton icon={Undo2} label="Undo" disabled={line.past.length === 0} onClick={() => travel(editor, undo)} />
        <IconButton
          icon={Redo2}
          label="Redo"
          disabled={line.future.length === 0}
          onClick={() => travel(editor, redo)}
        />
        <hr />
        <IconButton icon={Network} label="Tidy the layout" onClick={tidy} />
        <IconButton icon={Maximize} label="Show the whole flow" onClick={fit} />
        <IconButton icon={ZoomOut} label="Zoom out" onClick={() => void view.zoomOut()} />
        <IconButton icon={ZoomIn} label="Zoom in" onClick={() => void view.zoomIn()} />
        <hr />
        <IconButton icon={Keyboard} label="Keys and colours" onClick={() => setHelping(true)} />
      </div>
      <button
        aria-pressed={showsFlowSettings}
        onClick={() => editor.setState({ showsFlowSettings: !showsFlowSettings, selection: new Set() })}
      >
        <SlidersHorizontal /> Flow settings
      </button>
      {helping && <Help onClose={() => setHelping(false)} />}
    </div>
  );
});

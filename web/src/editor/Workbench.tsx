import { Canvas } from "../canvas/Canvas";
import { Dock } from "../dock/Dock";
import { selectedNode, useEditorState } from "../store/editor";
import { FlowSettings } from "./FlowSettings";
import { Inspector } from "./Inspector";
import { Palette } from "./Palette";
import { UploadChoice } from "./UploadChoice";
import { useServerChecks } from "./useServerChecks";
import { useShortcuts } from "./useShortcuts";

export function Workbench() {
  useServerChecks();
  useShortcuts();
  const node = useEditorState(selectedNode);
  const showsFlowSettings = useEditorState((state) => state.showsFlowSettings);
  return (
    <div className="split">
      <Palette />
      <main className="stage">
        <Canvas />
        <Dock />
      </main>
      {showsFlowSettings ? <FlowSettings /> : node && <Inspector key={node.key} node={node} />}
      <UploadChoice />
    </div>
  );
}

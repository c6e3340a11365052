import { Trash2, X } from "lucide-react";
import { useShallow } from "zustand/shallow";
import { takesUploads } from "../canvas/kinds";
import { TypeBadge } from "../canvas/TypeBadge";
import { typeOf } from "../flow/catalog";
import type { FlowNode } from "../flow/draft";
import { changeNode, changeSettings, idRefusal, renameNode } from "../flow/edits";
import { takesSample } from "../flow/reading";
import { NameInput } from "../forms/NameInput";
import { SettingsForm } from "../forms/SettingsForm";
import { removeSelection } from "../store/building";
import { edit, problemsOf, select, useCatalog, useDraft, useEditor, useEditorState } from "../store/editor";
import { IconButton } from "../ui/IconButton";
import { NextRuns } from "./NextRuns";
import { Outlets } from "./Outlets";
import { SampleButton } from "./SampleDialog";
import { UploadButton } from "./UploadChoice";

export function Inspector({ node }: { node: FlowNode }) {
  const editor = useEditor();
  const catalog = useCatalog();
  const draft = useDraft();
  const type = typeOf(catalog, node);
  const problems = useEditorState(useShallow((state) => problemsOf(state, node)));
  const change = (fields: Partial<FlowNode>, topic?: string) =>
    edit(editor, (now) => changeNode(now, node.key, fields), topic);
  return (
    <aside className="panel" aria-label={`Settings of ${node.id}`}>
      <header className="row">
        <TypeBadge type={type} />
        <h2 className="clipped">{type?.Name ?? node.type}</h2>
        <IconButton icon={Trash2} label="Delete node" className="icon end" onClick={() => removeSelection(editor)} />
        <IconButton icon={X} label="Close" onClick={() => select(editor, [])} />
      </header>
      <div className="scroll">
        <section className="stack">
          <p className="muted" title={type?.Doc}>
            {type?.Summary}
          </p>
          <div className="row top">
            <span className="label inline">Id</span>
            <NameInput
              label="Id"
              name={node.id}
              refusal={(id) => idRefusal(draft, node, id)}
              onRename={(id) => edit(editor, (now) => renameNode(now, node, id))}
            />
          </div>
          {takesUploads(type) && <UploadButton node={node} />}
          {takesSample(catalog, node) && <SampleButton node={node} />}
          <NextRuns node={node} />
        </section>
        <SettingsForm
          key={node.type}
          owner={{ node }}
          settings={type?.Settings ?? []}
          values={node.settings}
          problems={problems}
          onChange={(values, topic) =>
            edit(editor, (now) => changeSettings(catalog, now, node, values), `${node.key}.${topic}`)
          }
        />
        <Outlets node={node} />
        <section className="stack">
          <label className="field">
            <span className="label">Note</span>
            <textarea
              value={node.note}
              onChange={(event) => change({ note: event.target.value }, `${node.key} note`)}
            />
          </label>
          <label className="row">
            <input type="checkbox" checked={node.disabled} onChange={() => change({ disabled: !node.disabled })} />
            Disable this node, and what only it feeds
          </label>
        </section>
      </div>
    </aside>
  );
}

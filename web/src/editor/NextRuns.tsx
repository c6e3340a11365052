import { useEffect } from "react";
import type { FlowNode } from "../flow/draft";
import { useEditor, useEditorState } from "../store/editor";
import { Notice } from "../ui/Notice";
import { describeSchedule } from "./schedule";
import { check } from "./useServerChecks";

const longestWait = 3_600_000;

/** When a Timer fires, as the engine reads its settings. */
export function NextRuns({ node }: { node: FlowNode }) {
  const editor = useEditor();
  const schedule = useEditorState((state) => state.checked?.result.Schedules[node.id]);
  const next = useEditorState((state) => state.checked?.result.NextRuns?.[node.id]);
  useEffect(() => {
    const first = schedule?.Zone ? next?.[0] : undefined;
    if (first === undefined) return;
    const control = new AbortController();
    const wait = Math.min(Math.max(Date.parse(first) - Date.now(), 5000), longestWait);
    const timer = setTimeout(() => check(editor, control.signal), wait);
    return () => {
      clearTimeout(timer);
      control.abort();
    };
  }, [editor, schedule, next]);
  if (!schedule) return null;
  const { sentence, times } = describeSchedule(schedule, next?.slice(0, 3) ?? []);
  return (
    <div role="status" aria-label="Next runs">
      <Notice tone="info">
        {sentence}
        {times.map((time, index) => (
          <div key={index}>{time}</div>
        ))}
      </Notice>
    </div>
  );
}

import { ChevronDown, CircleAlert, CircleCheck, FlaskConical, TriangleAlert } from "lucide-react";
import { useEditor, useEditorState, type EditorState } from "../store/editor";
import { isAsTested } from "../store/testRun";
import { plural } from "../ui/format";
import { IconButton } from "../ui/IconButton";
import { LastRun } from "./LastRun";
import { ProblemList } from "./ProblemList";
import { TestResults } from "./TestResults";

function Verdict() {
  const problems = useEditorState((state) => state.checked?.result.Problems);
  const testFailed = useEditorState((state) => !!state.tested?.result.Error && isAsTested(state));
  if (!problems) return "Checking…";
  const errors = problems.filter((problem) => !problem.Warning).length;
  const [Icon, tone, text] =
    errors > 0
      ? [CircleAlert, "error", plural(errors, "problem")]
      : problems.length > 0
        ? [TriangleAlert, "warning", plural(problems.length, "warning")]
        : testFailed
          ? [TriangleAlert, "warning", "Valid, but the test run failed"]
          : [CircleCheck, "success", "No problems"];
  return (
    <>
      <Icon className={`toned ${tone}`} /> {text}
    </>
  );
}

/** The strip under the canvas, which opens to show the problems or the test run. */
export function Dock() {
  const editor = useEditor();
  const dock = useEditorState((state) => state.dock);
  const tab = (name: EditorState["dock"]) => ({
    "aria-pressed": dock === name,
    onClick: () => editor.setState({ dock: dock === name ? undefined : name }),
  });
  return (
    <section className="dock" aria-label="Results">
      <header className="row">
        <div className="tabs">
          <button {...tab("problems")}>
            <Verdict />
          </button>
          <button {...tab("test")}>
            <FlaskConical /> Preview
          </button>
        </div>
        <LastRun />
        {dock && <IconButton icon={ChevronDown} label="Hide" onClick={() => editor.setState({ dock: undefined })} />}
      </header>
      {dock === "problems" && <ProblemList />}
      {dock === "test" && <TestResults />}
    </section>
  );
}

import { ViewportPortal } from "@xyflow/react";
import { memo, useMemo } from "react";
import { regionsOf, type Region } from "../flow/regions";
import { useCatalog, useEditorState } from "../store/editor";
import { outline } from "./outline";
import type { Box } from "./useGraph";

const Shape = memo(function Shape({ region, path, x, y }: { region: Region; path: string; x: number; y: number }) {
  const padding = 14 + 16 * region.layers;
  return (
    <div className={region.inner ? "region inner" : "region"}>
      <svg>
        <path className="rim" d={path} strokeWidth={2 * padding + 2} />
        <path d={path} strokeWidth={2 * padding} />
      </svg>
      <span style={{ transform: `translate(${x}px, ${y - padding}px) translateY(-50%)` }}>{region.label}</span>
    </div>
  );
});

/** Draws each batch behind the nodes that work in it. */
export function Regions({ nodes }: { nodes: Box[] }) {
  const catalog = useCatalog();
  const checked = useEditorState((state) => state.checked);
  const regions = useMemo(() => (checked ? regionsOf(catalog, checked.draft, checked.result) : []), [catalog, checked]);
  const boxes = new Map(nodes.map((box) => [box.id, box]));
  return (
    <ViewportPortal>
      {regions.map((region) => {
        const opener = boxes.get(region.opener);
        return (
          opener && (
            <Shape key={region.opener} region={region} path={outline(region.links, boxes)} {...opener.position} />
          )
        );
      })}
    </ViewportPortal>
  );
}

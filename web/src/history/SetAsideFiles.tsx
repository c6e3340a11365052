import { useCallback } from "react";
import { answer, api, ofFlow } from "../api/client";
import { useRunStamp } from "../api/live";
import { useLoaded } from "../api/useLoaded";
import { Card } from "../ui/Card";
import { FileTable } from "./FileTable";

export function SetAsideFiles({ flow }: { flow: string }) {
  const load = useCallback(() => answer(api.GET("/api/flows/{id}/set-aside", ofFlow(flow))), [flow]);
  const { value, error } = useLoaded(load, useRunStamp(flow));
  if (!value?.Files.length && !error) return null;
  return (
    <Card title="Files set aside" about="The source passes over them while they stay as they are." error={error}>
      {value && <FileTable files={value.Files} />}
    </Card>
  );
}

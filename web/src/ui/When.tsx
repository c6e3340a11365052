import { dateTime, fromNow } from "./format";
import { useNow } from "./useNow";

/** A time as its distance from now. Pointing at it gives the date. */
export function When({ time, ahead }: { time: string; ahead?: boolean }) {
  const now = useNow();
  return (
    <time dateTime={time} title={dateTime(time)}>
      {fromNow(time, now, ahead)}
    </time>
  );
}

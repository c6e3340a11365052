interface Props<Option extends string> {
  label: string;
  options: Record<Option, string>;
  chosen: Option;
  onChoose: (option: Option) => void;
}

export function Segments<Option extends string>({ label, options, chosen, onChoose }: Props<Option>) {
  return (
    <div className="segments" role="group" aria-label={label}>
      {(Object.keys(options) as Option[]).map((option) => (
        <button key={option} aria-pressed={option === chosen} onClick={() => onChoose(option)}>
          {options[option]}
        </button>
      ))}
    </div>
  );
}

/** Returns the option that an address names, or else the usual one. */
export const optionOf = <Option extends string>(
  options: Record<Option, unknown>,
  named: string | undefined,
  usual: NoInfer<Option>,
) => (named !== undefined && Object.hasOwn(options, named) ? (named as Option) : usual);

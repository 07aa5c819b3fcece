import { Check, Copy } from "lucide-react";
import { type ReactNode, useState } from "react";
import { toast } from "./toasts";

interface Props {
  name: string;
  text: () => string | Promise<string>;
  /** Show the name beside the icon. */
  labelled?: boolean;
}

export function CopyButton({ name, text, labelled }: Props): ReactNode {
  const [copied, setCopied] = useState(false);
  const copy = async (): Promise<void> => {
    try {
      if (!isSecureContext) throw new Error("browsers allow it only over HTTPS or on localhost");
      await navigator.clipboard.writeText(await text());
      setCopied(true);
      setTimeout(() => setCopied(false), 1500);
    } catch (error) {
      toast(`Could not copy: ${(error as Error).message}`, "bad");
    }
  };
  return (
    <button
      type="button"
      className={labelled ? "small" : "icon"}
      aria-label={name}
      title={name}
      onClick={copy}
    >
      {copied ? <Check /> : <Copy />}
      {labelled && name}
    </button>
  );
}

export function Copyable({
  name,
  text,
  boxed,
}: {
  name: string;
  text: string;
  boxed?: boolean;
}): ReactNode {
  return (
    <span className={boxed ? "copyable boxed" : "copyable"}>
      <code>{text}</code>
      <CopyButton name={`Copy ${name}`} text={() => text} />
    </span>
  );
}

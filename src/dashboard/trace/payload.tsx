import { Download } from "lucide-react";
import type { ReactNode } from "react";
import type { Data } from "../../model/schemas/history";
import type { BulkSubject } from "../../model/schemas/recovery";
import { ActionButton } from "../api/actions";
import { client } from "../api/client";
import { useApi } from "../api/queries";
import { useCan } from "../api/session";
import { canInline, curlCommand, MAX_INLINE_BODY } from "../lib/curl";
import { formatBytes } from "../lib/format";
import { Code } from "../ui/code";
import { CopyButton } from "../ui/copy";
import { Facts, Loaded } from "../ui/layout";

interface Props {
  subject: BulkSubject;
  id: string;
  /** Where a copied curl command sends it, if that is known. */
  target: ((data: Data) => { method: string; url: string }) | undefined;
}

export const pathAndQuery = ({ path, query }: Data): string => (query ? `${path}?${query}` : path);

function Body({ data }: { data: Data }): ReactNode {
  if (data.body_omitted) return <p className="muted">The body was not kept.</p>;
  if (data.body_size === 0) return <p className="muted">The body is empty.</p>;
  return (
    <>
      {data.body_encoding && <p className="muted">The body is binary, and shown as base64.</p>}
      <Code label="Body" value={data.body} />
    </>
  );
}

function Tools({ subject, id, target, data }: Props & { data: Data }): ReactNode {
  const file = `${id}.bin`;
  const rawBody = (): Promise<Response> => client.send("GET", `/${subject}/${id}/raw_body`);
  const download = async (): Promise<void> => {
    const href = URL.createObjectURL(
      new Blob([await (await rawBody()).blob()], { type: "application/octet-stream" }),
    );
    Object.assign(document.createElement("a"), { href, download: file }).click();
    URL.revokeObjectURL(href);
  };
  const curl = async (to: NonNullable<Props["target"]>): Promise<string> => {
    const bytes = data.body_size <= MAX_INLINE_BODY && (await (await rawBody()).arrayBuffer());
    const text = bytes && new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes);
    const body = text !== false && canInline(text) ? { text } : { file };
    return curlCommand({ ...to(data), headers: data.headers, body });
  };
  return (
    <span className="row">
      {target && <CopyButton labelled name="Copy as curl" text={() => curl(target)} />}
      <ActionButton name="Download" run={download}>
        <Download /> Download
      </ActionButton>
    </span>
  );
}

/** A record's headers and body. They never change, so they are read once, however large. */
export function Payload(props: Props): ReactNode {
  const mayRead = useCan("control:read");
  const query = useApi<{ data: Data | null }>(`/${props.subject}/${props.id}`, { fixed: true });
  return (
    <Loaded query={query}>
      {({ data }) =>
        data ? (
          <>
            <code className="request-line">
              <b>{data.method}</b> {pathAndQuery(data)}
            </code>
            <details className="fold">
              <summary>Headers ({Object.keys(data.headers).length})</summary>
              <div className="mono">
                <Facts rows={Object.entries(data.headers)} />
              </div>
            </details>
            <div className="row spread">
              <span>
                <b>Body</b> <span className="muted">{formatBytes(data.body_size)}</span>
              </span>
              {!data.body_omitted && <Tools {...props} data={data} />}
            </div>
            <Body data={data} />
          </>
        ) : (
          <p className="muted">
            {mayRead ? "There is no payload." : "Seeing payloads needs the scope control:read."}
          </p>
        )
      }
    </Loaded>
  );
}

import type { ReactNode } from "react";
import { useApi } from "../api/queries";
import { useCan } from "../api/session";
import { Copyable } from "../ui/copy";
import { Loaded } from "../ui/layout";

/** Notion sends a token to the source, and asks to have it pasted back. */
export function NotionToken({ id }: { id: string }): ReactNode {
  const isAdmin = useCan("admin");
  const query = useApi<{ verification_token: string | null }>(
    isAdmin ? `/sources/${id}/verification_token` : null,
    { every: 3000 },
  );
  if (!isAdmin) return <small>The admin key can read Notion's verification token here.</small>;
  return (
    <Loaded query={query}>
      {({ verification_token: token }) =>
        token ? (
          <>
            <small>Paste this verification token into Notion:</small>
            <Copyable boxed name="the verification token" text={token} />
          </>
        ) : (
          <small>Notion's verification token appears here once Notion has called this URL.</small>
        )
      }
    </Loaded>
  );
}

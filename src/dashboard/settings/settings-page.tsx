import { type ReactNode, useState } from "react";
import type { SigningSecret } from "../../model/schemas/keys";
import { call } from "../api/client";
import { useApi } from "../api/queries";
import { Time } from "../ui/badges";
import { Confirm } from "../ui/confirm";
import { Copyable } from "../ui/copy";
import { Opener } from "../ui/dialog";
import { Card, Loaded, Page } from "../ui/layout";
import { ApiKeys } from "./api-keys";
import { Members } from "./members";

function RevealedSecret(): ReactNode {
  return (
    <Loaded query={useApi<SigningSecret>("/project-secrets")}>
      {({ signing_secret, previous_secret_expires_at: until }) => (
        <>
          <Copyable boxed name="the signing secret" text={signing_secret} />
          {until && (
            <p className="muted">
              Deliveries are also signed with the previous secret until <Time at={until} />.
            </p>
          )}
        </>
      )}
    </Loaded>
  );
}

function SigningSecretCard(): ReactNode {
  const [shown, setShown] = useState(false);
  const actions = (
    <>
      <button type="button" onClick={() => setShown(!shown)}>
        {shown ? "Hide" : "Reveal"}
      </button>
      <Opener label="Rotate…">
        {(close) => (
          <Confirm
            title="Rotate the signing secret?"
            submit="Rotate"
            done="Secret rotated"
            run={() => call("POST", "/project-secrets/rotate", {})}
            onClose={close}
          >
            <p>
              Deliveries are signed with both secrets for 24 hours. Give your receivers the new one
              in that time.
            </p>
          </Confirm>
        )}
      </Opener>
    </>
  );
  return (
    <Card
      title="Signing secret"
      lead="Signs deliveries to destinations that use Standard Webhooks signatures."
      actions={actions}
    >
      {shown && <RevealedSecret />}
    </Card>
  );
}

export function SettingsPage(): ReactNode {
  return (
    <Page title="Keys and members" lead="Who may use this gateway, and how receivers know it.">
      <ApiKeys />
      <Members />
      <SigningSecretCard />
    </Page>
  );
}

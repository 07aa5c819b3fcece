import type { ReactNode } from "react";
import { signIn } from "../api/session";
import { Field } from "../forms/field";
import { Form } from "../forms/form";
import logo from "../logo.svg";
import { Problem } from "../ui/layout";

const HINT = (
  <>
    The admin key, or a project key. On your own machine, <code>fasthook serve</code> prints a link
    that signs in.
  </>
);

export default function SignIn({ problem }: { problem: Error | null }): ReactNode {
  return (
    <main className="sign-in">
      <title>Sign in · FastHook</title>
      <div className="card stack">
        <img src={logo} alt="" width={40} height={40} />
        <h1>Sign in to FastHook</h1>
        <Problem error={problem} />
        <Form
          disposable
          autoFocus
          initial={{ api_key: "" }}
          submit="Sign in"
          run={({ api_key }) => signIn(api_key)}
        >
          <Field
            name="api_key"
            label="API key"
            kind="secret"
            autoComplete="current-password"
            required
            hint={HINT}
          />
        </Form>
      </div>
    </main>
  );
}

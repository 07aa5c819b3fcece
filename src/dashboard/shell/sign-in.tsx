import { type ReactNode, useState } from "react";
import { useAction } from "../api/queries";
import { signIn } from "../api/session";
import logo from "../logo.svg";
import { TextField } from "../ui/fields";
import { Problem } from "../ui/layout";

export function SignIn({ problem }: { problem: Error | null }): ReactNode {
  const [key, setKey] = useState("");
  const action = useAction(() => signIn(key), { inline: true });
  return (
    <main className="sign-in">
      <title>Sign in · FastHook</title>
      <form
        className="card stack"
        onSubmit={(event) => {
          event.preventDefault();
          action.mutate();
        }}
      >
        <img src={logo} alt="" width={40} height={40} />
        <h1>Sign in to FastHook</h1>
        <TextField
          label="API key"
          type="password"
          autoComplete="current-password"
          autoFocus
          required
          hint={
            <>
              The admin key, or a project key. On your own machine, <code>fasthook serve</code>{" "}
              prints a link that signs in.
            </>
          }
          value={key}
          onChange={setKey}
        />
        <Problem error={action.error ?? problem} />
        <button type="submit" className="primary" disabled={action.isPending}>
          Sign in
        </button>
      </form>
    </main>
  );
}

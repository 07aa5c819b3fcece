import { QueryClientProvider } from "@tanstack/react-query";
import { createRoot } from "react-dom/client";
import { Router } from "wouter";
import { queryClient } from "./api/queries";
import { signIn, takeKeyFromLink } from "./api/session";
import { App } from "./shell/app";
import { Toasts, toast } from "./ui/toasts";
import "./styles/index.css";

async function signInFromLink(): Promise<void> {
  const key = takeKeyFromLink();
  if (!key) return;
  await signIn(key).catch((error: Error) =>
    toast(`The link did not sign you in. ${error.message}`, "bad"),
  );
  await queryClient.resetQueries();
}

// A link pasted into an open tab changes only the fragment, and loads nothing.
addEventListener("hashchange", signInFromLink);
await signInFromLink();

createRoot(document.getElementById("root") as HTMLElement).render(
  <QueryClientProvider client={queryClient}>
    <Router base="/ui">
      <App />
    </Router>
    <Toasts />
  </QueryClientProvider>,
);

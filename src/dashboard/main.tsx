import { QueryClientProvider } from "@tanstack/react-query";
import { createRoot } from "react-dom/client";
import { type AroundNavHandler, Router } from "wouter";
import { queryClient } from "./api/queries";
import { signIn, takeKeyFromLink } from "./api/session";
import { guardUnsavedWork, mayDiscard } from "./lib/unsaved";
import { App } from "./shell/app";
import { Toasts, toast } from "./ui/toasts";
import "./styles/index.css";

async function signInFromLink(): Promise<void> {
  const key = takeKeyFromLink();
  if (!key) return;
  await signIn(key).catch((error: Error) =>
    toast(`The link did not sign you in. ${error.message}`, "bad"),
  );
}

// A link pasted into an open tab changes only the fragment, and loads nothing.
addEventListener("hashchange", signInFromLink);
await signInFromLink();
guardUnsavedWork();

const askFirst: AroundNavHandler = (navigate, to, options) => {
  const staysHere = new URL(to, location.href).pathname === location.pathname;
  if (staysHere || mayDiscard()) navigate(to, options);
};

createRoot(document.getElementById("root") as HTMLElement).render(
  <QueryClientProvider client={queryClient}>
    <Router base="/ui" aroundNav={askFirst}>
      <App />
    </Router>
    <Toasts />
  </QueryClientProvider>,
);

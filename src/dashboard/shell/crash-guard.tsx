import { Component, type ReactNode } from "react";
import { Page, Problem } from "../ui/layout";

/** Keeps the navigation working when a screen throws, as after a deploy has replaced its file. */
export class CrashGuard extends Component<{ children: ReactNode }, { error: Error | null }> {
  override state = { error: null };

  static getDerivedStateFromError(error: Error): { error: Error } {
    return { error };
  }

  override render(): ReactNode {
    if (!this.state.error) return this.props.children;
    const reload = (
      <button type="button" className="primary" onClick={() => location.reload()}>
        Reload
      </button>
    );
    return (
      <Page title="This screen could not be shown" actions={reload}>
        <Problem error={this.state.error} />
      </Page>
    );
  }
}

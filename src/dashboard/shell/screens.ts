import {
  Bell,
  Braces,
  Gauge,
  History,
  Inbox,
  KeyRound,
  Layers,
  LogIn,
  type LucideIcon,
  Search,
  Send,
  Server,
  Workflow,
} from "lucide-react";
import type { Permission } from "../../model/schemas/keys";

type Screen = [href: string, label: string, icon: LucideIcon, needs: Permission];

/** The navigation. A sign-in sees only the screens that its scopes can read. */
export const SCREENS: Record<string, Screen[]> = {
  Monitor: [
    ["/", "Overview", Gauge, "control:observe"],
    ["/search", "Find a webhook", Search, "control:read"],
    ["/events", "Events", Send, "control:observe"],
    ["/requests", "Requests", Inbox, "control:observe"],
    ["/operations", "Bulk operations", Layers, "control:observe"],
    ["/alerts", "Alerts", Bell, "control:observe"],
  ],
  Configure: [
    ["/connections", "Connections", Workflow, "control:observe"],
    ["/sources", "Sources", LogIn, "control:observe"],
    ["/destinations", "Destinations", Server, "control:observe"],
    ["/transformations", "Transformations", Braces, "control:observe"],
  ],
  Team: [
    ["/settings", "Keys and members", KeyRound, "admin"],
    ["/audit", "Audit log", History, "audit:read"],
  ],
};

export function screenAt(path: string): Screen | undefined {
  const section = `/${path.split("/")[1]}`;
  return Object.values(SCREENS)
    .flat()
    .find(([href]) => href === section);
}

import { LogOut, Menu } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Link, useLocation } from "wouter";
import { useOpenAlerts } from "../alerts/alert-list";
import { useAction } from "../api/actions";
import { signOut, useIdentity } from "../api/session";
import { mayDiscard } from "../lib/unsaved";
import logo from "../logo.svg";
import { SCREENS, screenAt } from "./screens";

export function Sidebar(): ReactNode {
  const [path] = useLocation();
  const [open, setOpen] = useState(false);
  const identity = useIdentity();
  const alerts = useOpenAlerts().data?.count ?? 0;
  const leave = useAction("Sign out", () => signOut(identity));
  const section = screenAt(path)?.[0];
  const groups = Object.entries(SCREENS)
    .map(
      ([group, all]) =>
        [group, all.filter(([, , , needs]) => identity.scopes.includes(needs))] as const,
    )
    .filter(([, links]) => links.length > 0);
  return (
    <header className={open ? "sidebar open" : "sidebar"}>
      <div className="row spread">
        <Link href="/" className="brand">
          <img src={logo} alt="" width={26} height={26} /> FastHook
        </Link>
        <button
          type="button"
          className="icon menu"
          aria-label="Menu"
          aria-expanded={open}
          onClick={() => setOpen(!open)}
        >
          <Menu />
        </button>
      </div>
      <nav aria-label="Main">
        {groups.map(([group, links]) => (
          <div key={group}>
            <div className="nav-group">{group}</div>
            {links.map(([href, label, Icon]) => (
              <Link
                key={href}
                href={href}
                aria-current={href === section ? "page" : undefined}
                onClick={() => setOpen(false)}
              >
                <Icon /> {label}
                {href === "/alerts" && alerts > 0 && <span className="count">{alerts}</span>}
              </Link>
            ))}
          </div>
        ))}
      </nav>
      <div className="account">
        <div>
          <div className="clip">{identity.name}</div>
          <small className="clip">{location.host}</small>
        </div>
        <button
          type="button"
          className="icon"
          aria-label="Sign out"
          title="Sign out"
          onClick={() => mayDiscard() && leave.start()}
        >
          <LogOut />
        </button>
      </div>
    </header>
  );
}

import { createRoot } from "react-dom/client";
import "./styles/index.css";
import logo from "./logo.svg";

createRoot(document.getElementById("root") as HTMLElement).render(<img src={logo} alt="FastHook" />);

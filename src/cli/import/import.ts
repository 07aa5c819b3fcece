import { inputName, parseJsonInput, readText } from "../input";
import { printRoutes } from "../routes/export";
import { safeLine, warn } from "../terminal/output";
import { convert } from "./convert";
import { fetchPages, type Page, readPage } from "./hookdeck-api";

async function readPages(files: string[]): Promise<Page[]> {
  const pages: Page[] = [];
  for (const file of files) {
    const origin = inputName(file);
    pages.push(readPage(await parseJsonInput(await readText(file), origin), origin));
  }
  return pages;
}

export async function importHookdeck(files: string[], apiKey: string | undefined): Promise<void> {
  if (files.length > 0 === Boolean(apiKey))
    throw new Error("Give either files or Hookdeck's --api-key. See: fasthook import --help");
  const pages = apiKey ? await fetchPages(apiKey) : await readPages(files);
  const { routes, report } = convert(pages);
  printRoutes(routes);

  const withConnections = pages.filter(({ connections }) => connections.length > 0);
  if (withConnections.length === 0) warn("There are no connections to import.");
  else if (!apiKey && withConnections.every(({ next }) => next))
    warn("Hookdeck has more connections than these files hold. Add the pages that follow.");
  for (const note of report.notes) warn(safeLine(note));
  if (report.variables.size > 0) warn("Set these variables before `fasthook apply`:");
  for (const [name, meaning] of report.variables) warn(safeLine(`  ${name}: ${meaning}`));
}

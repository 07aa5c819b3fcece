// Asks before unsaved work is lost: by closing its dialog, a link, Back, or leaving the page.

/** Each open form, and whether it holds anything unsaved. */
export const openForms = new Map<Element, () => boolean>();

const hasUnsaved = (within: Element): boolean =>
  [...openForms].some(([form, unsaved]) => within.contains(form) && unsaved());

export const mayDiscard = (within: Element = document.body): boolean =>
  !hasUnsaved(within) || confirm("Discard your unsaved changes?");

/** Call it before the router starts, so that it hears of Back first. */
export function guardUnsavedWork(): void {
  let shown = new URL(location.href);
  const remember = (): void => {
    shown = new URL(location.href);
  };
  // The router announces its own moves with these two events.
  addEventListener("pushState", remember);
  addEventListener("replaceState", remember);
  addEventListener("popstate", (event) => {
    if (location.pathname === shown.pathname || mayDiscard()) return remember();
    // Back cannot be cancelled, so the address is put back before the router reads it.
    event.stopImmediatePropagation();
    history.pushState(null, "", shown);
  });
  addEventListener("beforeunload", (event) => {
    if (hasUnsaved(document.body)) event.preventDefault();
  });
}

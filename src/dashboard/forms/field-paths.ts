/** A key may hold a comma or a space, so two paths on a line would be read as one odd path. */
export function pathsProblem(paths: string[]): string | undefined {
  const crowded = paths.find((path) =>
    /[,;]|\s(body|headers|query)[.[]/.test(path.replace(/\["[^"]*"\]/g, "")),
  );
  return crowded && `Put each field of "${crowded}" on a line of its own.`;
}

const NOTHING = Buffer.alloc(0);

export const headerOf = (head, name) => {
  const start = head.indexOf(`\r\n${name}:`);
  return start < 0
    ? undefined
    : head.slice(start + name.length + 3, head.indexOf("\r\n", start + 2)).trim();
};

/**
 * Calls `onMessage` with the lower-cased head of each HTTP/1.1 message, once its body has passed.
 * Node's own parser and streams would take CPU from what is being measured.
 */
export function onMessages(socket, onMessage) {
  let [buffer, head, toSkip, hasMoreChunks] = [NOTHING, null, 0, false];

  const take = (ending) => {
    const position = buffer.indexOf(ending);
    if (position < 0) return null;
    const text = buffer.latin1Slice(0, position + ending.length);
    buffer = buffer.subarray(text.length);
    return text;
  };

  socket.setNoDelay().on("data", (data) => {
    buffer = buffer.length > 0 ? Buffer.concat([buffer, data]) : data;
    while (true) {
      if (head === null) {
        head = take("\r\n\r\n")?.toLowerCase() ?? null;
        if (head === null) return;
        toSkip = Number(headerOf(head, "content-length") ?? 0);
        hasMoreChunks = headerOf(head, "transfer-encoding") === "chunked";
      }
      const skipped = Math.min(toSkip, buffer.length);
      buffer = buffer.subarray(skipped);
      toSkip -= skipped;
      if (toSkip > 0) return;
      if (hasMoreChunks) {
        const sizeLine = take("\r\n");
        if (sizeLine === null) return;
        const size = Number.parseInt(sizeLine, 16);
        [toSkip, hasMoreChunks] = [size + 2, size > 0];
      } else {
        onMessage(head);
        head = null;
      }
    }
  });
}
